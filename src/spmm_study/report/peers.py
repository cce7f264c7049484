"""`tuned` against the other libraries and against the hardware, cell by cell."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from spmm_study.models.ceilings import Ceilings
from spmm_study.models.traffic import matrix_bytes
from spmm_study.report.points import fastest, whole_numbers
from spmm_study.report.ratios import Ratio, geometric_mean, speedup
from spmm_study.report.results import Record, Results

RIVALS = ["mkl", "aocl", "scipy", "graphblas"]
OUTCOMES = ["won", "lost", "undecided"]

# The column `loses` asks for a clear margin: the whole interval lies under this ratio.
LOSS = 0.95

PROBLEM = ["platform", "experiment", "matrix", "seed", "dtype", "placement", "binding"]
CELL = [*PROBLEM, "n", "threads"]
CONTENDER = ["seconds", "setup_seconds", "payoff_products", "busy_cores"]
COLUMNS = [
    *CELL,
    *["best_peer", "best_variant", "best_seconds", "ratio", "ratio_low", "ratio_high", "loses"],
    *["oneshot_seconds", "oneshot_ratio", "oneshot_low", "oneshot_high", "oneshot_loses"],
    *[f"{kernel}_{column}" for kernel in ["tuned", *RIVALS] for column in CONTENDER],
    *["plan_cost_products", "plan_bytes_ratio", "limit_seconds", "limited_by", "limit_share"],
    *["outcome", "oneshot_outcome"],
]


def peers_table(results: Results) -> pd.DataFrame:
    """A row for each `tuned` point of the experiments that compare it with peers."""
    points = results.points
    compared = points.experiment[points.kernel.isin(RIVALS)].unique()
    points = points[points.experiment.isin(compared) | points.experiment.str.startswith("peers")]
    rows = []
    for _, problem in fastest(points, [*CELL, "kernel"]).groupby(PROBLEM, dropna=False, sort=False):
        timed = list(problem.itertuples())
        rows += [_cell(point, timed, results) for point in timed if point.kernel == "tuned"]
    return whole_numbers(pd.DataFrame(rows, columns=COLUMNS).drop(columns="scipy_payoff_products"))


def _cell(tuned: Any, timed: list[Any], results: Results) -> Record:
    # SciPy has one thread whatever the team, so it stands in every cell of its width.
    cell = {
        point.kernel: point
        for point in timed
        if point.n == tuned.n and (point.threads == tuned.threads or point.kernel == "scipy")
    }
    scipy, oneshot = cell.get("scipy"), cell.get("tuned_oneshot")
    row: Record = {key: getattr(tuned, key) for key in CELL}

    if rivals := [cell[name] for name in RIVALS if name in cell]:
        best = min(rivals, key=lambda point: point.seconds)
        row |= {"best_peer": best.kernel, "best_variant": best.knobs.get("variant")}
        row |= {"best_seconds": best.seconds}
        # Any rival that was disturbed may have been the fastest.
        disturbed = any(point.disturbed for point in (tuned, *rivals))
        names = "ratio ratio_low ratio_high loses outcome"
        row |= _judged(speedup(best.samples, tuned.samples), disturbed, names)
    if oneshot:
        row["oneshot_seconds"] = oneshot.seconds
    if oneshot and scipy:
        names = "oneshot_ratio oneshot_low oneshot_high oneshot_loses oneshot_outcome"
        disturbed = scipy.disturbed or oneshot.disturbed
        row |= _judged(speedup(scipy.samples, oneshot.samples), disturbed, names)

    for kernel in cell.keys() & {"tuned", *RIVALS}:
        point = cell[kernel]
        figures = point.seconds, point.setup_seconds, _payoff(point, scipy), point.busy_cores
        row |= {f"{kernel}_{name}": value for name, value in zip(CONTENDER, figures, strict=True)}

    vector = [point.seconds for point in timed if point.kernel == "scipy" and point.n == 1]
    if vector and pd.notna(tuned.setup_seconds):
        row["plan_cost_products"] = tuned.setup_seconds / min(vector)
    if pd.notna(tuned.plan_bytes):
        row["plan_bytes_ratio"] = tuned.plan_bytes / matrix_bytes(tuned.problem)
    if machine := results.machines.get(tuned.platform):
        needs = Ceilings.of(machine, tuned.threads).min_seconds(tuned.problem)
        resource, limit = max(needs.items(), key=lambda item: item[1])
        row |= {"limit_seconds": limit, "limited_by": resource}
        row |= {"limit_share": limit / tuned.seconds}
    return row


def _judged(ratio: Ratio, disturbed: bool, names: str) -> Record:
    """Without an interval the outcome is undecided, but `loses` gives no benefit of the doubt."""
    loses = (ratio.value if math.isnan(ratio.high) else ratio.high) < LOSS
    outcome = "undecided"
    if not disturbed and (ratio.low > 1 or ratio.high < 1):
        outcome = "won" if ratio.low > 1 else "lost"
    return dict(zip(names.split(), (*ratio, loses, outcome), strict=True))


def _payoff(point: Any, scipy: Any) -> float:
    """After how many products the set-up has been won back from SciPy, which needs none."""
    if scipy is None or pd.isna(point.setup_seconds):
        return math.nan
    saved = scipy.seconds - point.seconds
    return math.ceil(point.setup_seconds / saved) if saved > 0 else math.inf


def summary_table(results: Results) -> pd.DataFrame:
    """The few figures that `peers_table` comes down to."""
    groups = ["platform", "experiment", "dtype", "threads"]
    rows = [
        (*group, measure, n, value, cells)
        for group, table in peers_table(results).groupby(groups, sort=False)
        for measure, n, value, cells in _figures(table)
        if cells
    ]
    table = pd.DataFrame(rows, columns=[*groups, "measure", "n", "value", "cells"])
    return table.astype({"n": "Int64"})


def _figures(cells: pd.DataFrame) -> Iterator[tuple[str, int | None, float, int]]:
    cells = cells.assign(**_across_widths(cells))
    for column in ["ratio", "oneshot_ratio", "limit_share", "over_next_power"]:
        yield f"{column}_geomean", None, geometric_mean(cells[column]), cells[column].count()
        for n, at_width in cells.groupby("n")[column]:
            yield f"{column}_geomean", n, geometric_mean(at_width), at_width.count()
    for peer in RIVALS:
        over = cells[f"{peer}_seconds"] / cells.tuned_seconds
        yield f"over_{peer}_geomean", None, geometric_mean(over), over.count()
    for prefix in ["", "oneshot_"]:
        ratios = cells[f"{prefix}ratio"]
        yield f"{prefix}ratio_min", None, ratios.min(), ratios.count()
        yield f"{prefix}losing_cells", None, cells[f"{prefix}loses"].eq(True).sum(), ratios.count()
        for outcome in OUTCOMES:
            alike = cells[f"{prefix}outcome"].eq(outcome).sum()
            yield f"{prefix}{outcome}_cells", None, alike, ratios.count()
    for column in ["over_single_columns", "plan_cost_products", "plan_bytes_ratio"]:
        yield f"{column}_max", None, cells[column].max(), cells[column].count()


def _across_widths(cells: pd.DataFrame) -> dict[str, list[float]]:
    """Each cell's time over that of the next power of two, and over that of n single columns."""
    keys = list(zip(cells.groupby(PROBLEM, dropna=False).ngroup(), cells.n, strict=True))
    seconds = dict(zip(keys, cells.tuned_seconds, strict=True))

    def over(problem: int, n: int, other: int) -> float:
        return (
            seconds[problem, n] / seconds.get((problem, other), math.nan)
            if other != n
            else math.nan
        )

    return {
        "over_next_power": [over(p, n, 1 << (n - 1).bit_length()) for p, n in keys],
        "over_single_columns": [over(p, n, 1) / n for p, n in keys],
    }
