"""How good the models are: their errors, their choice of kernel, and their risks."""

import math
from collections.abc import Iterable, Iterator
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spmm_cy.kernels.registry import PUBLISHED
from spmm_study.report import collapse
from spmm_study.report.predictions import STRATUM, scored_points
from spmm_study.report.results import Results, count

JOB = ["platform", "experiment"]
CELL = ["matrix", "seed", "dtype", "n", "threads", "placement", "binding"]
SCORED = [
    *[*JOB, "point", "kernel", "model", "samples", "drift", "error", "rescaled_error"],
    *["predicted_seconds", "measured_seconds", "low_seconds", "high_seconds"],
]
NEAR_ENOUGH = 1.10  # a choice that takes at most so many times the fastest kernel's time is good
MIN_COLLAPSES = 30


class Score(NamedTuple):
    model: str | None
    measure: str
    value: float
    cases: int
    kernel: str | None = None
    note: str | None = None


def scores_table(results: Results) -> pd.DataFrame:
    """A row for each figure of each experiment."""
    points = results.points[[*JOB, *CELL, "kernel", "seconds"]].groupby(JOB)
    scores = [
        (job, score)
        for job, scored in scored_points(results)[SCORED].groupby(JOB, sort=False)
        for score in (*_accuracy(scored), *_choice(scored, points.get_group(job)))
    ]
    return _table([*scores, *_collapse_scores(results)])


def collapse_scores(results: Results) -> pd.DataFrame:
    """Those of its rows that are about collapses."""
    return _table(_collapse_scores(results))


def common_points(scored: pd.DataFrame) -> pd.DataFrame:
    """The rows of those points that every model predicts, so that all face the same test."""
    return scored[scored.groupby("point").model.transform("size") == scored.model.nunique()]


def _table(scores: Iterable[tuple[tuple[str, str], Score]]) -> pd.DataFrame:
    table = pd.DataFrame([(*job, *score) for job, score in scores], columns=[*JOB, *Score._fields])
    return table[[*JOB, "model", "kernel", "measure", "value", "cases", "note"]]


def _collapse_scores(results: Results) -> Iterator[tuple[tuple[str, str], Score]]:
    for job, draws in collapse.draws(results).groupby(JOB, sort=False):
        yield from ((job, score) for score in _risk(draws))
    for job, same in collapse.false_alarms(results).groupby(JOB, sort=False).collapsed:
        yield job, Score(None, "noise_floor", same.mean(), len(same))


def _accuracy(scored: pd.DataFrame) -> Iterator[Score]:
    scored = common_points(scored)
    for kernel, rows in [(None, scored), *scored.groupby("kernel", sort=False)]:
        for model, own in rows.groupby("model", sort=False):
            for measure, value in _errors(own).items():
                if not math.isnan(value):
                    yield Score(model, measure, value, len(own), kernel)
        samples = [each for each in rows.drop_duplicates("point").samples if len(each) > 1]
        if samples:
            noise = float(np.median(list(map(_disagreement, samples))))
            yield Score(None, "noise", noise, len(samples), kernel)
    medians = scored.error.abs().groupby(scored.model).median()
    if STRATUM in medians:
        ratio = medians[STRATUM] / medians["stratum_published"]
        yield Score(STRATUM, "median_error_over_published", ratio, scored.point.nunique())


def _errors(rows: pd.DataFrame) -> dict[str, float]:
    found: dict[str, float] = {}
    for prefix, scale in ("", 1.0), ("rescaled_", rows.drift):
        misses, measured = rows[f"{prefix}error"].abs(), rows.measured_seconds / scale
        inside = measured.between(rows.low_seconds, rows.high_seconds)
        found |= {
            f"{prefix}median_error": misses.median(),
            f"{prefix}p90_error": misses.quantile(0.9),
            f"{prefix}coverage": inside[measured.notna() & rows.low_seconds.notna()].mean(),
        }
    return found


def _disagreement(samples: NDArray[np.float64]) -> float:
    """The error of half the rounds as a prediction of the other half."""
    return float(abs(median(samples[::2]) / median(samples[1::2]) - 1))


def _choice(scored: pd.DataFrame, points: pd.DataFrame) -> Iterator[Score]:
    """A kernel without a forecast cannot be chosen, but may be the fastest."""
    predicted = scored[scored.model == STRATUM].set_index("point").predicted_seconds
    papers = points.assign(predicted=predicted)[points.kernel.isin(PUBLISHED)]
    good = [
        cell.seconds[cell.predicted.idxmin()] <= NEAR_ENOUGH * cell.seconds.min()
        for _, cell in papers.groupby(CELL, dropna=False)
        if cell.predicted.count() > 1
    ]
    if good:
        yield Score(STRATUM, "good_choices", float(np.mean(good)), len(good))


def _risk(draws: pd.DataFrame) -> Iterator[Score]:
    yield Score(None, "collapses", draws.collapsed.sum(), len(draws))
    draws = draws.dropna(subset="risk")
    collapses, rate = draws.collapsed.sum(), draws.collapsed.mean()
    if collapses < MIN_COLLAPSES or rate == 1:
        why = (
            f"cannot be tested here: {count(collapses, 'collapse')} in {len(draws)} predicted "
            f"steps, where it takes {MIN_COLLAPSES} and a step without one"
        )
        yield Score(STRATUM, "brier_skill", math.nan, len(draws), note=why)
        return
    brier, base = ((draws.risk - draws.collapsed) ** 2).mean(), rate * (1 - rate)
    yield Score(STRATUM, "brier", brier, len(draws))
    yield Score(None, "brier_base_rate", base, len(draws))
    yield Score(STRATUM, "brier_skill", 1 - brier / base, len(draws))
