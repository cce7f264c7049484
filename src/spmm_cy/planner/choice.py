"""The candidates for a product, and the choice among them."""

from collections.abc import Iterator
from itertools import product
from math import isqrt

from .costs import cost
from .prices import prices_of
from .schedule import Layout, Packing, Problem, Schedule, Target
from .sweeping import can_sweep, sweeping_pays

WIDEST_GATHER = 4  # columns; as in kernels/tuned/tuned.h
PREFETCH_BYTES = 2048  # of X, kept in flight
FAR_PREFETCH_BYTES = 65536  # on their way to the second cache
MIN_PREFETCH, MAX_PREFETCH = 4, 128  # entries
THREAD_WORK = 12_000  # as in kernels/tuned/driver.pxi
TRIVIAL = 20_000  # multiplications that take less time than weighing the candidates


def choose(problem: Problem, target: Target) -> Schedule:
    """The cheapest candidate. No thread count has a say, so none changes a result's bits."""
    if (problem.nnz + problem.rows) * problem.n < TRIVIAL:
        return next(_by_rows(problem, target))
    if sweeping_pays(problem, target.topology):
        return _by_columns(problem)
    return min(_by_rows(problem, target), key=lambda schedule: cost(schedule, problem, target))


def candidates(problem: Problem, target: Target) -> Iterator[Schedule]:
    yield from _by_rows(problem, target)
    if can_sweep(problem, target.topology):
        yield _by_columns(problem)


def team_size(problem: Problem, threads: int) -> int:
    """The threads that the product takes, of so many, as kernels/tuned/driver.pxi decides it."""
    work = (problem.nnz + 2 * problem.rows) * (1 + problem.n * problem.itemsize // 32)
    return max(1, min(threads, work // THREAD_WORK))


def _by_columns(problem: Problem) -> Schedule:
    packing = Packing.SHARED if problem.strided else Packing.DIRECT
    return Schedule(Layout.SWEEPS, problem.n, packing, 0, False)


def _by_rows(problem: Problem, target: Target) -> Iterator[Schedule]:
    """The plainest first, and of two that cost the same the likelier."""
    for panel, packing in _panels(problem, target):
        prefetches = list(_prefetches(problem, target, panel))
        for layout in _layouts(problem, target, panel):
            if layout is Layout.ROWS:
                ways = [(0, False), *(prefetches if panel > 1 else ())]
                for (ahead, far), stream in product(ways, _streaming(problem, target, panel)):
                    yield Schedule(layout, panel, packing, ahead, stream, far)
            elif layout is Layout.SORTED:  # it meets the rows of X in no order that hardware sees
                for ahead, far in prefetches:
                    yield Schedule(layout, panel, packing, ahead, False, far)
            else:
                yield Schedule(layout, panel, packing, 0, False)


def _prefetches(problem: Problem, target: Target, panel: int) -> Iterator[tuple[int, bool]]:
    """Entries ahead, and whether into the second cache: that is for a panel that memory holds."""
    line = target.topology.line_bytes
    fetched = -(-panel * problem.itemsize // line) * line
    # Longer lines come with longer waits for them.
    yield max(MIN_PREFETCH, PREFETCH_BYTES * isqrt(line // 64 or 1) // fetched), False
    if problem.cols * panel * problem.itemsize > target.topology.caches[-1].size_bytes // 8:
        yield min(max(MIN_PREFETCH, FAR_PREFETCH_BYTES // fetched), MAX_PREFETCH), True


def _streaming(problem: Problem, target: Target, panel: int) -> tuple[bool, ...]:
    """It spares the cache a Y that would evict X, and needs whole lines, so whole rows."""
    result_bytes = problem.rows * problem.n * problem.itemsize
    if panel < problem.n or result_bytes <= target.topology.caches[-1].size_bytes // 4:
        return (False,)
    return (True, False) if prices_of(target.topology).streaming_pays else (False, True)


def _panels(problem: Problem, target: Target) -> Iterator[tuple[int, Packing]]:
    """All of X where it lies; or copied, whole or in panels of whole cache lines."""
    n, topology = problem.n, target.topology
    if not problem.strided:
        yield n, Packing.DIRECT
    line = max(topology.line_bytes, target.vector_bytes) // problem.itemsize
    narrower = [line << doubling for doubling in range(4) if line << doubling < n]
    for panel in [n, *narrower]:
        size = problem.cols * panel * problem.itemsize
        needed = problem.strided and panel <= line
        # Without a look at the matrix, a copy is known to pay only if it fits a core's own cache.
        worthwhile = problem.reuse is not None or problem.strided
        if needed or (worthwhile and size <= topology.caches[-1].size_bytes):
            yield panel, Packing.SHARED
        if size <= 2 * topology.caches[-2].size_bytes:
            yield panel, Packing.PRIVATE


def _layouts(problem: Problem, target: Target, panel: int) -> Iterator[Layout]:
    """Slices suit a panel of two vectors or 64 bytes: beyond, a row alone keeps a core busy."""
    if problem.reuse is not None:
        # SVE gathers a number at a time, so whole rows of X are better loaded as they lie.
        widest = 2 if target.isa == "sve" else WIDEST_GATHER
        if problem.n <= min(widest, max(1, target.vector_bytes // problem.itemsize // 2)):
            yield Layout.GATHERS
            return
        if panel * problem.itemsize <= max(64, 2 * target.vector_bytes):
            yield Layout.SLICES
    yield Layout.ROWS
    if problem.sorted_reuse is not None:
        yield Layout.SORTED
