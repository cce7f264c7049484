"""Matrices whose rows each keep to one range of columns, but come in no order: a drawn sample of a
mesh's rows, or a list of nearest neighbours. Sorted, neighbouring rows share their rows of X."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

SAMPLED_ROWS = 256
MIN_ENTRIES = 4  # a row: with fewer, scattering Y costs what gathering X did
MIN_JUMP = 1024  # columns from one row to the next: nearer ones are in a cache anyway
JUMP_OVER_SPREAD = 8


def sorted_order(indptr: NDArray[Any], indices: NDArray[Any]) -> NDArray[np.int32] | None:
    """The rows by their middle columns, if they are shuffled; or None."""
    rows = len(indptr) - 1
    if rows < 4 * SAMPLED_ROWS or indptr[-1] < MIN_ENTRIES * rows:
        return None

    def column_at(quarter: int, starts: NDArray[Any], ends: NDArray[Any]) -> NDArray[Any]:
        """An empty row borrows another's."""
        places = starts + (ends - starts).astype(np.int64) * quarter // 4
        return np.asarray(indices.take(places, mode="clip"))

    step = rows // SAMPLED_ROWS
    starts, ends, next_ends = (indptr[first::step][:SAMPLED_ROWS] for first in range(3))
    spreads = column_at(3, starts, ends) - column_at(1, starts, ends)
    jumps = column_at(2, ends, next_ends) - column_at(2, starts, ends)
    spread, jump = np.sort(np.abs([spreads, jumps]))[:, SAMPLED_ROWS // 2].tolist()
    if jump < max(MIN_JUMP, JUMP_OVER_SPREAD * spread):
        return None

    middles = column_at(2, indptr[:-1], indptr[1:])
    # NumPy sorts 16 bits in linear time, and a finer order gains nothing.
    keys = middles >> max(0, int(middles.max()).bit_length() - 16)
    return np.argsort(keys.astype(np.uint16), kind="stable").astype(np.int32)
