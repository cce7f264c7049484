"""What a product asks of its busiest thread, counted from the matrix's own indices."""

from dataclasses import dataclass
from math import ceil, log2
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..analysis.statistics import STRATA
from ..hardware.topology import Topology
from .profile import Profile

Vector = NDArray[np.float64]

# A time is the sum of counts times their costs.
OVERHEAD = "call", "row", "change_learnt", "change_missed"
ARITHMETIC = tuple(f"entry_{stratum}" for stratum in STRATA)
GATHERS = "gather_past_first", "gather_past_own", "gather_past_shared", "gather_past_last"
STREAMS = "byte_past_own", "byte_past_shared", "byte_past_last"
TERMS = *OVERHEAD, *ARITHMETIC, *GATHERS, *STREAMS

# A branch predictor learns a thread's row lengths by heart, if they are few enough.
LEARNT_CHANGES = 12_000
# Jumps of a fixed stride mostly find their line prefetched by the hardware.
UNFORESEEN_JUMPS = 0.3


@dataclass(frozen=True)
class Walk:
    """How a kernel goes through the matrix."""

    n: int
    width: int  # columns a pass
    itemsize: int
    threads: int
    share: float  # of the entries, that the busiest thread has
    row_share: float  # and of the rows
    packed: float = 0  # how many times each column of X is copied
    sliced: bool = False  # columns take 16 bits
    sorted: bool = False  # rows come in the order of their columns, so Y's are scattered
    band: int | None = None  # so many rows read X from end to end, and add to Y in memory
    streams_y: bool = False  # Y is written without being read
    column_block: int | None = None  # A's columns are taken so many at a time


class Level(NamedTuple):
    size: float  # bytes
    copies: int  # among which the team divides what it streams


def levels(topology: Topology, threads: int) -> list[Level]:
    """The first cache; a core's own; the part of the last that a team can count on; all of it."""
    first, last = topology.caches[0], topology.caches[-1]
    own = topology.caches[-2].size_bytes if len(topology.caches) > 2 else last.size_bytes / 16
    groups = ceil(threads / last.shared_by)
    shared = max(last.size_bytes / 4, min(2 * own, last.size_bytes))
    return [
        Level(first.size_bytes, threads),
        Level(own, threads),
        Level(shared, groups),
        Level(last.size_bytes, groups),
    ]


def block_of(row_bytes: int, topology: Topology) -> int:
    """The rows of X in a cache line."""
    return min(64, 1 << max(0, round(log2(topology.line_bytes / row_bytes))))


def demands(matrix: Profile, walk: Walk, topology: Topology) -> Vector:
    """A count for each of TERMS."""
    matrix = (walk.sorted and matrix.sorted) or matrix
    passes, row_bytes = walk.n / walk.width, walk.width * walk.itemsize
    block = block_of(row_bytes, topology)
    reuse, unit = matrix.reuse[block], block * row_bytes
    entries, rows = passes * walk.share * matrix.nnz, passes * walk.row_share * matrix.rows
    sweeps = ceil(matrix.cols / walk.column_block) if walk.column_block else 1

    a_bytes = matrix.nnz * (walk.itemsize + (2 if walk.sliced else 4)) + 4 * matrix.rows
    x_bytes = reuse.first_uses * matrix.nnz * unit * passes
    y_bytes = matrix.rows * walk.n * walk.itemsize
    copied = passes * matrix.cols * walk.packed / walk.threads  # rows of the panel
    ordered = 1.0 if walk.packed else matrix.in_order

    gathers, streams = [], []
    for level in levels(topology, walk.threads):
        # What is used once a product is found again only if the whole product fits.
        footprint = (a_bytes + y_bytes + x_bytes * ordered) / level.copies + x_bytes * (1 - ordered)
        gone = _beyond(footprint, level.size)
        missed = (reuse.misses(0.7 * level.size / unit) + reuse.misses(1.4 * level.size / unit)) / 2
        if walk.band:
            swept = matrix.rows / walk.band * matrix.cols / block / max(matrix.nnz, 1)
            missed = UNFORESEEN_JUMPS * swept * _beyond(matrix.cols * row_bytes, level.size)
        blocked = 0.0  # the misses that blocks of columns turn into hits
        if walk.column_block:
            blocked = missed * (1 - _beyond(walk.column_block * row_bytes, level.size))
        first_gone = _beyond(x_bytes / passes, level.size) if walk.packed else gone
        scattered = reuse.first_uses * (1 - matrix.in_order) * first_gone
        # A pass that takes part of each row of X and Y jumps from one to the next.
        jumps = UNFORESEEN_JUMPS * (rows + copied) * gone if passes > 1 else 0
        jumps += walk.sorted * rows * gone
        gathers.append(entries * (missed - blocked + scattered) + jumps)

        revisits = 1 + min(sweeps - 1, blocked * matrix.nnz / max(matrix.rows, 1))
        streamed = walk.share * (a_bytes * passes * revisits + x_bytes * ordered)
        streamed += walk.row_share * y_bytes * (1 if walk.streams_y else 2) * revisits
        streams.append(streamed * gone)

    changes = walk.row_share * matrix.length_changes
    missed = _beyond(changes, LEARNT_CHANGES, octaves=4)
    by_stratum = entries * np.array(matrix.stratum_entries) / max(matrix.nnz, 1)
    by_stratum *= 3 if walk.band else 1  # a sweep makes three times a gather's loads
    by_stratum[1] += 2 * copied  # a copy is a load and a store
    calls = passes * 2 if walk.packed == 1 else 1
    overhead = calls, rows * sweeps, passes * changes * (1 - missed), passes * changes * missed
    return np.array([*overhead, *by_stratum, *gathers, *streams[1:]])


def _beyond(size: float, capacity: float, octaves: float = 2) -> float:
    """0 well under the capacity and 1 well over it: nothing in a CPU has a sharp edge."""
    return min(1.0, max(0.0, 0.5 + log2(max(size, 1) / capacity) / octaves))
