"""Lists the candidate schedules for a product, and chooses one. It runs nothing and ignores the
thread count, so it can be tested for any machine, and results do not depend on the threads."""

from collections.abc import Iterator

from ..analysis.problem import Problem
from ..analysis.reuse import PLAN_SAMPLES, Reuse
from ..core._core import CsrStorage, Packing, Schedule
from ..formats import CSR, FORMATS
from ..hardware.machine import Machine

TRIVIAL = 20_000  # multiplications that take less time than comparing the candidates


def analyse(A: CsrStorage) -> Problem:
    """Returns what the planner needs to know about a matrix, at any width."""
    size = A.rows, A.cols, A.nnz, 1, A.values.dtype
    if A.indices.itemsize > 4:  # only CSR holds such indices, so it runs as a one-shot product does
        return Problem(*size)
    analyses = {name: found for format in FORMATS for name, found in format.analyse(A).items()}
    return Problem(*size, False, Reuse.of(A.indices, A.cols, samples=PLAN_SAMPLES), analyses)


def choose(problem: Problem, machine: Machine) -> Schedule:
    schedules = candidates(problem, machine)
    if (problem.nnz + problem.rows) * problem.n < TRIVIAL:
        return next(schedules)
    return min(schedules, key=lambda schedule: schedule.format.cost(schedule, problem, machine))


def candidates(problem: Problem, machine: Machine) -> Iterator[Schedule]:
    """Yields the schedules, the plainest first. A matrix that was not analysed stays in CSR."""
    formats = [CSR] if problem.reuse is None else FORMATS
    for panel, packing in _panels(problem, machine):
        applicable = [format for format in formats if format.applies(problem, machine, panel)]
        superseded = {other for format in applicable for other in format.supersedes}
        for format in applicable:
            if type(format) not in superseded:
                yield from format.schedules(Schedule(format, panel, packing), problem, machine)


def _panels(problem: Problem, machine: Machine) -> Iterator[tuple[int, Packing]]:
    """Yields (panel width, packing): X in place, or copied whole or in panels of whole lines."""
    n, topology = problem.n, machine.topology
    if not problem.strided:
        yield n, Packing.DIRECT
    line = max(topology.line_bytes, machine.vector_bytes) // problem.itemsize
    narrower = [line << doubling for doubling in range(4) if line << doubling < n]
    for panel in [n, *narrower]:
        size = problem.cols * panel * problem.itemsize
        needed = problem.strided and panel <= line
        # Without an analysis, a copy is known to pay only if it fits a core's private cache.
        worthwhile = problem.reuse is not None or problem.strided
        if needed or (worthwhile and size <= topology.llc.size_bytes):
            yield panel, Packing.SHARED
        if size <= 2 * topology.core_bytes:
            yield panel, Packing.PRIVATE
