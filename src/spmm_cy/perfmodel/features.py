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

# A branch predictor memorises a thread's changes of row length, up to about this many.
LEARNT_CHANGES = 12_000
# Jumps of a fixed stride mostly find their line prefetched by the hardware.
UNPREFETCHED_JUMPS = 0.3


class Level(NamedTuple):
    size: float  # bytes
    copies: int  # instances of this cache, which share the streamed data


def levels(topology: Topology, threads: int) -> list[Level]:
    """Returns four levels: L1, the private cache, the dependable part of the LLC, and all of it."""
    l1, llc = topology.l1, topology.llc
    own = topology.core_bytes if len(topology.caches) > 2 else llc.size_bytes / 16
    groups = ceil(threads / llc.shared_by)
    shared = max(llc.size_bytes / 4, min(2 * own, llc.size_bytes))
    return [
        Level(l1.size_bytes, threads),
        Level(own, threads),
        Level(shared, groups),
        Level(llc.size_bytes, groups),
    ]


def block_of(row_bytes: int, topology: Topology) -> int:
    """Returns how many rows of X share a cache line, as a power of two."""
    return min(64, 1 << max(0, round(log2(topology.line_bytes / row_bytes))))


def features(matrix: Profile, access: AccessPattern, topology: Topology) -> Vector:
    """Returns the count of each of TERMS, for the busiest thread."""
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
        # Data that is used once per product stays cached only if the whole product fits.
        footprint = (a_bytes + y_bytes + x_bytes * ordered) / level.copies + x_bytes * (1 - ordered)
        gone = _overflow(footprint, level.size)
        missed = (reuse.misses(0.7 * level.size / unit) + reuse.misses(1.4 * level.size / unit)) / 2
        if access.band:
            streamed_lines = matrix.rows / access.band * matrix.cols / block / max(matrix.nnz, 1)
            missed = (
                UNPREFETCHED_JUMPS * streamed_lines * _overflow(matrix.cols * row_bytes, level.size)
            )
        blocked = 0.0  # the misses that blocks of columns turn into hits
        if access.column_block:
            blocked = missed * (1 - _overflow(access.column_block * row_bytes, level.size))
        first_gone = _overflow(x_bytes / passes, level.size) if access.packed else gone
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
    missed = _overflow(changes, LEARNT_CHANGES, octaves=4)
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


def _overflow(size: float, capacity: float, octaves: float = 2) -> float:
    """Steps smoothly from 0, well under the capacity, to 1, well over it: no limit is sharp."""
    return min(1.0, max(0.0, 0.5 + log2(max(size, 1) / capacity) / octaves))
