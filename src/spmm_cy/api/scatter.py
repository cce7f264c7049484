"""Products with CSC and COO, in the caller's own arrays."""

from typing import Any

import numpy as np

from ..core import _core
from ..core.sparse import Array, Coo
from .operands import width_of

SMALL_COPY = 16 << 20  # bytes


def multiply_coo(coo: Coo, threads: int, X: Array, Y: Array, alpha: float, beta: float) -> int:
    if X.itemsize == 2:
        return 0
    n, strided, *_ = width_of(X)
    if _core.panels_pay(len(Y), len(X), len(coo.values), n * X.itemsize):
        return _scatter_panels(coo, threads, X, Y, alpha, beta)
    return _core.scatter(coo, threads, np.ascontiguousarray(X) if strided else X, Y, alpha, beta)


def scatters(A: Any, row_bytes: int) -> bool:
    """Returns whether to multiply this CSC or COO matrix as it is, or else convert it."""
    nnz, (rows, cols) = np.size(A.data), A.shape
    # CSC converts faster than it multiplies in panels, so those serve only to save memory.
    may_convert = A.format == "csc" and 8 * nnz <= max(SMALL_COPY, (rows + cols) * row_bytes)
    in_panels = _core.panels_pay(rows, cols, nnz, row_bytes) and not may_convert
    return _core.scatter_pays(nnz, row_bytes) or in_panels


def _scatter_panels(coo: Coo, threads: int, X: Array, Y: Array, alpha: float, beta: float) -> int:
    """Copies each panel of X, padded with zeros, and multiplies it into a panel of its own."""
    if np.may_share_memory(X, Y):
        return 0
    lanes, used = max(2, _core.vector_bytes() // X.itemsize), 0
    for first in range(0, X.shape[1], 8 * lanes):
        x, y = (M[:, first : first + 8 * lanes] for M in (X, Y))
        n = x.shape[1]
        padded = lanes << ((n - 1) // lanes).bit_length()
        panel, sums = (_core.aligned_empty((len(M), padded), X.dtype) for M in (X, Y))
        panel[:, :n], panel[:, n:] = x, 0
        if not (used := _core.scatter(coo, threads, panel, sums, alpha, 0.0, True)):
            break
        with np.errstate(all="ignore"):
            y[...] = sums[:, :n] + beta * y if beta else sums[:, :n]
    return used
