"""A schedule, and the reasons for it, in words."""

from itertools import accumulate, pairwise

from ..analysis.problem import Problem
from ..core._core import Packing, Schedule
from ..hardware.machine import Machine
from ..perfmodel.features import GATHERS, LLC, RUNS, TERMS, features
from .costs import access_of

COPIERS = {
    Packing.PRIVATE: "each thread for itself",
    Packing.SHARED: "all threads",
    Packing.REPLICATED: "each NUMA domain for itself",
}


def explain(schedule: Schedule, problem: Problem, machine: Machine) -> str:
    lines = [
        f"n = {problem.n}{', X strided' * problem.strided}{', X in 16 bits' * problem.half}, "
        f"{'complex or not a sum, ' * problem.needs_csr_kernel}on {machine.isa}",
        f"format: {schedule.format.name} ({schedule.format.summary})",
        f"X: {_packing(schedule, problem)}",
    ]
    if problem.profile and problem.nnz:
        lines.append(f"rows of X are expected from: {_sources(schedule, problem, machine)}")
    if schedule.prefetch == 1:
        lines.append("prefetch: A's entries, into L2")
    elif schedule.prefetch:
        into = "L2, as memory has to serve many lines at once" if schedule.prefetch_l2 else "L1"
        lines.append(
            f"prefetch: {schedule.prefetch} entries ahead, across the ends of rows, into {into}"
        )
    if schedule.stream:
        lines.append("Y: non-temporal stores where its rows are aligned, so as not to evict X")
    return "\n  ".join(lines)


def in_brief(schedule: Schedule) -> str:
    words = [schedule.format.name]
    if schedule.packing is not Packing.DIRECT:
        words.append(f"{schedule.packing.name.lower()} panels of {schedule.panel}")
    if schedule.prefetch == 1:
        words.append("prefetch A")
    elif schedule.prefetch:
        words.append(f"prefetch {schedule.prefetch} into L{1 + schedule.prefetch_l2}")
    return ", ".join(words + ["non-temporal stores"] * schedule.stream)


def _sources(schedule: Schedule, problem: Problem, machine: Machine) -> str:
    topology = machine.topology
    access = access_of(schedule, problem, machine, topology.cores)
    counts = dict(zip(TERMS, features(problem, access, topology), strict=True))
    unit = max(schedule.panel * problem.x_itemsize, topology.line_bytes)
    loads = problem.nnz * access.share * -(-problem.n // schedule.panel)
    levels = {"L1": 0, "private L2": 1, "LLC": LLC}
    if not topology.private_cache:
        del levels["private L2"]
    beyond = ((counts[GATHERS[at]] + counts[RUNS[at]] / unit) / loads for at in levels.values())
    shares = (a - b for a, b in pairwise([*accumulate(beyond, min, initial=1.0), 0]))
    named = zip([*levels, "memory"], shares, strict=True)
    return ", ".join(f"{name} {share:.0%}" for name, share in named)


def _packing(schedule: Schedule, problem: Problem) -> str:
    uses = f"each row is used {problem.nnz / max(problem.cols, 1):.3g} times"
    if schedule.packing is Packing.DIRECT:
        return f"read in place; {uses}, and a copy would not pay"
    who = COPIERS[schedule.packing]
    size = problem.cols * schedule.panel * problem.x_itemsize / 1024
    what = "whole" if schedule.panel == problem.n else f"{schedule.panel} columns at a time"
    if problem.strided:
        why = "to make its rows contiguous"
    elif schedule.packing is Packing.REPLICATED:
        why = f"to read it from local memory; {uses}"
    else:
        gain = "align its rows" if schedule.panel == problem.n else "fit a smaller cache"
        why = f"to {gain}; {uses}"
    return f"copied {what} ({size:,.0f} KiB) by {who}, {why}"
