"""The cost of any format that loads a row of X for each entry: its loop, and the lines it moves."""

from math import ceil, gcd
from typing import NamedTuple

from ..analysis.problem import Problem
from ..analysis.reuse import Reuse
from ..core._core import Packing, Schedule
from ..hardware.machine import Machine
from ..hardware.topology import Topology
from .coefficients import coefficients

NUMPY_ALIGNMENT = 16  # bytes


class Loop(NamedTuple):
    """The cycles that a format's own loop takes, in one pass over a panel."""

    entry: float
    row: float
    y_line: float  # extra per line of Y, compared with writing Y in order
    llc_stall: float  # for a line of X from the LLC that nothing has prefetched


class Sources(NamedTuple):
    """The fractions of entries whose row of X comes from each level beyond L1."""

    l2: float  # a core's private cache
    llc: float
    memory: float


def row_wise_cost(loop: Loop, schedule: Schedule, problem: Problem, machine: Machine) -> float:
    topology, packed = machine.topology, schedule.packing is not Packing.DIRECT
    cycles, passes = coefficients(topology), ceil(problem.n / schedule.panel)
    vectors = ceil(schedule.panel * problem.itemsize / machine.vector_bytes)
    lines = _lines_per_row(schedule.panel * problem.itemsize, packed, topology.line_bytes)
    l2, llc, memory = sources_of_x(schedule, problem, topology)

    entry, row = loop.entry, loop.row + lines * loop.y_line
    entry += 0 if packed else min(lines - 1, vectors) * cycles.split_vector
    from_memory = cycles.memory_line_through_l2 if schedule.prefetch_l2 else cycles.memory_line
    line = l2 * cycles.l2_line + llc * cycles.llc_line + memory * from_memory
    if schedule.prefetch:
        line += cycles.prefetch_l2 if schedule.prefetch_l2 else cycles.prefetch
    else:
        line += llc * loop.llc_stall + memory * cycles.unprefetched_line
        entry += memory * cycles.unprefetched_row
    entry_bytes = problem.itemsize + 4
    if not schedule.prefetch_l2:
        size = (problem.rows + problem.cols) * problem.row_bytes + problem.nnz * entry_bytes
        line += _beyond_llc(size, topology) * cycles.crowded_line
    entry += lines * line
    if passes > 1:  # A is read again
        line_of_a = reloaded_line(entry_bytes * problem.nnz, topology)
        entry += entry_bytes / topology.line_bytes * line_of_a

    # A narrower last pass costs something between its share and a whole one.
    total = (problem.n / schedule.panel + passes) / 2 * (problem.nnz * entry + problem.rows * row)
    return total + (_packing(schedule, problem, topology) if packed else 0)


def sources_of_x(schedule: Schedule, problem: Problem, topology: Topology) -> Sources:
    row_bytes, cycles = schedule.panel * problem.itemsize, coefficients(topology)
    copies = topology.llc.shared_by if schedule.packing is Packing.PRIVATE else 1
    room = (
        cycles.private_cache_share * topology.l1.size_bytes,
        cycles.private_cache_share * topology.core_bytes,
        cycles.llc_share * topology.llc.size_bytes / copies,
    )
    reuse = schedule.format.reuse(problem)
    l1, private, llc = [_misses(reuse, problem.cols, size / row_bytes) for size in room]
    return Sources(l1 - private, max(0, private - llc), llc)


def reloaded_line(size: float, topology: Topology) -> float:
    """Returns the cycles to load one line of an array of `size` bytes that is read repeatedly."""
    cycles = coefficients(topology)
    return cycles.llc_line + _beyond_llc(size, topology) * cycles.memory_line


def packed_copies(schedule: Schedule, n: int, threads: int) -> float:
    """Returns how often each column of X is copied. Every user of a private panel packs it."""
    if schedule.packing is not Packing.PRIVATE:
        return float(schedule.packing is Packing.SHARED)
    passes = ceil(n / schedule.panel)
    return (passes + threads - gcd(passes, threads)) / passes


def _misses(reuse: Reuse | None, cols: int, rows_held: float) -> float:
    """Returns the miss ratio. A first use hits if packing or the last product cached the row."""
    # No real cache is LRU: its misses begin early and grow slowly.
    few, many, cols = 0.7 * rows_held, 1.4 * rows_held, max(cols, 1)
    absent = 1 - (min(few, cols) + min(many, cols)) / (2 * cols)
    if reuse is None:
        return absent  # as if the columns were random
    return (reuse.misses(few) + reuse.misses(many)) / 2 + reuse.first_uses * absent


def _beyond_llc(size: float, topology: Topology) -> float:
    """Returns the fraction of `size` bytes that does not fit in the LLC."""
    return max(0.0, 1 - coefficients(topology).llc_share * topology.llc.size_bytes / max(size, 1))


def _lines_per_row(row_bytes: int, packed: bool, line: int) -> float:
    """Returns how many cache lines a row of the panel touches, on average."""
    if packed:
        return ceil(row_bytes / line)
    return 1 + (row_bytes - gcd(row_bytes, NUMPY_ALIGNMENT)) / line


def _packing(schedule: Schedule, problem: Problem, topology: Topology) -> float:
    size, cycles, cpus = problem.cols * problem.row_bytes, coefficients(topology), topology.all_cpus
    lines, per_line = size / topology.line_bytes, cycles.packed_line + reloaded_line(size, topology)
    if schedule.packing is Packing.PRIVATE:
        return lines * per_line * packed_copies(schedule, problem.n, cpus)
    barriers = ceil(problem.n / schedule.panel) * cpus * cycles.barrier
    return lines * (per_line + cycles.shared_line) + barriers
