"""Runs the library's kernels on the memory of tensors, for one matrix of a batch at a time."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ..api.conversion import compact, compressed
from ..api.matrix_cache import CACHES, Key, MatrixCache
from ..api.oneshot import multiply_csr
from ..api.operands import DType
from ..api.plans import Plan
from ..api.scatter import multiply_coo
from ..core import _core
from ..core.sparse import Array, Csr

EXTREMA = "max", "min"


class Pattern(NamedTuple):
    """A's sparsity pattern in types that an operator can take: tensors, or a plan's number."""

    indptr: Tensor | None
    indices: Tensor | None
    plan: int
    transposed: bool
    rows: int
    cols: int
    nnz: int

    @classmethod
    def of_tensor(cls, A: Tensor) -> Self:
        indices, (rows, cols) = A.col_indices(), A.shape[-2:]
        return cls(A.crow_indices(), indices, 0, False, rows, cols, indices.shape[-1])

    @classmethod
    def of_plan(cls, P: Plan) -> Self:
        cache, (rows, cols) = P._state.cache, P.shape
        if cache.is_complex:
            raise TypeError("A must be real, but this plan is complex")
        return cls(None, None, cache.number, P._transposed, rows, cols, cache.nnz)


def sum_type(X: Tensor) -> torch.dtype:
    return torch.promote_types(X.dtype, torch.float32)


def product(
    A: Pattern, values: Tensor | None, X: Tensor, reduce: str, results: tuple[Tensor, Tensor]
) -> None:
    Y, argmax = results
    for at, matrix in _batch(A, values, X):
        places = _array(argmax)[at] if reduce in EXTREMA else None
        if not matrix.multiply(_array(X)[at], _array(Y)[at], reduce, places):
            wide = torch.empty(Y.shape[-2:], dtype=sum_type(X))
            if not matrix.multiply(_widened(X[at]), _array(wide), reduce, places):
                raise RuntimeError(f"the kernels refused an X of {X.dtype} {tuple(X.shape)}")
            Y[at] = wide


def transposed_product(
    A: Pattern, values: Tensor | None, Y: Tensor, reduce: str, argmax: Tensor, X: Tensor
) -> None:
    sums = X if X.dtype == sum_type(X) else torch.empty_like(X, dtype=sum_type(X))
    for at, matrix in _batch(A, values, Y):
        y, x = matrix.weighted(Y[at], reduce), _array(sums)[at]
        if reduce in EXTREMA:
            _core.scatter_winners(matrix.checked(), y, x, matrix.threads, _array(argmax)[at])
        else:
            matrix.multiply_transposed(y, x)
    if sums is not X:
        X.copy_(sums)


def sddmm(A: Pattern, Y: Tensor, X: Tensor, reduce: str, argmax: Tensor, values: Tensor) -> None:
    for at, matrix in _batch(A, values, X):
        places = _array(argmax)[at] if reduce in EXTREMA else None
        y, x = matrix.weighted(Y[at], reduce), _widened(X[at])
        _core.sddmm(matrix.checked(), y, x, matrix.threads, places)


def _array(tensor: Tensor) -> Array:
    if tensor.dtype == torch.bfloat16:
        return _array(tensor.resolve_neg().view(torch.int16)).view(_core.BFLOAT16_BITS)
    return tensor.numpy(force=True)


def _widened(matrix: Tensor) -> Array:
    """Returns a matrix in the type of its sums, with contiguous rows."""
    matrix = matrix.to(sum_type(matrix))
    array = _array(matrix if matrix.stride(1) == 1 else matrix.contiguous())
    return np.require(array, requirements="A")


class _Matrix:
    """One matrix of a batch: the arrays of a tensor, or a plan with or without other values."""

    def __init__(self, A: Pattern, arrays: list[Array | None], dtype: DType) -> None:
        self.threads, self._arrays = torch.get_num_threads(), arrays
        self._shape = A.rows, A.cols
        self._key: Key = dtype, A.transposed
        self._cache = _cache_of(A.plan) if A.indptr is None else None
        self._planned = self._cache if arrays[2] is None else None

    def csr(self) -> Csr:
        own = self._cache.kept_csr(self._key)[:3] if self._cache else self._arrays
        values = own[2] if self._arrays[2] is None else self._arrays[2]
        csr = compressed(own[0], own[1], values, *self._shape)
        if (csr.indptr[0], csr.indptr[-1]) != (0, len(csr.indices)):
            raise ValueError("A is broken: its index pointers do not span its entries")
        return csr

    def checked(self) -> _core.CsrStorage:
        storage = _core.CsrStorage(*(csr := self.csr()))
        if not self._cache and storage.check(self.threads) < 0:
            csr.refuse()
        return storage

    def multiply(self, X: Array, Y: Array, reduce: str, argmax: Array | None) -> int:
        if X.itemsize == 2 and reduce in EXTREMA:
            return 0
        if self._planned:
            return self._planned.multiply(self._key, self.threads, X, Y, 1.0, 0.0, reduce, argmax)
        csr = self.csr()
        if X.itemsize == 2 and csr.indices.itemsize == 8:  # no such kernel is compiled
            csr.check()  # or a wrong index could wrap around
            csr = compact(csr)
        return multiply_csr(csr, self.threads, X, Y, 1.0, 0.0, reduce, argmax)

    def multiply_transposed(self, Y: Array, X: Array) -> None:
        if self._planned:
            dtype, transposed = self._key
            self._planned.multiply((dtype, not transposed), self.threads, Y, X, 1.0, 0.0)
            return
        csr = self.csr()
        if not multiply_coo(csr.transpose(), self.threads, Y, X, 1.0, 0.0):
            csr.refuse()

    def weighted(self, Y: Tensor, reduce: str) -> Array:
        """Returns Y for a gradient. A mean divides each row by the number of its entries."""
        if reduce == "mean":
            lengths = np.diff(self.csr().indptr).clip(1).astype(self._key[0])
            Y = Y / torch.from_numpy(lengths)[:, None]
        return _widened(Y)


def _cache_of(number: int) -> MatrixCache:
    if (cache := CACHES.get(number)) is None:
        raise RuntimeError("the plan was deleted, or given new values, while a graph still used it")
    return cache


def _batch(
    A: Pattern, values: Tensor | None, dense: Tensor
) -> Iterator[tuple[tuple[int, ...], _Matrix]]:
    """Yields each index into the batch of `dense`, and the matrix that goes with it."""
    batch, dtype = dense.shape[:-2], np.dtype("f8" if dense.dtype == torch.float64 else "f4")
    tensors = [A.indptr, A.indices, values]
    tensors = [t if t is None or not batch else t.expand(*batch, -1) for t in tensors]
    for at in np.ndindex(batch):
        yield at, _Matrix(A, [None if t is None else _array(t)[at] for t in tensors], dtype)
