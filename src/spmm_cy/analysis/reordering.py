"""Orders of the rows in which neighbours share rows of X.

Rows that each span a narrow range of columns only need sorting. Others, as in a mesh or a graph
whose nodes are numbered at random, are grown into clusters, which takes ten times as long."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core._core import CsrStorage, transpose
from ._clusters import grow_clusters

Array = NDArray[Any]

SAMPLED_ROWS = 256
MIN_ENTRIES = 4  # per row; with fewer, scattering Y costs as much as gathering X did
MIN_JUMP = 1024  # in columns, between adjacent rows; after a shorter jump X is still in cache
JUMP_OVER_SPREAD = 8


def is_shuffled(indptr: Array, indices: Array) -> bool:
    """Returns whether sampled rows span few columns, but lie far from the rows that follow them."""
    rows = len(indptr) - 1
    if rows < 4 * SAMPLED_ROWS or indptr[-1] < MIN_ENTRIES * rows:
        return False
    step = rows // SAMPLED_ROWS
    starts, ends, next_ends = (indptr[first::step][:SAMPLED_ROWS] for first in range(3))
    spreads = _quartile(3, indices, starts, ends) - _quartile(1, indices, starts, ends)
    jumps = _quartile(2, indices, ends, next_ends) - _quartile(2, indices, starts, ends)
    spread, jump = np.sort(np.abs([spreads, jumps]))[:, SAMPLED_ROWS // 2].tolist()
    return bool(jump >= max(MIN_JUMP, JUMP_OVER_SPREAD * spread))


def by_middle_column(indptr: Array, indices: Array) -> NDArray[np.int32]:
    """Returns the permutation that sorts the rows by the column of their middle entry."""
    if not len(indices):
        return np.arange(len(indptr) - 1, dtype=np.int32)
    middles = _quartile(2, indices, indptr[:-1], indptr[1:])
    # NumPy sorts 16 bits in linear time, and a finer order gains nothing.
    keys = middles >> max(0, int(middles.max(initial=0)).bit_length() - 16)
    return np.argsort(keys.astype(np.uint16), kind="stable").astype(np.int32)


def by_shared_columns(A: CsrStorage, entries: int | None = None) -> NDArray[np.int32]:
    """Returns the permutation, or as much of it as holds that many entries. A must be compact."""
    pattern = CsrStorage(A.indptr, A.indices, A.indices.view(np.float32), A.cols)
    starts, rows, _ = transpose(pattern, 0)
    return grow_clusters(A.indptr, A.indices, starts, rows, A.nnz if entries is None else entries)


def _quartile(which: int, indices: Array, starts: Array, ends: Array) -> Array:
    """Returns that quartile of each sorted row's columns. An empty row gets a neighbour's."""
    places = starts + (ends - starts).astype(np.int64) * which // 4
    return np.asarray(indices.take(places, mode="clip"))
