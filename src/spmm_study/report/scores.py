"""How good the models are: their errors, their choice of kernel, and their risks."""

import math
from collections.abc import Iterable, Iterator
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spmm_cy.kernels.registry import PUBLISHED
from spmm_study.report.collapse import JOB, control_steps, steps_by_seed
from spmm_study.report.predictions import STRATUM, scored_points
from spmm_study.report.results import Results, plural

CASE = ["matrix", "seed", "dtype", "n", "threads", "placement", "binding"]
SCORED = [
    *[*JOB, "point", "kernel", "model", "samples", "drift", "error", "rescaled_error"],
    *["predicted_seconds", "measured_seconds", "low_seconds", "high_seconds"],
]
MAX_SLOWDOWN = 1.10  # of a good choice of kernel, against the fastest
MIN_COLLAPSES = 30


class Score(NamedTuple):
    model: str | None
    measure: str
    value: float
    cases: int
    kernel: str | None = None
    note: str | None = None


def scores_table(results: Results) -> pd.DataFrame:
    rows = [(*job, *score) for job, scores in _scores(results) for score in scores]
    table = pd.DataFrame(rows, columns=[*JOB, *Score._fields])
    return table[[*JOB, "model", "kernel", "measure", "value", "cases", "note"]]


def common_points(scored: pd.DataFrame) -> pd.DataFrame:
    """Keeps the points that every model predicts, so that all face the same test."""
    return scored[scored.groupby("point").model.transform("size") == scored.model.nunique()]


def _scores(results: Results) -> Iterator[tuple[tuple[str, str], Iterable[Score]]]:
    points = results.points[[*JOB, *CASE, "kernel", "seconds"]].groupby(JOB)
    for job, scored in scored_points(results)[SCORED].groupby(JOB, sort=False):
        yield job, [*_accuracy(scored), *_choice(scored, points.get_group(job))]
    for job, steps in steps_by_seed(results).groupby(JOB, sort=False):
        yield job, _risk(steps)
    for job, collapsed in control_steps(results).groupby(JOB, sort=False).collapsed:
        yield job, [Score(None, "noise_floor", collapsed.mean(), len(collapsed))]


def _accuracy(scored: pd.DataFrame) -> Iterator[Score]:
    scored = common_points(scored)
    for kernel, rows in [(None, scored), *scored.groupby("kernel", sort=False)]:
        for model, own in rows.groupby("model", sort=False):
            for measure, value in _errors(own).items():
                if not math.isnan(value):
                    yield Score(model, measure, value, len(own), kernel)
        samples = [each for each in rows.drop_duplicates("point").samples if len(each) > 1]
        if samples:
            noise = float(np.median(list(map(_split_half_error, samples))))
            yield Score(None, "noise", noise, len(samples), kernel)
    medians = scored.error.abs().groupby(scored.model).median()
    if STRATUM in medians:
        ratio = medians[STRATUM] / medians["stratum_published"]
        yield Score(STRATUM, "median_error_over_published", ratio, scored.point.nunique())


def _errors(rows: pd.DataFrame) -> dict[str, float]:
    found: dict[str, float] = {}
    for prefix, scale in ("", 1.0), ("rescaled_", rows.drift):
        errors, measured = rows[f"{prefix}error"].abs(), rows.measured_seconds / scale
        inside = measured.between(rows.low_seconds, rows.high_seconds)
        found |= {
            f"{prefix}median_error": errors.median(),
            f"{prefix}p90_error": errors.quantile(0.9),
            f"{prefix}coverage": inside[measured.notna() & rows.low_seconds.notna()].mean(),
        }
    return found


def _split_half_error(samples: NDArray[np.float64]) -> float:
    """Returns the error of half the rounds as a prediction of the other half."""
    return float(abs(median(samples[::2]) / median(samples[1::2]) - 1))


def _choice(scored: pd.DataFrame, points: pd.DataFrame) -> Iterator[Score]:
    """Scores the choice of kernel. One without a prediction is never chosen, but may be fastest."""
    predicted = scored[scored.model == STRATUM].set_index("point").predicted_seconds
    papers = points.assign(predicted=predicted)[points.kernel.isin(PUBLISHED)]
    good = [
        case.seconds[case.predicted.idxmin()] <= MAX_SLOWDOWN * case.seconds.min()
        for _, case in papers.groupby(CASE, dropna=False)
        if case.predicted.count() > 1
    ]
    if good:
        yield Score(STRATUM, "good_choices", float(np.mean(good)), len(good))


def _risk(steps: pd.DataFrame) -> Iterator[Score]:
    yield Score(None, "collapses", steps.collapsed.sum(), len(steps))
    steps = steps.dropna(subset="risk")
    collapses, rate = steps.collapsed.sum(), steps.collapsed.mean()
    if collapses < MIN_COLLAPSES or rate == 1:
        why = (
            f"cannot be tested here: {plural(collapses, 'collapse')} in {len(steps)} predicted "
            f"steps, where it takes {MIN_COLLAPSES} and a step without one"
        )
        yield Score(STRATUM, "brier_skill", math.nan, len(steps), note=why)
        return
    brier, base = ((steps.risk - steps.collapsed) ** 2).mean(), rate * (1 - rate)
    yield Score(STRATUM, "brier", brier, len(steps))
    yield Score(None, "brier_base_rate", base, len(steps))
    yield Score(STRATUM, "brier_skill", 1 - brier / base, len(steps))
