"""The speed-up of `tuned` over the other libraries, and its share of the hardware's limit."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from spmm_study.models.ceilings import Ceilings
from spmm_study.models.traffic import matrix_bytes
from spmm_study.report.intervals import Estimate, geometric_mean, speedup
from spmm_study.report.points import fastest, whole_numbers
from spmm_study.report.results import Record, Results

PEERS = ["mkl", "aocl", "scipy", "graphblas"]
# The values of the column `outcome`, and what each says of `tuned`.
OUTCOMES = {"won": "significantly faster", "lost": "significantly slower", "undecided": "undecided"}
# The column `loses` needs a clear margin: the whole interval must lie under this speed-up.
LOSS = 0.95

ALL_BUT_SIZE = ["platform", "experiment", "matrix", "seed", "dtype", "placement", "binding"]
CASE = [*ALL_BUT_SIZE, "n", "threads"]
PER_LIBRARY = ["seconds", "setup_seconds", "payoff_products", "busy_cores"]
PLANNED = ["ratio", "ratio_low", "ratio_high", "loses", "outcome"]
ONESHOT = ["oneshot_ratio", "oneshot_low", "oneshot_high", "oneshot_loses", "oneshot_outcome"]
COLUMNS = [
    *[*CASE, "best_peer", "best_variant", "best_seconds", *PLANNED[:-1]],
    *["oneshot_seconds", *ONESHOT[:-1]],
    *[f"{kernel}_{column}" for kernel in ["tuned", *PEERS] for column in PER_LIBRARY],
    *["plan_cost_products", "plan_bytes_ratio", "limit_seconds", "limited_by", "limit_share"],
    *["outcome", "oneshot_outcome", "payoff_over_oneshot"],
]


def peers_table(results: Results) -> pd.DataFrame:
    """A row for each `tuned` point of the experiments that compare it with peers."""
    points = results.points
    compared = points.experiment[points.kernel.isin(PEERS)].unique()
    points = points[points.experiment.isin(compared) | points.experiment.str.startswith("peers")]
    best = fastest(points, [*CASE, "kernel"])
    rows = []
    for _, group in best.groupby(ALL_BUT_SIZE, dropna=False, sort=False):
        timed = list(group.itertuples())
        rows += [_case(point, timed, results) for point in timed if point.kernel == "tuned"]
    return whole_numbers(pd.DataFrame(rows, columns=COLUMNS).drop(columns="scipy_payoff_products"))


def _case(tuned: Any, timed: list[Any], results: Results) -> Record:
    # SciPy is single-threaded, so it is a peer at every thread count.
    case = {
        point.kernel: point
        for point in timed
        if point.n == tuned.n and (point.threads == tuned.threads or point.kernel == "scipy")
    }
    scipy, oneshot = case.get("scipy"), case.get("tuned_oneshot")
    row: Record = {key: getattr(tuned, key) for key in CASE}

    if peers := [case[name] for name in PEERS if name in case]:
        best = min(peers, key=lambda point: point.seconds)
        row.update(best_peer=best.kernel, best_variant=best.knobs.get("variant"))
        # Any peer that was disturbed may have been the fastest.
        disturbed = any(point.disturbed for point in (tuned, *peers))
        row |= _comparison(PLANNED, speedup(best, tuned), disturbed)
        row["best_seconds"] = best.seconds
    if oneshot and scipy:
        disturbed = scipy.disturbed or oneshot.disturbed
        row |= _comparison(ONESHOT, speedup(scipy, oneshot), disturbed)
    row["oneshot_seconds"] = oneshot.seconds if oneshot else math.nan
    row["payoff_over_oneshot"] = _payoff(tuned, oneshot)

    for kernel, point in case.items():
        values = point.seconds, point.setup_seconds, _payoff(point, scipy), point.busy_cores
        row |= {f"{kernel}_{name}": value for name, value in zip(PER_LIBRARY, values, strict=True)}

    spmv = [point.seconds for point in timed if point.kernel == "scipy" and point.n == 1]
    if spmv and pd.notna(tuned.setup_seconds):
        row["plan_cost_products"] = tuned.setup_seconds / min(spmv)
    if pd.notna(tuned.plan_bytes):
        row["plan_bytes_ratio"] = tuned.plan_bytes / matrix_bytes(tuned.problem)
    if machine := results.machines.get(tuned.platform):
        bounds = Ceilings.of(machine, tuned.threads).min_seconds(tuned.problem)
        resource, limit = max(bounds.items(), key=lambda item: item[1])
        row.update(limit_seconds=limit, limited_by=resource, limit_share=limit / tuned.seconds)
    return row


def _comparison(columns: list[str], ratio: Estimate, disturbed: bool) -> Record:
    """Without an interval the outcome is undecided, and `loses` goes by the ratio itself."""
    loses = (ratio.value if math.isnan(ratio.high) else ratio.high) < LOSS
    outcome = "undecided"
    if not disturbed and (ratio.low > 1 or ratio.high < 1):
        outcome = "won" if ratio.low > 1 else "lost"
    return dict(zip(columns, (*ratio, loses, outcome), strict=True))


def _payoff(point: Any, other: Any) -> float:
    """Returns how many products repay the set-up, compared with another that needs none."""
    if other is None or pd.isna(point.setup_seconds):
        return math.nan
    saved = other.seconds - point.seconds
    return math.ceil(point.setup_seconds / saved) if saved > 0 else math.inf


def outcome_counts(cases: pd.DataFrame) -> list[str]:
    return [f"{cases.outcome.eq(key).sum()} {words}" for key, words in OUTCOMES.items()]


def summary_table(results: Results) -> pd.DataFrame:
    groups = ["platform", "experiment", "dtype", "threads"]
    rows = [
        (*group, *row)
        for group, cases in peers_table(results).groupby(groups, sort=False)
        for row in _summary(cases.assign(**_across_widths(cases)))
    ]
    table = pd.DataFrame(rows, columns=[*groups, "measure", "n", "value", "cells"])
    return table[table.cells > 0].astype({"n": "Int64"})


def _summary(cases: pd.DataFrame) -> Iterator[tuple[str, int | None, float, int]]:
    for column in ["ratio", "oneshot_ratio", "limit_share", "over_next_power"]:
        for n, values in [(None, cases[column]), *cases.groupby("n")[column]]:
            yield f"{column}_geomean", n, geometric_mean(values), values.count()
    for peer in PEERS:
        ratios = cases[f"{peer}_seconds"] / cases.tuned_seconds
        yield f"over_{peer}_geomean", None, geometric_mean(ratios), ratios.count()
    for prefix in ["", "oneshot_"]:
        ratios, outcomes = cases[f"{prefix}ratio"], cases[f"{prefix}outcome"]
        yield f"{prefix}ratio_min", None, ratios.min(), ratios.count()
        yield f"{prefix}losing_cells", None, cases[f"{prefix}loses"].eq(True).sum(), ratios.count()
        for outcome in OUTCOMES:
            yield f"{prefix}{outcome}_cells", None, outcomes.eq(outcome).sum(), ratios.count()
    for column in ["over_single_columns", "plan_cost_products", "plan_bytes_ratio"]:
        yield f"{column}_max", None, cases[column].max(), cases[column].count()
    payoffs = cases.payoff_over_oneshot.dropna()
    yield "payoff_over_oneshot_median", None, payoffs.median(), len(payoffs)


def _across_widths(cases: pd.DataFrame) -> dict[str, pd.Series]:
    """Divides each case's time by that of the next power of two, and by that of n SpMVs."""
    group = cases.groupby(ALL_BUT_SIZE, dropna=False).ngroup()
    seconds = cases.tuned_seconds.set_axis([group, cases.n])

    def relative_to(n: pd.Series) -> pd.Series:
        other = seconds.reindex(pd.MultiIndex.from_arrays([group, n])).to_numpy()
        return (cases.tuned_seconds / other).where(n != cases.n)

    return {
        "over_next_power": relative_to(cases.n.map(lambda n: 1 << (n - 1).bit_length())),
        "over_single_columns": relative_to(cases.n.clip(upper=1)) / cases.n,
    }
