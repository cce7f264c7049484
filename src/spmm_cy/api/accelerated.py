"""`accelerate`: subclasses of SciPy's sparse classes whose dense products run on our kernels.

They add no state, so nothing can go stale. SciPy checks the operands and shapes the results, and
only the innermost step of a product is replaced. If SciPy renames that step, it runs its own."""

import sys
import warnings
from functools import cache
from importlib import import_module
from typing import Any, ClassVar, TypeVar

from scipy import sparse

from ..core.sparse import Array
from .oneshot import spmm
from .operands import DType, product_type

Sparse = TypeVar("Sparse")


def accelerate(A: Sparse) -> Sparse:
    """A SciPy sparse array or matrix that shares A's memory, and multiplies through `spmm`.

    The result is an instance of A's SciPy class, so it can be passed to code that calls `A @ X`
    itself. Its transposes, slices, copies and conversions among CSR, CSC and COO are accelerated
    too. An edit in place of either object shows in both.

    Parameters
    ----------
    A : SciPy sparse array or matrix
        In CSR, CSC or COO format. If it is accelerated already, it is returned.

    Raises
    ------
    TypeError
        If A is not sparse, or has a format that the kernels cannot read in place.
    """
    if isinstance(A, Accelerated):
        return A
    if not sparse.issparse(A):
        raise TypeError(f"A must be a SciPy sparse array or matrix, not {type(A).__name__}")
    for cls in CLASSES:
        if isinstance(A, cls._scipy_class):
            # Another library's subclass may hold state that means nothing in ours.
            twin: Sparse = _twin(A, cls) if type(A) is cls._scipy_class else cls(A)
            return twin
    raise TypeError(
        f"only CSR, CSC and COO can be accelerated without a copy, not {type(A).__name__}: "
        "use accelerate(A.tocsr())"
    )


def _twin(A: Any, cls: type) -> Any:
    """A as another class. Sharing only its arrays would miss the edits that replace them."""
    twin: Any = object.__new__(cls)
    twin.__dict__ = A.__dict__
    return twin


def _suits_kernels(A: Any, X: Array) -> bool:
    if A.ndim != 2 or X.ndim > 2 or A.dtype.kind not in "biufc" or X.dtype.kind not in "biufc":
        return False
    if A.shape[0] == 1 and A.format == "coo":  # some versions of SciPy give a scalar for it
        return False
    return product_type(A.dtype, X.dtype).char in "fdFD"


class Accelerated:
    """What the six classes below have in common."""

    _scipy_class: ClassVar[Any]
    data: Array

    def _matmul_vector(self, X: Array) -> Any:
        """SciPy ends up here from `@` and `dot` on either side, and from `*` of matrices."""
        A = _twin(self, self._scipy_class)  # nothing that is done to it can lead back here
        return spmm(A, X) if _suits_kernels(A, X) else A @ X

    _matmul_multivector = _matmul_vector
    _mul_vector = _mul_multivector = _matmul_vector  # their names before SciPy 1.13

    def _dtype(self) -> DType:
        # AnnData may be imported at any time, but it reads `dtype` before it looks up a class.
        if sys.modules.get("anndata"):
            _register_with_anndata()
        return self.data.dtype

    dtype = sparse.csr_array.dtype.getter(_dtype)


# They keep SciPy's names, which appear in its messages, and which some libraries go by.
class csr_array(Accelerated, sparse.csr_array):  # type: ignore[misc]
    _scipy_class = sparse.csr_array


class csc_array(Accelerated, sparse.csc_array):  # type: ignore[misc]
    _scipy_class = sparse.csc_array


class coo_array(Accelerated, sparse.coo_array):  # type: ignore[misc]
    _scipy_class = sparse.coo_array


class csr_matrix(Accelerated, sparse.csr_matrix):  # type: ignore[misc]
    _scipy_class = sparse.csr_matrix


class csc_matrix(Accelerated, sparse.csc_matrix):  # type: ignore[misc]
    _scipy_class = sparse.csc_matrix


class coo_matrix(Accelerated, sparse.coo_matrix):  # type: ignore[misc]
    _scipy_class = sparse.coo_matrix


ARRAYS, MATRICES = (csr_array, csc_array, coo_array), (csr_matrix, csc_matrix, coo_matrix)
CLASSES = ARRAYS + MATRICES

# SciPy builds transposes and conversions from these, and most other results from the class itself.
for _family in (ARRAYS, MATRICES):
    for _cls in _family:
        _cls._csr_container, _cls._csc_container, _cls._coo_container = _family


@cache
def _register_with_anndata() -> None:
    """AnnData finds writers by exact class, and rebuilds the matrix of a view in its own class.

    It has no public way to extend either, so a change in its internals must cost only a warning."""
    try:
        views = import_module("anndata._core.views")
        registry = import_module("anndata._io.specs")._REGISTRY
        for cls in CLASSES:
            if (base := cls._scipy_class) not in registry.write_specs:
                continue
            view = _register_view(views.as_view, cls)
            for ours in (cls, view):
                registry.write_specs[ours] = registry.write_specs[base]
                for (store, kind, modifiers), write in list(registry.write.items()):
                    if kind is base:
                        registry.write[store, ours, modifiers] = write
    except Exception as error:
        message = f"this AnnData may be unable to write accelerated matrices: {error!r}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)


def _register_view(as_view: Any, cls: Any) -> type:
    """Keeps `adata[:, genes].X` accelerated, which is what scanpy's PCA multiplies."""
    their_view: Any = type(as_view(cls._scipy_class((1, 1)), None))

    class View(their_view, cls):  # type: ignore[misc]
        def copy(self) -> Any:
            return cls(self).copy()

        def __reduce__(self) -> tuple[Any, ...]:  # pickle cannot find a local class
            return cls, (cls._scipy_class(self),)

    as_view.register(cls, lambda A, view_args: View(A, view_args=view_args))
    return View
