"""Collapses, observed and predicted, in the experiments whose names begin with `collapse`."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from spmm_cy.prediction.risk import collapse_risk
from spmm_study.report.columns import BURSTINESS
from spmm_study.report.intervals import wilson
from spmm_study.report.predictions import STRATUM, predicted_points
from spmm_study.report.results import Results

AXES = {"threads": "threads", "width": "n"}
JOB = ["platform", "experiment"]
SETUP = [*JOB, "kernel", "settings", "build", "dtype", "placement", "binding"]
STEP = [*SETUP, "family", "matrix", "axis", "n", "threads", "step_from", "step_to"]
AFTER = [*BURSTINESS, "imbalance", "finish_spread"]  # of the point after the step
RISKS = ["risk_observed", "risk_low", "risk_high", "risk_predicted", "noise_floor", "above_noise"]


def steps_by_seed(results: Results) -> pd.DataFrame:
    """A row for each step on each seed. Its `risk` is empty where the model has no prediction."""
    points, threshold = _points(results), results.collapse_threshold
    points = points[points.matrix == points.original]
    predicted = predicted_points(results)
    by_point = {each.point: each for each in predicted[predicted.model == STRATUM].itertuples()}

    def row(axis: str, before: Any, after: Any) -> dict[str, Any]:
        ends = [by_point[end.Index] for end in (before, after) if end.Index in by_point]
        risk = collapse_risk(ends[0], ends[1], threshold) if len(ends) == 2 else math.nan
        return dict(after._asdict()) | {
            "axis": axis,
            AXES[axis]: None,
            "step_from": getattr(before, AXES[axis]),
            "step_to": getattr(after, AXES[axis]),
            "change": after.gflops / before.gflops - 1,
            "risk": risk,
        }

    rows = [row(axis, *step) for axis, moving in AXES.items() for step in _steps(points, moving)]
    table = pd.DataFrame(rows, columns=[*STEP, "seed", "change", "risk", *AFTER])
    table = table.astype({"n": "Int64", "threads": "Int64", "change": float, "risk": float})
    return table.assign(collapsed=table.change < -threshold)


def control_steps(results: Results) -> pd.DataFrame:
    """An A/A test: steps, in both directions, between copies of one matrix under two names."""
    same = _points(results).groupby([*SETUP, "original", "seed", "n", "threads"], dropna=False)
    rows = [
        (platform, experiment, after / before < 1 - results.collapse_threshold)
        for (platform, experiment, *_), copies in same.gflops
        for before, after in itertools.permutations(copies, 2)
    ]
    return pd.DataFrame(rows, columns=[*JOB, "collapsed"])


def collapse_table(results: Results) -> pd.DataFrame:
    steps = steps_by_seed(results).groupby(STEP, dropna=False, sort=False)
    table = steps.agg(
        draws=("collapsed", "size"),
        collapses=("collapsed", "sum"),
        risk_observed=("collapsed", "mean"),
        risk_predicted=("risk", "mean"),
        **{name: (name, "median") for name in ["change", *AFTER]},
    ).reset_index()
    table["risk_low"], table["risk_high"] = wilson(table.collapses, table.draws)
    floors = control_steps(results).groupby(JOB).collapsed.mean().to_dict()
    table["noise_floor"] = [floors.get(job, math.nan) for job in table[JOB].itertuples(index=False)]
    table["threshold"] = results.collapse_threshold
    above = (table.risk_low > table.noise_floor).astype("boolean")
    table["above_noise"] = above.mask(table.noise_floor.isna())
    return table[[*STEP, "threshold", "draws", "collapses", *RISKS, "change", *AFTER]]


def _points(results: Results) -> pd.DataFrame:
    """Adds `original` to the collapse points: the first name of a matrix with the same content."""
    points = results.points
    points = points[points.experiment.astype(str).str.startswith("collapse")]
    contents = [results.matrix_of(point)["content_hash"] for point in points.itertuples()]
    named = points.assign(content=contents).sort_values("matrix")
    original = named.groupby([*JOB, "content"]).matrix.transform("first")
    return points.assign(original=original)


def _steps(points: pd.DataFrame, moving: str) -> Iterator[tuple[Any, Any]]:
    """Yields pairs of points that are adjacent in the column `moving`, and equal in all else."""
    fixed = [*SETUP, "matrix", "seed", *(name for name in AXES.values() if name != moving)]
    lines = points.assign(line=points.groupby(fixed, dropna=False).ngroup())
    neighbours = itertools.pairwise(lines.sort_values(["line", moving]).itertuples())
    return ((before, after) for before, after in neighbours if before.line == after.line)
