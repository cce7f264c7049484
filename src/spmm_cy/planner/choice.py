"""Lists the candidate schedules for a product, and chooses one. It runs nothing and plans for all
of the machine's cores, so it can be tested for any machine, and no thread count changes a bit."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ..analysis.problem import Problem
from ..analysis.profile import Profile
from ..core._core import MAX_SPARE_BYTES, CsrStorage, Packing, Schedule
from ..formats import CSR, FORMATS, Format
from ..hardware.machine import Machine
from .costs import seconds_of

TRIVIAL = 20_000  # multiplications that take less time than comparing the candidates
NUMPY_ALIGNMENT = 16  # bytes; rows of X that divide it never cross a cache line
MARGIN = 1.01  # the model cannot tell times this close apart, so the plainer schedule wins
RISK_MARGIN = 1.15  # see _risk
HORIZON = 32  # products, within which a costly conversion has to pay


def for_machine(A: CsrStorage, machine: Machine) -> CsrStorage:
    """Tells the formats, which analyse and convert A, among how many CPUs and domains to cut it."""
    A.cpus, A.domains = machine.topology.all_cpus, len(machine.topology.numa)
    return A


def analyse(A: CsrStorage, for_formats: bool = True) -> Problem:
    """Returns what the planner and the time model need to know about a matrix, at any width."""
    profile = Profile.of(A.indptr, A.indices, A.cols, A.longest_row())
    dtype, is_complex = A.values.real.dtype, A.values.dtype.kind == "c"
    problem = Problem(A.rows, A.cols, A.nnz, 1, dtype, False, profile, needs_csr_kernel=is_complex)
    formats = _formats_for(problem) if for_formats and A.indices.itemsize == 4 else []
    analyses = {name: found for format in formats for name, found in format.analyse(A).items()}
    return replace(problem, analyses=analyses)


def analysed_for_width(problem: Problem, machine: Machine, A: Callable[[], CsrStorage]) -> Problem:
    """Adds what only some widths need to know. That changes no choice at any other width."""
    for format in _formats_for(problem):
        if found := format.analyse_further(A, problem, machine):
            problem = replace(problem, analyses={**problem.analyses, **found})
    return problem


def choose(problem: Problem, machine: Machine) -> Schedule:
    if (problem.nnz + problem.rows) * problem.n < TRIVIAL:
        return next(candidates(problem, machine))
    return _cheapest(list(candidates(problem, machine)), problem, machine)


def choose_within(name: str, problem: Problem, machine: Machine) -> Schedule | None:
    """Returns the best schedule of the format with that name, or None if it does not apply."""
    formats = [format for format in _formats_for(problem) if format.name == name]
    schedules = list(_schedules(formats, problem, machine))
    return _cheapest(schedules, problem, machine) if schedules else None


def _cheapest(schedules: list[Schedule], problem: Problem, machine: Machine) -> Schedule:
    seconds = seconds_of(schedules, problem, machine, machine.topology.cores)
    seconds = [
        time * _risk(schedule, problem, machine) + schedule.format.extra_setup(problem) / HORIZON
        for schedule, time in zip(schedules, seconds, strict=True)
    ]
    enough = MARGIN * min(seconds)
    return next(s for s, time in zip(schedules, seconds, strict=True) if time <= enough)


def candidates(problem: Problem, machine: Machine, needless: bool = False) -> Iterator[Schedule]:
    """Yields the schedules, the plainest first. Only CSR takes a matrix that was not analysed, or
    one with 64-bit indices. `needless` adds copies of an X that is aligned anyway, which pickles of
    earlier releases may name."""
    return _schedules(_formats_for(problem), problem, machine, needless)


def _formats_for(problem: Problem) -> list[Format]:
    formats = FORMATS if _is_convertible(problem) else [CSR]
    formats = [f for f in formats if f.runs_csr_kernel or not problem.needs_csr_kernel]
    return [format for format in formats if format.takes_halves or not problem.half]


def _schedules(
    formats: list[Format], problem: Problem, machine: Machine, needless: bool = False
) -> Iterator[Schedule]:
    for panel, packing in _panels(problem, machine, needless):
        applicable = [format for format in formats if format.applies(problem, machine, panel)]
        superseded = {other for format in applicable for other in format.supersedes}
        for format in applicable:
            if type(format) not in superseded:
                yield from format.schedules(Schedule(format, panel, packing), problem, machine)


def _is_convertible(problem: Problem) -> bool:
    return problem.profile is not None and max(problem.rows, problem.cols, problem.nnz) < 2**31


def _risk(schedule: Schedule, problem: Problem, machine: Machine) -> float:
    """Two kinds of schedule have to promise more than the others. A small shared panel passes from
    core to core, which takes several times as long whenever they lie on different dies. And
    prefetches into L2 are pure cost for as long as all the operands stay in the LLC."""
    llc = machine.topology.llc.size_bytes
    small = problem.cols * schedule.panel * problem.x_itemsize <= llc / 8
    shared = schedule.packing in (Packing.SHARED, Packing.REPLICATED)
    size = (problem.rows + problem.cols) * problem.row_bytes + problem.nnz * (problem.itemsize + 4)
    risky = (small and shared) or (schedule.prefetch_l2 and size <= llc / 2)
    margin: float = schedule.format.margin(problem)
    return margin * (RISK_MARGIN if risky else 1)


def _panels(problem: Problem, machine: Machine, needless: bool) -> Iterator[tuple[int, Packing]]:
    """Yields (panel width, packing): X in place, or copied whole or in panels of whole lines."""
    n, topology = problem.n, machine.topology
    if not problem.strided:
        yield n, Packing.DIRECT
    line = max(topology.line_bytes, machine.vector_bytes) // problem.x_itemsize
    narrower = [line << doubling for doubling in range(4) if line << doubling < n]
    # Without an analysis, a copy is known to pay only if it fits a core's private cache.
    worthwhile = problem.profile is not None or problem.strided
    aligned = not (problem.strided or needless) and NUMPY_ALIGNMENT % problem.row_bytes == 0
    for panel in [n, *narrower]:
        size = problem.cols * panel * problem.x_itemsize
        needed = problem.strided and panel <= line
        if needed or (worthwhile and not aligned and size <= topology.llc.size_bytes):
            yield panel, Packing.SHARED
        if not aligned and size <= 2 * topology.core_bytes:
            yield panel, Packing.PRIVATE
        if worthwhile and len(topology.numa) > 1 and size <= MAX_SPARE_BYTES:
            yield panel, Packing.REPLICATED
