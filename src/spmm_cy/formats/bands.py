"""Cuts a matrix into bands of consecutive rows, which are a format's units of work."""

import numpy as np

from ..core._core import CsrStorage
from ..core.sparse import Array

ROW_COST = 4  # entries that a row's own work is worth


def band_count(wanted: float, cpus: int) -> int:
    """Rounds up, so that each CPU gets the same number of bands."""
    cpus = max(cpus, 1)
    return cpus * max(1, -int(-wanted // cpus))


def cut_bands(A: CsrStorage, count: int, max_rows: int) -> tuple[Array, Array]:
    """Returns the first row of each band and the work before it, and then the totals. There are
    `count` bands of equal work, or more where one would be taller than `max_rows`."""
    work = np.arange(0, ROW_COST * (A.rows + 1), ROW_COST)
    if A.longest_row() > A.max_row_length:
        lengths = np.diff(A.indptr)
        work[1:] += np.cumsum(np.where(lengths > A.max_row_length, 0, lengths))
    else:
        work += A.indptr
    cuts = work.searchsorted(np.arange(count + 1) * work[-1] // count).tolist()
    edges = [0]
    for end in cuts:
        first, pieces = edges[-1], -((edges[-1] - end) // max_rows)
        edges += [first + (end - first) * (k + 1) // pieces for k in range(pieces)]
    return np.array(edges), work[edges]
