"""Lists the candidate schedules for a product, and chooses one. It runs nothing and plans for all
of the machine's cores, so it can be tested for any machine, and no thread count changes a bit."""

from collections.abc import Iterator

from ..analysis.problem import Problem
from ..analysis.profile import Profile
from ..core._core import MAX_SPARE_BYTES, CsrStorage, Packing, Schedule
from ..formats import CSR, FORMATS
from ..hardware.machine import Machine
from .costs import seconds_of

TRIVIAL = 20_000  # multiplications that take less time than comparing the candidates
NUMPY_ALIGNMENT = 16  # bytes; rows of X that divide it never cross a cache line
MARGIN = 1.01  # the model cannot tell times this close apart, so the plainer schedule wins
SHARING_MARGIN = 1.15  # see _risk


def for_machine(A: CsrStorage, machine: Machine) -> CsrStorage:
    """Tells the formats, which analyse and convert A, among how many CPUs and domains to cut it."""
    A.cpus, A.domains = machine.topology.all_cpus, len(machine.topology.numa)
    return A


def analyse(A: CsrStorage, for_formats: bool = True) -> Problem:
    """Returns what the planner and the time model need to know about a matrix, at any width."""
    profile = Profile.of(A.indptr, A.indices, A.cols, A.longest_row())
    formats = FORMATS if for_formats and A.indices.itemsize == 4 else ()
    analyses = {name: found for format in formats for name, found in format.analyse(A).items()}
    return Problem(A.rows, A.cols, A.nnz, 1, A.values.dtype, False, profile, analyses)


def choose(problem: Problem, machine: Machine) -> Schedule:
    if (problem.nnz + problem.rows) * problem.n < TRIVIAL:
        return next(candidates(problem, machine))
    schedules = list(candidates(problem, machine))
    seconds = seconds_of(schedules, problem, machine, machine.topology.cores)
    seconds = [t * _risk(s, problem, machine) for s, t in zip(schedules, seconds, strict=True)]
    enough = MARGIN * min(seconds)
    return next(s for s, time in zip(schedules, seconds, strict=True) if time <= enough)


def candidates(problem: Problem, machine: Machine, needless: bool = False) -> Iterator[Schedule]:
    """Yields the schedules, the plainest first. Only CSR takes a matrix that was not analysed, or
    one with 64-bit indices. `needless` adds copies of an X that is aligned anyway, which pickles of
    earlier releases may name."""
    convertible = problem.profile and max(problem.rows, problem.cols, problem.nnz) < 2**31
    for panel, packing in _panels(problem, machine, needless):
        formats = FORMATS if convertible else [CSR]
        applicable = [format for format in formats if format.applies(problem, machine, panel)]
        superseded = {other for format in applicable for other in format.supersedes}
        for format in applicable:
            if type(format) not in superseded:
                yield from format.schedules(Schedule(format, panel, packing), problem, machine)


def _risk(schedule: Schedule, problem: Problem, machine: Machine) -> float:
    """A small shared panel passes from core to core, which takes several times as long whenever
    they lie on different dies. So it has to promise more than the others."""
    small = problem.cols * schedule.panel * problem.itemsize <= machine.topology.llc.size_bytes / 8
    shared = schedule.packing in (Packing.SHARED, Packing.REPLICATED)
    return SHARING_MARGIN if small and shared else 1


def _panels(problem: Problem, machine: Machine, needless: bool) -> Iterator[tuple[int, Packing]]:
    """Yields (panel width, packing): X in place, or copied whole or in panels of whole lines."""
    n, topology = problem.n, machine.topology
    if not problem.strided:
        yield n, Packing.DIRECT
    line = max(topology.line_bytes, machine.vector_bytes) // problem.itemsize
    narrower = [line << doubling for doubling in range(4) if line << doubling < n]
    # Without an analysis, a copy is known to pay only if it fits a core's private cache.
    worthwhile = problem.profile is not None or problem.strided
    aligned = not (problem.strided or needless) and NUMPY_ALIGNMENT % problem.row_bytes == 0
    for panel in [n, *narrower]:
        size = problem.cols * panel * problem.itemsize
        needed = problem.strided and panel <= line
        if needed or (worthwhile and not aligned and size <= topology.llc.size_bytes):
            yield panel, Packing.SHARED
        if not aligned and size <= 2 * topology.core_bytes:
            yield panel, Packing.PRIVATE
        if worthwhile and len(topology.numa) > 1 and size <= MAX_SPARE_BYTES:
            yield panel, Packing.REPLICATED
