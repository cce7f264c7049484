"""The papers' own numbers, from config/claims.yaml: each in the look of its kernel, in a ring."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes

from spmm_study.report.columns import KNOBS
from spmm_study.report.figures.curves import LEVEL, Curve, floats
from spmm_study.report.figures.labels import describe
from spmm_study.report.figures.plot import Plot
from spmm_study.report.figures.style import BLACK, Look
from spmm_study.report.results import Record

PUBLISHED = "published"  # begins each of their labels
RINGS = "os"  # by machine
COMMON = {"dtype": "float32"}  # to both papers


def stated(plot: Plot, points: pd.DataFrame, *quantities: str) -> list[Record]:
    """Lists the published points of these experiments and matrices that have such a number."""
    timed = set(zip(points.experiment, points.matrix, strict=True))
    return [
        COMMON | point
        for point in plot.study.claims.plotted
        if any(name in point for name in quantities)
        and any(
            experiment == point["experiment"] and point.get("matrix", matrix) == matrix
            for experiment, matrix in timed
        )
    ]


def nearest(point: Record, points: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Narrows the timed points to the published one's settings, as far as they were timed."""
    for name in names:
        if name == "threads":
            apart = np.abs(np.log(floats(points.threads) / point["threads"]))
            points = points[apart == apart.min()]
        elif point.get(name) is not None and (same := points[name] == point[name]).any():
            points = points[same.fillna(False)]
    return points


def label_of(point: Record, settings: Sequence[str] = (), missing: str = "") -> str:
    """Names the paper and its machine, these settings, and a coordinate that it leaves out."""
    known = describe(point, [name for name in settings if point.get(name) is not None])
    words = ", ".join(filter(None, [point["label"], known, missing and f"{missing} not stated"]))
    return f"{PUBLISHED} ({point['paper']}, {point['machine']}): {words}"


def look_of(plot: Plot, point: Record, curves: Sequence[Curve]) -> Look:
    """That of the curve which repeats the published one. Without one, it has a look of its own."""
    settings = [name for name in ["kernel", "build", *KNOBS] if name in point]
    for curve in curves if point.get("kernel") else ():
        timed = curve.points
        if all(timed[name].isin([point[name]]).any() for name in settings):
            return curve.look
    return plot.looks.of(point.get("kernel"), point["label"])


def mark(plot: Plot, ax: Axes, x: Any, y: Any, point: Record, look: Look, label: str) -> None:
    """Draws published points. Where x or y is None, as the paper gives none, it draws a line."""
    machines = list(dict.fromkeys(each["machine"] for each in plot.study.claims.plotted))
    ring = {
        "marker": RINGS[machines.index(point["machine"]) % len(RINGS)],
        "markersize": 2 * rcParams["lines.markersize"],
        "markeredgewidth": 0.6,
        "markerfacecolor": "none",
        "color": BLACK,
        "linestyle": "",
    }
    for each in look | {"linewidth": 0.5}, ring:
        if x is None:
            ax.axhline(y, label=label, **each | LEVEL)
        elif y is None:
            ax.axvline(x, label=label, **each | LEVEL)
        else:
            ax.plot(x, y, label=label, **each)


def draw_published(
    plot: Plot, ax: Axes, points: list[Record], curves: Sequence[Curve], x: str, y: str
) -> list[float]:
    """Draws a line for each published series in a panel. Returns the values of x that it has."""
    lines: dict[str, list[Record]] = {}
    for point in points:
        missing = x if point.get(x) is None else ""
        settings = [name for name in ("n", "threads") if name != x]
        lines.setdefault(label_of(point, settings, missing), []).append(point)
    for label, line in lines.items():
        look, xs = look_of(plot, line[0], curves), [point.get(x) for point in line]
        if xs[0] is None:
            mark(plot, ax, None, line[0][y], line[0], look, label)
        else:
            mark(plot, ax, xs, [point[y] for point in line], line[0], look, label)
    return [point[x] for point in points if point.get(x) is not None]
