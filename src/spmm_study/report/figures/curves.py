"""Timed points as lines: one for each configuration of a kernel, with the spread of its rounds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spmm_study.report.columns import RATES
from spmm_study.report.figures.labels import setting_label
from spmm_study.report.figures.plot import Plot
from spmm_study.report.figures.style import Look
from spmm_study.report.points import STATISTICS, knob_names

CASE = ["matrix", "seed", "dtype", "n", "threads", "placement", "binding"]
PER_SECOND = [name for name in RATES if name != "seconds"]
# A level across the panel, with its marker at the end, where it suggests no value of x.
LEVEL: Look = {"markevery": [1], "clip_on": False}


class Curve(NamedTuple):
    label: str
    look: Look
    points: pd.DataFrame


def varying(points: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Each generator has its own first seed, so the seed varies only within a matrix."""
    seeded = "seed" in names and points.groupby("matrix").seed.nunique().max() > 1
    return [n for n in names if (seeded if n == "seed" else points[n].nunique(dropna=False) > 1)]


def curves(plot: Plot, points: pd.DataFrame, apart_from: Sequence[str | None]) -> list[Curve]:
    """Splits the points by every setting that varies, except those in `apart_from`."""
    runs, found = [platform.name for platform in plot.platforms], []
    cases = varying(points, [name for name in CASE if name not in apart_from])
    for kernel, own in points.groupby("kernel", sort=False):
        names = [name for name in ["build", *knob_names(own.knobs)] if name not in apart_from]
        names = [*varying(own, names), *cases]
        for (*key, run), curve in own.groupby([*names, "platform"], dropna=False):
            settings = list(map(setting_label, names, key))
            look = plot.looks.of(kernel, tuple(settings), runs.index(run), len(runs))
            where = f"{setting_label('platform', run)}: " * (len(runs) > 1)
            found.append(Curve(where + ", ".join([kernel, *settings]), look, curve))
    return found


def draw(ax: Axes, curve: Curve, x: str, y: str) -> None:
    """Plots y against x, with interquartile bars. A kernel without the knob x is a level."""
    points = curve.points
    xs, ys, (low, high) = floats(points[x]), floats(points[y]), quartiles(points, y)
    if np.isnan(xs).all():
        ax.axhline(ys[0], label=curve.label, **curve.look | LEVEL)
        return
    order = np.argsort(xs)
    ax.plot(xs[order], ys[order], label=curve.label, **curve.look)
    draw_spans(ax, (xs, xs), (low, high), curve.look["color"])


def draw_spans(ax: Axes, xs: tuple[Any, Any], ys: tuple[Any, Any], colour: str) -> None:
    """Joins each first point to the second, as one broken line: far quicker than `vlines`."""
    x, y = (np.column_stack([a, b, np.full(np.size(a), np.nan)]).ravel() for a, b in (xs, ys))
    ax.plot(x, y, color=colour, linewidth=0.7, zorder=1.9)


def floats(column: pd.Series) -> Any:
    return column.to_numpy(float, na_value=np.nan)


def quartiles(points: pd.DataFrame, y: str = "gflops") -> tuple[Any, Any]:
    """Of the rounds. A counter is read once, and has none."""
    values, seconds = floats(points[y]), floats(points.seconds)
    q1, q3 = floats(points.seconds_q1), floats(points.seconds_q3)
    if y == "seconds":
        return q1, q3
    if y in [*PER_SECOND, "speedup", "efficiency"]:
        return values * seconds / q3, values * seconds / q1
    return values, values


def by_statistic(points: pd.DataFrame, statistic: str) -> pd.DataFrame:
    """Returns the points with that statistic's time and rates in place of the median's."""
    seconds = points[STATISTICS[statistic]]
    rates = {rate: points[rate] * (points.seconds / seconds) for rate in PER_SECOND}
    return points.assign(seconds=seconds, **rates)


def on_papers_threads(points: pd.DataFrame, threads: int) -> pd.DataFrame:
    """Selects the points that a claim reads: at the paper's thread count, or the highest below."""
    within = points.threads[points.threads <= threads]
    return points[points.threads == (within.max() if len(within) else points.threads.min())]
