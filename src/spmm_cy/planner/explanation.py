"""A schedule, and the reasons for it, in words."""

from ..analysis.problem import Problem
from ..core._core import Packing, Schedule
from ..formats.costs import sources_of_x
from ..hardware.machine import Machine


def explain(schedule: Schedule, problem: Problem, machine: Machine) -> str:
    lines = [
        f"n = {problem.n}{', X strided' if problem.strided else ''}, on {machine.isa}",
        f"format: {schedule.format.name} ({schedule.format.summary})",
        f"X: {_packing(schedule, problem)}",
    ]
    if schedule.format.reuse(problem):
        l2, llc, memory = sources_of_x(schedule, problem, machine.topology)
        lines.append(
            f"rows of X are expected from: L1 {max(0, 1 - l2 - llc - memory):.0%}, "
            f"private L2 {l2:.0%}, LLC {llc:.0%}, memory {memory:.0%}"
        )
    if schedule.prefetch:
        into = "L2, as memory has to serve many lines at once" if schedule.prefetch_l2 else "L1"
        lines.append(
            f"prefetch: {schedule.prefetch} entries ahead, across the ends of rows, into {into}"
        )
    if schedule.stream:
        lines.append("Y: non-temporal stores where its rows are aligned, so as not to evict X")
    return "\n  ".join(lines)


def _packing(schedule: Schedule, problem: Problem) -> str:
    uses = f"each row is used {problem.nnz / max(problem.cols, 1):.3g} times"
    if schedule.packing is Packing.DIRECT:
        return f"read in place; {uses}, and a copy would not pay"
    who = "each thread for itself" if schedule.packing is Packing.PRIVATE else "all threads"
    size = problem.cols * schedule.panel * problem.itemsize / 1024
    what = "whole" if schedule.panel == problem.n else f"{schedule.panel} columns at a time"
    if problem.strided:
        why = "to make its rows contiguous"
    else:
        gain = "align its rows" if schedule.panel == problem.n else "fit a smaller cache"
        why = f"to {gain}; {uses}"
    return f"copied {what} ({size:,.0f} KiB) by {who}, {why}"
