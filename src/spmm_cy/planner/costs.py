"""What a schedule costs, roughly: the instructions that it issues and the lines that it moves."""

from math import ceil, gcd
from typing import NamedTuple

from ..analysis.reuse import Reuse
from ..hardware.topology import Topology
from .prices import prices_of
from .schedule import Layout, Packing, Problem, Schedule, Target

NUMPY_ALIGNMENT = 16  # bytes


class Sources(NamedTuple):
    """The shares of entries whose row of X comes from beyond the first cache."""

    near: float  # a core's own outer cache
    shared: float  # the last cache
    memory: float


def cost(schedule: Schedule, problem: Problem, target: Target) -> float:
    """Cycles, summed over all cores."""
    topology, packed = target.topology, schedule.packing is not Packing.DIRECT
    price, passes = prices_of(topology), ceil(problem.n / schedule.panel)
    vectors = ceil(schedule.panel * problem.itemsize / target.vector_bytes)
    lines = _lines_a_row(schedule, problem, topology)
    near, shared, memory = sources_of_x(schedule, problem, topology)

    if schedule.layout in (Layout.ROWS, Layout.SORTED):
        entry, row = price.entry_in_rows + vectors * price.vector_in_rows, price.row_in_rows
        wait = price.unfetched_line
    else:
        pairs = ceil(vectors / 2)
        entry = pairs * price.entry_in_slices + vectors * price.vector_in_slices
        row, wait = pairs * price.row_in_slices, price.unfetched_in_slices
    row += lines * _scattered_line_of_y(schedule.layout, problem, topology)
    if schedule.layout is Layout.SORTED:  # a row of Y shares its end lines with other cores' rows
        row += 2 * price.shared_panel_line
    entry += 0 if packed else min(lines - 1, vectors) * price.split_vector
    from_memory = price.far_memory_line if schedule.far else price.memory_line
    line = near * price.near_line + shared * price.shared_line + memory * from_memory
    if schedule.prefetch:
        line += price.far_prefetch if schedule.far else price.prefetch
    else:
        line += shared * wait + memory * price.unfetched_line
        entry += memory * price.unfetched_row
    if not schedule.far:
        line += _evicted(problem, topology) * price.crowded_line
    entry += lines * line
    if passes > 1:  # A is read again
        entry_bytes = problem.itemsize + 4
        entry += entry_bytes / topology.line_bytes * _line(entry_bytes * problem.nnz, topology)

    # A narrower last pass costs something between its share and a whole one.
    total = (problem.n / schedule.panel + passes) / 2 * (problem.nnz * entry + problem.rows * row)
    return total + (_packing(schedule, problem, topology) if packed else 0)


def sources_of_x(schedule: Schedule, problem: Problem, topology: Topology) -> Sources:
    row_bytes, caches = schedule.panel * problem.itemsize, topology.caches
    price, reuse = prices_of(topology), problem.reuse_in(schedule.layout)
    copies = caches[-1].shared_by if schedule.packing is Packing.PRIVATE else 1
    room = (
        price.own_cache_share * caches[0].size_bytes,
        price.own_cache_share * caches[-2].size_bytes,
        price.last_cache_share * caches[-1].size_bytes / copies,
    )
    first, own, last = [_misses(reuse, problem.cols, size / row_bytes) for size in room]
    return Sources(first - own, max(0, own - last), last)


def _misses(reuse: Reuse | None, cols: int, rows_held: float) -> float:
    """A first use finds its row of X where the last product, or the packing, left it."""
    # No real cache is LRU: its misses begin early and grow slowly.
    few, many, cols = 0.7 * rows_held, 1.4 * rows_held, max(cols, 1)
    absent = 1 - (min(few, cols) + min(many, cols)) / (2 * cols)
    if reuse is None:
        return absent  # as if the columns were random
    return (reuse.misses(few) + reuse.misses(many)) / 2 + reuse.first_uses * absent


def _evicted(problem: Problem, topology: Topology) -> float:
    """The share of A, X and Y that the last cache cannot keep."""
    dense = (problem.rows + problem.cols) * problem.n * problem.itemsize
    size = dense + problem.nnz * (problem.itemsize + 4)
    room = prices_of(topology).last_cache_share * topology.caches[-1].size_bytes
    return max(0.0, 1 - room / max(size, 1))


def _lines_a_row(schedule: Schedule, problem: Problem, topology: Topology) -> float:
    """The cache lines that a row of the panel lies in, on average."""
    row_bytes, line = schedule.panel * problem.itemsize, topology.line_bytes
    if schedule.packing is not Packing.DIRECT:
        return ceil(row_bytes / line)
    return 1 + (row_bytes - gcd(row_bytes, NUMPY_ALIGNMENT)) / line


def _scattered_line_of_y(layout: Layout, problem: Problem, topology: Topology) -> float:
    """What a line of Y costs more than in the order of its rows."""
    size = problem.rows * problem.n * problem.itemsize
    if layout is Layout.SORTED:
        return _line(size, topology)
    absent = max(0.0, 1 - topology.caches[-2].size_bytes / max(size, 1))
    return 0 if layout is Layout.ROWS else absent * prices_of(topology).y_line_in_slices


def _packing(schedule: Schedule, problem: Problem, topology: Topology) -> float:
    passes, size = ceil(problem.n / schedule.panel), problem.cols * problem.n * problem.itemsize
    price = prices_of(topology)
    cores = sum(map(len, topology.numa))  # the hardware's: an affinity mask must have no say
    lines, a_line = size / topology.line_bytes, price.packed_line + _line(size, topology)
    if schedule.packing is Packing.PRIVATE:  # each core that works on a panel packs it
        return lines * a_line * (passes + cores - gcd(passes, cores)) / passes
    return lines * (a_line + price.shared_panel_line) + passes * cores * price.shared_panel_wait


def _line(size: float, topology: Topology) -> float:
    """A line of an array that is read again and again."""
    price = prices_of(topology)
    kept = price.last_cache_share * topology.caches[-1].size_bytes / max(size, 1)
    return price.shared_line + max(0.0, 1 - kept) * price.memory_line
