"""Collapses, observed and predicted, in the experiments whose names begin with `collapse`."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import pandas as pd
from scipy.special import ndtri

from spmm_cy.perfmodel.risk import collapse_risk
from spmm_study.report.points import BURSTINESS
from spmm_study.report.predictions import STRATUM, predicted_points
from spmm_study.report.results import Results

AXES = {"threads": "threads", "width": "n"}
WAY = ["platform", "experiment", "kernel", "settings", "build", "dtype", "placement", "binding"]
STEP = [*WAY, "family", "matrix", "axis", "n", "threads", "step_from", "step_to"]
AFTER = [*BURSTINESS, "imbalance", "finish_spread"]  # at the step's far end
RISKS = ["risk_observed", "risk_low", "risk_high", "risk_predicted", "noise_floor", "above_noise"]


def draws(results: Results) -> pd.DataFrame:
    """A row for each step on each seed. Its `risk` is empty where the model has no forecast."""
    points = _points(results)
    points = points[points.matrix == points.original]
    predicted = predicted_points(results)
    foreseen = {each.point: each for each in predicted[predicted.model == STRATUM].itertuples()}

    def draw(axis: str, before: Any, after: Any) -> dict[str, Any]:
        ends = [foreseen[end.Index] for end in (before, after) if end.Index in foreseen]
        risk = math.nan
        if len(ends) == 2:
            risk = collapse_risk(ends[0], ends[1], results.collapse_threshold)
        return dict(after._asdict()) | {
            "axis": axis,
            AXES[axis]: None,
            "step_from": getattr(before, AXES[axis]),
            "step_to": getattr(after, AXES[axis]),
            "change": after.gflops / before.gflops - 1,
            "risk": risk,
        }

    rows = [draw(axis, *step) for axis, moving in AXES.items() for step in _steps(points, moving)]
    table = pd.DataFrame(rows, columns=[*STEP, "seed", "change", "risk", *AFTER])
    table = table.astype({"n": "Int64", "threads": "Int64", "change": float, "risk": float})
    return table.assign(collapsed=table.change < -results.collapse_threshold)


def false_alarms(results: Results) -> pd.DataFrame:
    """Same against same: steps, both ways, between two copies of one matrix under two names."""
    same = _points(results).groupby([*WAY, "original", "seed", "n", "threads"], dropna=False)
    rows = [
        (platform, experiment, after / before < 1 - results.collapse_threshold)
        for (platform, experiment, *_), copies in same.gflops
        for before, after in itertools.permutations(copies, 2)
    ]
    return pd.DataFrame(rows, columns=["platform", "experiment", "collapsed"])


def collapse_table(results: Results) -> pd.DataFrame:
    """A row for each step, over its seeds."""
    steps = draws(results).groupby(STEP, dropna=False, sort=False)
    table = steps.agg(
        draws=("collapsed", "size"),
        collapses=("collapsed", "sum"),
        risk_observed=("collapsed", "mean"),
        risk_predicted=("risk", "mean"),
        **{name: (name, "median") for name in ["change", *AFTER]},
    ).reset_index()
    intervals = list(map(wilson, table.collapses, table.draws))
    floors = false_alarms(results).groupby(["platform", "experiment"]).collapsed.mean().to_dict()
    table = table.assign(
        risk_low=[low for low, _ in intervals],
        risk_high=[high for _, high in intervals],
        noise_floor=[floors.get(job, math.nan) for job in table[WAY[:2]].itertuples(index=False)],
        threshold=results.collapse_threshold,
    )
    above = (table.risk_low > table.noise_floor).astype("boolean")
    table["above_noise"] = above.mask(table.noise_floor.isna())
    return table[[*STEP, "threshold", "draws", "collapses", *RISKS, "change", *AFTER]]


def wilson(events: int, trials: int) -> tuple[float, float]:
    """The 95% score interval of a share, which stays honest at none and at all."""
    z = ndtri(0.975)
    reach = z * math.sqrt(events * (trials - events) / trials + z * z / 4)
    low, high = ((events + z * z / 2 + side * reach) / (trials + z * z) for side in (-1, 1))
    return (low if events else 0.0), (high if events < trials else 1.0)


def _points(results: Results) -> pd.DataFrame:
    """With the `original` of each matrix: the first of the names that its content has."""
    points = results.points
    points = points[points.experiment.astype(str).str.startswith("collapse")]
    contents = [results.matrix_of(point)["content_hash"] for point in points.itertuples()]
    named = points.assign(content=contents).sort_values("matrix")
    original = named.groupby(["platform", "experiment", "content"]).matrix.transform("first")
    return points.assign(original=original)


def _steps(points: pd.DataFrame, moving: str) -> Iterator[tuple[Any, Any]]:
    """Neighbours in the column `moving` that agree in all else."""
    fixed = [*WAY, "matrix", "seed", *(name for name in AXES.values() if name != moving)]
    lines = points.assign(line=points.groupby(fixed, dropna=False).ngroup())
    neighbours = itertools.pairwise(lines.sort_values(["line", moving]).itertuples())
    return ((before, after) for before, after in neighbours if before.line == after.line)
