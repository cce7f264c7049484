"""When the `sweeps` layout is possible, and when it pays."""

from ..analysis.reuse import LINE_BLOCK
from ..hardware.topology import Topology
from .prices import prices_of
from .schedule import Problem

BAND_ROWS = 4096  # on average; their part of Y stays in or next to the first cache
WIDEST_SWEEP = 2  # columns; more use enough of a line when they are gathered
BANDS_A_CORE = 4


def can_sweep(problem: Problem, topology: Topology) -> bool:
    """It needs bands for all cores, and each with more entries than X has lines."""
    cores = sum(map(len, topology.numa))  # the hardware's: an affinity mask must have no say
    return (
        problem.line_reuse is not None
        and problem.n <= WIDEST_SWEEP
        and problem.rows >= BAND_ROWS * BANDS_A_CORE * cores
        and _lines_an_entry(problem, topology) <= 1
    )


def sweeping_pays(problem: Problem, topology: Topology) -> bool:
    """It adds every product to Y in memory, which only many misses of X are worth."""
    if problem.line_reuse is None or not can_sweep(problem, topology):
        return False
    price, block_bytes = prices_of(topology), LINE_BLOCK * problem.n * problem.itemsize
    first, own = (
        price.own_cache_share * cache.size_bytes / block_bytes
        for cache in (topology.caches[0], topology.caches[-2])
    )
    misses = problem.line_reuse.misses
    spared = misses(first) * price.gather_past_first
    # A streams through the same cache, so random uses of X begin to miss it early.
    spared += (misses(own / 3) + misses(own)) / 2 * price.gather_past_own
    streamed = _lines_an_entry(problem, topology) * price.shared_line
    return spared > problem.n * price.entry_in_sweeps + streamed


def _lines_an_entry(problem: Problem, topology: Topology) -> float:
    """Of X, if every band streams all of it."""
    lines = problem.cols * problem.n * problem.itemsize / topology.line_bytes
    return lines * problem.rows / BAND_ROWS / max(problem.nnz, 1)
