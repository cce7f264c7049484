"""The time model's features: what a product asks of its busiest thread, counted from the
matrix's own indices."""

from math import ceil, log2
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..analysis.problem import AccessPattern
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
UNPREFETCHED_JUMPS = 0.3


class Level(NamedTuple):
    size: float  # bytes
    copies: int  # among which the threads divide what they stream


def levels(topology: Topology, threads: int) -> list[Level]:
    """L1; a core's private cache; the part of the LLC that the threads can count on; all of it."""
    first, last = topology.l1, topology.llc
    own = topology.private_cache.size_bytes if len(topology.caches) > 2 else last.size_bytes / 16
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


def features(matrix: Profile, access: AccessPattern, topology: Topology) -> Vector:
    """A count for each of TERMS."""
    matrix = (access.reordered and matrix.reordered) or matrix
    passes, row_bytes = access.n / access.panel, access.panel * access.itemsize
    block = block_of(row_bytes, topology)
    reuse, unit = matrix.reuse[block], block * row_bytes
    entries, rows = passes * access.share * matrix.nnz, passes * access.row_share * matrix.rows
    column_blocks = ceil(matrix.cols / access.column_block) if access.column_block else 1

    a_bytes = matrix.nnz * (access.itemsize + access.index_bytes) + 4 * matrix.rows
    x_bytes = reuse.first_uses * matrix.nnz * unit * passes
    y_bytes = matrix.rows * access.n * access.itemsize
    copied = passes * matrix.cols * access.packed / access.threads  # rows of the panel
    ordered = 1.0 if access.packed else matrix.in_order

    gathers, streams = [], []
    for level in levels(topology, access.threads):
        # What is used once a product is found again only if the whole product fits.
        footprint = (a_bytes + y_bytes + x_bytes * ordered) / level.copies + x_bytes * (1 - ordered)
        gone = _beyond(footprint, level.size)
        missed = (reuse.misses(0.7 * level.size / unit) + reuse.misses(1.4 * level.size / unit)) / 2
        if access.band:
            streamed_lines = matrix.rows / access.band * matrix.cols / block / max(matrix.nnz, 1)
            missed = (
                UNPREFETCHED_JUMPS * streamed_lines * _beyond(matrix.cols * row_bytes, level.size)
            )
        blocked = 0.0  # the misses that blocks of columns turn into hits
        if access.column_block:
            blocked = missed * (1 - _beyond(access.column_block * row_bytes, level.size))
        first_gone = _beyond(x_bytes / passes, level.size) if access.packed else gone
        scattered = reuse.first_uses * (1 - matrix.in_order) * first_gone
        # A pass that takes part of each row of X and Y jumps from one to the next.
        jumps = UNPREFETCHED_JUMPS * (rows + copied) * gone if passes > 1 else 0
        jumps += access.reordered * rows * gone
        gathers.append(entries * (missed - blocked + scattered) + jumps)

        revisits = 1 + min(column_blocks - 1, blocked * matrix.nnz / max(matrix.rows, 1))
        streamed = access.share * (a_bytes * passes * revisits + x_bytes * ordered)
        streamed += access.row_share * y_bytes * (1 if access.streams_y else 2) * revisits
        streams.append(streamed * gone)

    changes = access.row_share * matrix.length_changes
    missed = _beyond(changes, LEARNT_CHANGES, octaves=4)
    by_stratum = entries * np.array(matrix.stratum_entries) / max(matrix.nnz, 1)
    by_stratum *= 3 if access.band else 1  # a band makes three times a gather's loads
    by_stratum[1] += 2 * copied  # a copy is a load and a store
    calls = passes * 2 if access.packed == 1 else 1
    overhead = (
        calls,
        rows * column_blocks,
        passes * changes * (1 - missed),
        passes * changes * missed,
    )
    return np.array([*overhead, *by_stratum, *gathers, *streams[1:]])


def _beyond(size: float, capacity: float, octaves: float = 2) -> float:
    """0 well under the capacity and 1 well over it: nothing in a CPU has a sharp edge."""
    return min(1.0, max(0.0, 0.5 + log2(max(size, 1) / capacity) / octaves))
