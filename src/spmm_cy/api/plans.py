"""Plans: a matrix analysed once, to be multiplied many times."""

import os
import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from ..analysis.problem import MAX_WIDENED
from ..core import _core
from ..core._core import KERNEL_TYPES
from ..core.sparse import Array, Csr
from ..hardware.machine import Machine, as_machine
from ..perfmodel.time_model import model_of
from .conversion import checked_csr, compact, transposed
from .entry_order import EntryOrder, same_entries, same_pattern
from .matrix_cache import MatrixCache
from .multiples import Scalable
from .operands import (
    FLOAT32,
    as_dense,
    as_values,
    check_reduce,
    for_scipy,
    positive_integer,
    product_type,
    reduced_type,
    run_kernels,
    scale_into,
    stacked,
    thread_count,
    values_type,
    width_of,
)

PICKLE_FORMAT = 3  # version 2 has no calibration, and version 1 no max_bytes either


def plan(
    A: Any,
    n: int | None = None,
    *,
    tune: bool = False,
    machine: Machine | str | os.PathLike[str] | None = None,
    max_bytes: int | None = None,
) -> "Plan":
    """Analyse `A` once, and store it for fast products.

    Parameters
    ----------
    A : SciPy sparse array or matrix
        The plan has its own copy: later changes to `A` do not reach it.
    n : int, optional
        The width to prepare for now. Any other is packed for when it first comes.
    tune : bool
        Time the candidate schedules for each width, at the cost of some tens of products. Without
        it, the choice follows from the matrix and the time model, and is always the same.
    machine : Machine or path, optional
        A calibration to plan by, as `calibrate` gives it. By default the time model's coefficients
        come with the library, for the nearest kind of CPU.
    max_bytes : int, optional
        The most that the plan may hold. It keeps A as CSR, and adds a format or the transpose only
        if that fits. By default it holds one copy of A for each direction that it has multiplied.
    """
    width = None if n is None else positive_integer(n, "n")
    limit = None if max_bytes is None else positive_integer(max_bytes, "max_bytes")
    calibration = None if machine is None else model_of(as_machine(machine)).machine
    cache = MatrixCache(checked_csr(A), width, bool(tune), limit, {}, calibration)
    order = EntryOrder(np.asarray(A.indices)[A.indptr[0] :]) if A.format == "csr" else None
    return Plan(PlanState(cache, order), transposed=False)


@dataclass
class PlanState:
    """What a plan and its transpose share."""

    cache: MatrixCache
    order: EntryOrder | None  # None unless A was CSR; update_values needs it to take an array

    def __deepcopy__(self, memo: object) -> Self:
        """A cache's values never change, so copies can share it."""
        return replace(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """Formats depend on the CPU, so a pickle holds plain CSR and the results of tuning."""
        cache, csr = self.cache, self.cache.csr()
        takes_arrays = self.order is not None and not self.order.was_sorted(lambda: csr)
        tuned = cache.schedules() if cache.tune else {}
        fields = tuple(csr), cache.n, cache.tune, tuned, takes_arrays
        if cache.calibration is None:  # so that earlier releases load it too
            return _unpickle, (2, cache.max_bytes, *fields)
        return _unpickle, (PICKLE_FORMAT, cache.max_bytes, cache.calibration.to_dict(), *fields)


def _unpickle(version: int, *fields: Any) -> PlanState:
    if version > PICKLE_FORMAT:
        raise ValueError("this plan was pickled by a newer spmm_cy: upgrade to load it")
    max_bytes = fields[0] if version > 1 else None
    calibration = Machine.from_dict(fields[1]) if version > 2 else None
    arrays, n, tune, tuned, takes_arrays = fields[-5:]
    csr = Csr(*arrays)
    csr.check()
    cache = MatrixCache(compact(csr), n, tune, max_bytes, tuned, calibration)
    return PlanState(cache, EntryOrder() if takes_arrays else None)


class Plan(Scalable):
    """A sparse matrix ready to multiply: `P @ X`, `X @ P`, `P.T @ X`. Make one with `plan`.

    It is a `LinearOperator`, can be pickled, and may be used by several threads at once.
    """

    def __init__(self, state: PlanState, transposed: bool) -> None:
        cache = state.cache
        super().__init__(cache.dtype, cache.shape[:: -1 if transposed else 1])
        self._state, self._transposed = state, transposed

    def matmul(
        self,
        X: Any,
        *,
        out: Array | None = None,
        alpha: complex = 1.0,
        beta: complex = 0.0,
        threads: int | None = None,
        reduce: str = "sum",
    ) -> Array:
        """`alpha * (A @ X) + beta * out`; the arguments are those of `spmm`."""
        cache = self._state.cache
        if reduce == "sum":
            by_width = cache.fast_path[self._transposed]
            if (Y := _core.multiply_planned(by_width, X, out, alpha, beta, threads)) is not None:
                return Y

        check_reduce(reduce)
        X, max_threads = as_dense(X, self.shape[1]), thread_count(threads)
        if X.ndim > 2:
            product = partial(self.matmul, threads=threads, reduce=reduce)
            return scale_into(out, stacked(product, X), alpha, beta)
        dtype = reduced_type(product_type(cache.dtype, X.dtype), reduce)
        if dtype not in KERNEL_TYPES:
            A = cache.csr().to_scipy()
            return scale_into(out, (A.T if self._transposed else A) @ for_scipy(X), alpha, beta)
        key = values_type(cache.dtype, dtype), self._transposed
        multiply = partial(cache.multiply, key, max_threads, reduce=reduce)
        return run_kernels(multiply, self.shape[0], X, dtype, out, alpha, beta)

    def update_values(self, values: Any) -> None:
        """Take new values for the same pattern, keeping the choices made. `P.T` follows.

        `values` is a sparse matrix with entries in the same places; or, for the plan of a CSR
        matrix `A`, an array in the order that `A.data` had when it was planned.
        """
        state, old = self._state, self._state.cache
        if sparse.issparse(values):
            csr, new = old.csr(), checked_csr(values)
            if self._transposed:  # SciPy may transpose it only once it is validated
                new = checked_csr(values.T)
            values = new.values
            if not same_entries(new, csr):
                if not same_pattern(new, csr):
                    raise ValueError("the new matrix has another pattern: make a new plan for it")
                state.cache = old.with_entries(new._replace(values=as_values(values, old.dtype)))
                state.order = None  # an array might now come in either order
                return
        elif self._transposed or state.order is None:
            raise ValueError(
                "only the plan of a CSR matrix whose entries have kept their order takes an "
                "array: pass the new matrix"
            )
        elif was_sorted := state.order.was_sorted(old.csr):
            raise ValueError(
                "SciPy has sorted A in place since it was planned, so A.data is in another order: "
                "pass the new matrix, or call A.sort_indices() before plan(A)"
            )
        elif was_sorted is None:
            warnings.warn(
                "A was planned with unsorted rows, and the plan cannot see whether SciPy has "
                "sorted them since. The values are taken in the old order: to be safe, pass the "
                "new matrix, or call A.sort_indices() before plan(A)",
                stacklevel=2,
            )
        values = np.asarray(values)
        if values.shape != (old.nnz,):
            raise ValueError(
                f"the plan has {old.nnz} entries, and the values the shape {values.shape}"
            )
        state.cache = old.with_values(as_values(values, old.dtype))

    def explain(self, n: int | None = None) -> str:
        """Describe the format and schedule for width `n`; by default, for each width so far."""
        cache = self._state.cache
        lines = [f"{self.shape[0]:,} x {self.shape[1]:,}, {cache.nnz:,} entries of {self.dtype}"]
        dtype = product_type(cache.dtype, FLOAT32)
        if dtype not in KERNEL_TYPES:
            return f"{lines[0]}\nSciPy's own loops multiply this type, in CSR, on one thread."
        if dtype != cache.dtype:
            lines.append("SciPy's own loops multiply it by integers. By floats:")
        if dtype.kind == "c":
            lines.append("Each complex column of X counts as two real ones below.")
        width = None if n is None else self._real_width(n)
        return "\n".join([*lines, *cache.explain((dtype, self._transposed), width)])

    def tocsr(self) -> sparse.csr_array:
        """Return a copy of the matrix."""
        csr = self._state.cache.csr()
        return (transposed(csr) if self._transposed else csr.copy()).to_scipy()

    def diagonal(self, k: int = 0) -> Array:
        """Return the entries `A[i, i + k]`."""
        A = self._state.cache.csr().to_scipy()
        return A.diagonal(-k if self._transposed else k)  # type: ignore[no-any-return]

    @property
    def nnz(self) -> int:
        """The number of stored entries, including explicit zeros and duplicates."""
        return self._state.cache.nnz

    @property
    def nbytes(self) -> int:
        """The memory that the plan holds, including its other formats and its transpose."""
        return self._state.cache.nbytes

    def team(self, n: int, threads: int | None = None) -> int:
        """Return how many threads a product of width `n` uses. Small products use fewer."""
        dtype = product_type(self.dtype, FLOAT32)
        if dtype not in KERNEL_TYPES:
            return 1
        key = dtype, self._transposed
        return self._state.cache.threads(key, self._real_width(n), thread_count(threads))

    def _real_width(self, n: int) -> int:
        return positive_integer(n, "n") * (2 if self.dtype.kind == "c" else 1)

    def __matmul__(self, X: Any) -> Any:
        return super().__matmul__(X) if isinstance(X, LinearOperator) else self.matmul(X)

    def __rmatmul__(self, X: Any) -> Array:
        X = X if sparse.issparse(X) else np.asarray(X)
        if X.shape[-1:] != self.shape[:1]:
            raise ValueError(f"dimension mismatch: X has the shape {X.shape}, and A {self.shape}")
        if X.ndim > 2:
            return self._transpose().matmul(X.swapaxes(-1, -2)).swapaxes(-1, -2)
        return self._transpose().matmul(X.T).T

    def __copy__(self) -> "Plan":
        return Plan(replace(self._state), self._transposed)

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self._state, self._transposed)

    # LinearOperator builds its public methods on these.

    def _rmatmat(self, X: Array) -> Array:
        if self.dtype.kind == "c":
            return self._transpose().matmul(np.conj(X)).conj()
        return self._transpose().matmul(X)

    _matvec = _matmat = matmul
    _rmatvec = _rmatmat

    def _transpose(self) -> "Plan":
        return Plan(self._state, not self._transposed)

    def _adjoint(self) -> LinearOperator:
        return super()._adjoint() if self.dtype.kind == "c" else self._transpose()


def prepare(P: Plan, X: Array) -> _core.Schedule:
    """Does all that the first product with a matrix like X would, and returns its schedule. A must
    have one of KERNEL_TYPES, which is also the product's."""
    cache, width = P._state.cache, width_of(X)
    return cache.prepare(width._replace(half=width.half and width.n > MAX_WIDENED))


# Pickles keep the module name that they have always had.
Plan.__module__ = _unpickle.__module__ = "spmm_cy.product.plans"
