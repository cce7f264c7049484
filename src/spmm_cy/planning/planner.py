"""The candidates for a product, and the choice among them."""

from collections.abc import Iterator

from .schedule import Layout, Packing, Problem, Schedule, Target


def candidates(problem: Problem, target: Target) -> Iterator[Schedule]:
    yield choose(problem, target)


def choose(problem: Problem, target: Target) -> Schedule:
    n = problem.n
    narrow = problem.reuse is not None and n * problem.itemsize <= 64
    layout = Layout.ROWS if not narrow else Layout.GATHERS if n == 1 else Layout.SLICES
    return Schedule(layout, min(n, 16) if problem.strided else n, Packing.DIRECT, 0, False)
