"""A schedule, and the reasons for it, in words."""

from .costs import sources_of_x
from .schedule import Layout, Packing, Problem, Schedule, Target

LAYOUTS = {
    Layout.GATHERS: "a row of X is a fraction of a vector, so rows of like length share one",
    Layout.SLICES: "one row has too little work for a core, so several of like length run together",
    Layout.ROWS: "CSR, a row at a time, with its sums in registers",
    Layout.SORTED: "CSR, reordered so that neighbouring rows use the same rows of X",
    Layout.SWEEPS: "gathering X would miss the cache, so bands of rows read it from end to end",
}


def explain(schedule: Schedule, problem: Problem, target: Target) -> str:
    lines = [
        f"n = {problem.n}{', X strided' if problem.strided else ''}, on {target.isa}",
        f"layout: {schedule.layout} ({LAYOUTS[schedule.layout]})",
        f"X: {_packing(schedule, problem)}",
    ]
    if schedule.layout is not Layout.SWEEPS:
        near, shared, memory = sources_of_x(schedule, problem, target.topology)
        lines.append(
            f"its rows are expected from: L1 {max(0, 1 - near - shared - memory):.0%}, the core's "
            f"next cache {near:.0%}, the last cache {shared:.0%}, memory {memory:.0%}"
        )
    if schedule.prefetch:
        into = "L2, as memory has to serve many lines at once" if schedule.far else "L1"
        lines.append(
            f"prefetch: {schedule.prefetch} entries ahead, across the ends of rows, into {into}"
        )
    if schedule.stream:
        lines.append("Y: stored past the caches where its rows are aligned, as it would evict X")
    return "\n  ".join(lines)


def _packing(schedule: Schedule, problem: Problem) -> str:
    if schedule.packing is Packing.DIRECT:
        return f"read in place, since {_uses(problem)} would not repay a copy"
    who = "each thread for itself" if schedule.packing is Packing.PRIVATE else "all threads"
    size = problem.cols * schedule.panel * problem.itemsize / 1024
    what = "whole" if schedule.panel == problem.n else f"{schedule.panel} columns at a time"
    if problem.strided:
        why = "to make its rows contiguous"
    else:
        gain = "align its rows" if schedule.panel == problem.n else "fit a nearer cache"
        why = f"to {gain}, which {_uses(problem)} repay"
    return f"copied {what} ({size:,.0f} KiB) by {who}, {why}"


def _uses(problem: Problem) -> str:
    return f"{problem.nnz / max(problem.cols, 1):.3g} uses a row"
