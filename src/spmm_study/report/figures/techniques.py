"""What a storage format or a number type gains on each matrix, measured and predicted."""

import pandas as pd
from matplotlib.axes import Axes

from spmm_study.report.figures.curves import draw_spans, floats
from spmm_study.report.figures.labels import printable, setting_label
from spmm_study.report.figures.plot import Plot
from spmm_study.report.figures.style import BLACK, GREY
from spmm_study.report.peers import CASE
from spmm_study.report.points import fastest
from spmm_study.report.predictions import STRATUM, predicted_points

WIDTH, SERIES_HEIGHT = 11, 0.8  # of a panel, and of a series in a matrix's row
PLAN = "tuned, the plan's choice"


def formats(plot: Plot) -> None:
    points = _with_predictions(plot)
    named = points.format.astype(object).where(points.kernel == "fixed_format")
    points = points.assign(series=named.mask(points.kernel == "tuned", PLAN))
    _speedups(plot, points.dropna(subset="series"), "CSR", CASE)


def precision(plot: Plot) -> None:
    points = _with_predictions(plot)
    points = points[points.kernel == "tuned"].assign(series=lambda rows: rows.dtype)
    if _speedups(plot, points, "float32", [name for name in CASE if name != "dtype"]):
        worst = points.groupby(["kernel", "series", "matrix"], sort=False).relative_error.max()
        ax = _panel(plot, "the worst width", worst.rename("value").reset_index(), points)
        ax.set(xscale="log", xlabel="relative error")


def _with_predictions(plot: Plot) -> pd.DataFrame:
    """Returns the points on the most threads."""
    predicted = predicted_points(plot.results)
    seconds = predicted[predicted.model == STRATUM].set_index("point").predicted_seconds
    points = plot.points.assign(predicted=seconds)
    return points[points.threads == points.threads.max()]


def _speedups(plot: Plot, points: pd.DataFrame, baseline: str, same: list[str]) -> bool:
    """Draws a panel for each width, and returns whether there was any."""
    points = fastest(points, [*same, "series"])
    base = points[points.series == baseline][[*same, "seconds", "predicted"]]
    others = points[points.series != baseline].merge(base, on=same, suffixes=("", "_base"))
    if others.empty:
        plot.note(f"Nothing was timed beside {baseline}.")
    others["value"] = others.seconds_base / others.seconds
    others["expected"] = others.predicted_base / others.predicted
    for n, own in others.groupby("n"):
        ax = _panel(plot, setting_label("n", n), own, points)
        ax.axvline(1, color=BLACK, linewidth=0.9, zorder=1)
        ax.set(xscale="log", xlabel=f"speed-up over {baseline}")
    for panel in plot.drawn[-1:]:
        panel.ax.plot([], "|", color=GREY, label="predicted")
    return len(others) > 0


def _panel(plot: Plot, title: str, rows: pd.DataFrame, points: pd.DataFrame) -> Axes:
    """A series has the same look and the same place in a matrix's row in every panel."""
    names = sorted(points.series.unique(), key=lambda name: (name == PLAN, name))
    place = {matrix: row for row, matrix in enumerate(points.matrix.unique())}
    labels = dict(enumerate(map(printable, place)))
    ax = plot.panel(title, WIDTH, rows=labels, row_height=SERIES_HEIGHT * (len(names) + 1))
    for (kernel, name), own in rows.groupby(["kernel", "series"]):
        y = floats(own.matrix.map(place)) + (names.index(name) + 1) / (len(names) + 1) - 0.5
        look = plot.looks.dot(kernel, name)
        ax.plot(own.value, y, label=name, markersize=5.5, **look)  # large, to show its fill
        if "expected" in own:
            draw_spans(ax, (own.value, own.expected), (y, y), look["color"])
            ax.plot(own.expected, y, "|", color=look["color"])
    for row in range(1, len(place)):
        ax.axhline(row - 0.5, color=GREY, linewidth=0.3)
    ax.set_ylim(len(place) - 0.5, -0.5)
    ax.grid(axis="y", visible=False)
    return ax
