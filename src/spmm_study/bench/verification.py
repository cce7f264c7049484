"""A dense operand whose float64 product is cheap, and the check of a result against it.

X is the outer product of two random vectors of 12 significant bits, so float32 holds it exactly
and A @ X is exactly outer(A @ column, row). One float64 product with a vector thus checks every
element at every width, while a wrong row or column of X still gives a wrong result.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Array = NDArray[Any]

CHUNK_ELEMENTS = 1 << 15  # of float64, to stay in a core's own cache


class WrongResult(RuntimeError):
    """A kernel's result is further from the true one than rounding can explain."""


def _twelve_bit_numbers(count: int, seed: tuple[int, int]) -> Array:
    """Draws numbers of magnitude [0.5, 1) and either sign, distinct within each block of 4,096."""
    magnitudes = np.arange(2048, 4096) / 4096
    numbers = np.concatenate([magnitudes, -magnitudes])
    rng = np.random.default_rng(seed)
    draws = [rng.permutation(numbers) for _ in range(count // len(numbers) + 1)]
    return np.concatenate(draws)[:count]


class Reference:
    """The operand X for one A at any width, and the reference result."""

    def __init__(self, A: csr_array, seed: int) -> None:
        self._seed = seed
        self._column = _twelve_bit_numbers(A.shape[1], (seed, 0))
        wide = csr_array((A.data.astype(np.float64), A.indices, A.indptr), shape=A.shape)
        self._product = wide @ self._column
        np.abs(wide.data, out=wide.data)
        # A sum of k products, in any order, is off by less than k * eps * the sum of their sizes.
        self._error_per_eps = (np.diff(A.indptr) + 2) * (wide @ np.abs(self._column))

    def _row(self, n: int) -> Array:
        return _twelve_bit_numbers(n, (self._seed, 1))

    def dense(self, n: int, dtype: str) -> Array:
        return np.outer(self._column.astype(dtype), self._row(n).astype(dtype))

    def check(self, Y: Array, n: int, name: object) -> float:
        """Returns max |Y - A @ dense(n)|, or raises WrongResult if any error is too large."""
        if Y.shape != (len(self._product), n):
            raise WrongResult(f"{name} gave a result of shape {Y.shape}")
        row, eps = self._row(n), float(np.finfo(Y.dtype).eps)
        step = max(1, CHUNK_ELEMENTS // n)
        largest = 0.0
        for start in range(0, len(Y), step):
            rows = slice(start, start + step)
            error = np.outer(self._product[rows], row)
            error -= Y[rows]
            np.abs(error, out=error)
            within = error <= eps * self._error_per_eps[rows, None]  # false for a NaN
            if not within.all():
                i, j = np.argwhere(~within)[0] + (start, 0)
                raise WrongResult(
                    f"{name} is wrong: Y[{i}, {j}] is {Y[i, j]}, "
                    f"but the float64 product is {self._product[i] * row[j]}"
                )
            largest = max(largest, float(error.max()))
        return largest
