"""How well the planner chose: its plan beside the one that timing finds, and the papers' best."""

import pandas as pd

from spmm_cy.kernels.registry import PUBLISHED
from spmm_study.report.intervals import speedup
from spmm_study.report.peers import CASE
from spmm_study.report.points import fastest, whole_numbers
from spmm_study.report.results import Results

COLUMNS = [
    *[*CASE, "tuned_seconds", "tuned_schedule", "autotuned_seconds", "autotuned_schedule"],
    *["slowdown", "slowdown_low", "slowdown_high", "paper_kernel", "paper_settings"],
    *["paper_seconds", "over_papers"],
]


def planner_table(results: Results) -> pd.DataFrame:
    """A row for each case in which both `tuned` and `autotuned` were timed."""
    points, rows = results.points, []
    points = points[points.experiment.isin(points.experiment[points.kernel == "autotuned"])]
    for case, own in fastest(points, [*CASE, "kernel"]).groupby(CASE, dropna=False, sort=False):
        timed = {point.kernel: point for point in own.itertuples()}
        if not {"tuned", "autotuned"} <= timed.keys():
            continue
        plan, best = timed["tuned"], timed["autotuned"]
        row = [*case, plan.seconds, plan.schedule, best.seconds, best.schedule]
        row += speedup(plan, best)
        if papers := [timed[name] for name in PUBLISHED if name in timed]:
            paper = min(papers, key=lambda point: point.seconds)
            row += paper.kernel, paper.settings, paper.seconds, paper.seconds / plan.seconds
        rows.append(dict(zip(COLUMNS, row, strict=False)))
    return whole_numbers(pd.DataFrame(rows, columns=COLUMNS))
