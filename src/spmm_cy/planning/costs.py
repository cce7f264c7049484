"""What a schedule costs, roughly: the instructions that it issues and the lines that it moves.

The costs only have to rank one product's candidates, so they are fixed and need no calibration.
They were set to rank well on a Zen 5; `benchmarks/planner.py` shows what they lose on another
machine, and `plan(A, tune=True)` puts measurements in their place.
"""

from math import ceil, gcd
from typing import NamedTuple

from ..machine.topology import Topology
from .schedule import Layout, Packing, Problem, Schedule, Target

# In cycles of one core.
ENTRY_IN_ROWS, ROW_IN_ROWS = 0.65, 17.0
ENTRY_IN_SLICES, ROW_IN_SLICES = 0.3, 10.0  # for each pair of vectors in the panel
VECTOR, VECTOR_IN_SLICES = 0.3, 0.45  # loaded and multiplied
SPLIT_VECTOR = 0.33  # more, if it lies across two lines
PREFETCH = 0.16  # a line
NEAR_LINE, SHARED_LINE, MEMORY_LINE = 0.4, 1.2, 6.8  # brought from each of the Sources
UNFETCHED_LINE = 1.3  # more, from beyond a core's own caches, if no prefetch asked for it
UNFETCHED_IN_SLICES = 0.3  # instead, from the last cache: eight rows wait together
UNFETCHED_ROW = 5.0  # and more again for the first line of a row in memory
PACKED_LINE = 3.6
SHARED_PANEL_LINE = 8.3  # more, to pass it from core to core
SHARED_PANEL_WAIT = 45_000  # for the slowest core, at each panel

NUMPY_ALIGNMENT = 16  # bytes
# What X keeps of a cache: A and Y stream through them all, and other cores through the last.
OWN_CACHE_SHARE, LAST_CACHE_SHARE = 0.75, 0.33


class Sources(NamedTuple):
    """The shares of entries whose row of X comes from beyond the first cache."""

    near: float  # a core's own outer cache
    shared: float  # the last cache
    memory: float


def cost(schedule: Schedule, problem: Problem, target: Target) -> float:
    """Cycles, summed over all cores."""
    topology, packed = target.topology, schedule.packing is not Packing.DIRECT
    passes = ceil(problem.n / schedule.panel)
    vectors = ceil(schedule.panel * problem.itemsize / target.vector_bytes)
    lines = _lines_a_row(schedule, problem, topology)
    near, shared, memory = sources_of_x(schedule, problem, topology)

    if schedule.layout is Layout.ROWS:
        entry, row = ENTRY_IN_ROWS + vectors * VECTOR, ROW_IN_ROWS
    else:
        pairs = ceil(vectors / 2)
        entry, row = pairs * ENTRY_IN_SLICES + vectors * VECTOR_IN_SLICES, pairs * ROW_IN_SLICES
    entry += 0 if packed else min(lines - 1, vectors) * SPLIT_VECTOR
    entry += lines * (near * NEAR_LINE + shared * SHARED_LINE + memory * MEMORY_LINE)
    if schedule.prefetch:
        entry += lines * PREFETCH
    else:
        wait = UNFETCHED_LINE if schedule.layout is Layout.ROWS else UNFETCHED_IN_SLICES
        entry += lines * (shared * wait + memory * UNFETCHED_LINE) + memory * UNFETCHED_ROW
    if passes > 1:  # A is read again
        entry_bytes = problem.itemsize + 4
        entry += entry_bytes / topology.line_bytes * _line(entry_bytes * problem.nnz, topology)

    # A narrower last pass costs something between its share and a whole one.
    total = (problem.n / schedule.panel + passes) / 2 * (problem.nnz * entry + problem.rows * row)
    return total + (_packing(schedule, problem, topology) if packed else 0)


def sources_of_x(schedule: Schedule, problem: Problem, topology: Topology) -> Sources:
    row_bytes, caches = schedule.panel * problem.itemsize, topology.caches
    copies = caches[-1].shared_by if schedule.packing is Packing.PRIVATE else 1
    room = (
        OWN_CACHE_SHARE * caches[0].size_bytes,
        OWN_CACHE_SHARE * caches[-2].size_bytes,
        LAST_CACHE_SHARE * caches[-1].size_bytes / copies,
    )
    # No real cache is LRU: its misses begin early and grow slowly.
    first, own, last = (
        (_misses(problem, 0.7 * size / row_bytes) + _misses(problem, 1.4 * size / row_bytes)) / 2
        for size in room
    )
    return Sources(first - own, max(0, own - last), last)


def _misses(problem: Problem, rows_held: float) -> float:
    """A first use finds its row of X where the last product, or the packing, left it."""
    absent = max(0.0, 1 - rows_held / max(problem.cols, 1))
    if problem.reuse is None:
        return absent  # as if the columns were random
    return problem.reuse.misses(rows_held) + problem.reuse.first_uses * absent


def _lines_a_row(schedule: Schedule, problem: Problem, topology: Topology) -> float:
    """The cache lines that a row of the panel lies in, on average."""
    row_bytes, line = schedule.panel * problem.itemsize, topology.line_bytes
    if schedule.packing is not Packing.DIRECT:
        return ceil(row_bytes / line)
    return 1 + (row_bytes - gcd(row_bytes, NUMPY_ALIGNMENT)) / line


def _packing(schedule: Schedule, problem: Problem, topology: Topology) -> float:
    passes, size = ceil(problem.n / schedule.panel), problem.cols * problem.n * problem.itemsize
    cores = sum(map(len, topology.numa))  # the hardware's: an affinity mask must have no say
    lines, a_line = size / topology.line_bytes, PACKED_LINE + _line(size, topology)
    if schedule.packing is Packing.PRIVATE:  # each core that works on a panel packs it
        return lines * a_line * (passes + cores - gcd(passes, cores)) / passes
    return lines * (a_line + SHARED_PANEL_LINE) + passes * cores * SHARED_PANEL_WAIT


def _line(size: float, topology: Topology) -> float:
    """A line of an array that is read again and again."""
    kept = LAST_CACHE_SHARE * topology.caches[-1].size_bytes / max(size, 1)
    return SHARED_LINE + max(0.0, 1 - kept) * MEMORY_LINE
