"""A dense operand whose float64 product is cheap, and the check of a result against it.

X is the outer product of two random vectors of 12 significant bits, so float32 holds it exactly
and A @ X is exactly outer(A @ column, row). One float64 product with a vector thus checks every
element at every width, while a wrong row or column of X still gives a wrong result. In 16
bits X is rounded, and that counts as part of the error.
"""

from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_array

from spmm_cy.analysis.problem import HALF_TYPES

Array = NDArray[Any]

CHUNK_ELEMENTS = 1 << 15  # of float64, to stay in a core's own cache


class WrongResult(RuntimeError):
    """A kernel's result is further from the true one than rounding can explain."""


class Errors(NamedTuple):
    max_abs_error: float
    relative_error: float  # in the Frobenius norm


def _twelve_bit_numbers(count: int, seed: tuple[int, int]) -> Array:
    """Draws numbers of magnitude [0.5, 1) and either sign, distinct within each block of 4,096."""
    magnitudes = np.arange(2048, 4096) / 4096
    numbers = np.concatenate([magnitudes, -magnitudes])
    rng = np.random.default_rng(seed)
    draws = [rng.permutation(numbers) for _ in range(count // len(numbers) + 1)]
    return np.concatenate(draws)[:count]


def _limits(dtype: str) -> Any:
    """ml_dtypes takes half a second to import, which every job would otherwise pay."""
    return import_module("ml_dtypes" if dtype == "bfloat16" else "numpy").finfo(dtype)


class Reference:
    """The operand X for one A at any width, and the reference result."""

    def __init__(self, A: csr_array, seed: int) -> None:
        self._seed = seed
        self._column = _twelve_bit_numbers(A.shape[1], (seed, 0))
        wide = csr_array((A.data.astype(np.float64), A.indices, A.indptr), shape=A.shape)
        self._product = wide @ self._column
        np.abs(wide.data, out=wide.data)
        # A sum of k products, in any order, is off by less than k * eps * the sum of their sizes.
        self._sizes = wide @ np.abs(self._column)
        self._error_per_eps = (np.diff(A.indptr) + 2) * self._sizes

    def _row(self, n: int) -> Array:
        return _twelve_bit_numbers(n, (self._seed, 1))

    def dense(self, n: int, dtype: str) -> Array:
        exact = "float32" if dtype in HALF_TYPES else dtype
        X = np.outer(self._column.astype(exact), self._row(n).astype(exact))
        return X.astype(_limits(dtype).dtype, copy=False)

    def check(self, Y: Array, n: int, name: object, x_dtype: DTypeLike | None = None) -> Errors:
        """Compares Y with A @ X, and raises WrongResult if any error is too large."""
        if Y.shape != (len(self._product), n):
            raise WrongResult(f"{name} gave a result of shape {Y.shape}")
        row, x_dtype = self._row(n), np.dtype(Y.dtype if x_dtype is None else x_dtype)
        bound = (
            np.finfo(np.float64 if Y.dtype == np.float64 else np.float32).eps * self._error_per_eps
        )
        if x_dtype.name in HALF_TYPES:  # X and Y are each rounded by half an eps, or underflow
            limits = _limits(x_dtype.name)
            bound = (
                bound + 1.01 * float(limits.eps) * self._sizes + float(limits.smallest_subnormal)
            )
        step = max(1, CHUNK_ELEMENTS // n)
        largest = squares = 0.0
        for start in range(0, len(Y), step):
            rows = slice(start, start + step)
            error = np.outer(self._product[rows], row)
            error -= Y[rows].astype(np.float64, copy=False)
            np.abs(error, out=error)
            within = error <= bound[rows, None]  # false for a NaN
            if not within.all():
                i, j = np.argwhere(~within)[0] + (start, 0)
                raise WrongResult(
                    f"{name} is wrong: Y[{i}, {j}] is {Y[i, j]}, "
                    f"but the float64 product is {self._product[i] * row[j]}"
                )
            largest = max(largest, float(error.max()))
            squares += float(np.einsum("ij,ij->", error, error))
        norm = float(np.linalg.norm(self._product) * np.linalg.norm(row))
        return Errors(largest, squares**0.5 / norm if norm else 0.0)
