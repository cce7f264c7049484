"""What a storage format or a number type gains on each matrix, measured and predicted."""

import pandas as pd
from matplotlib.axes import Axes

from spmm_study.report.figures import style
from spmm_study.report.figures.plot import Plot
from spmm_study.report.figures.style import BLACK, COLOURS, GREY, marker, printable
from spmm_study.report.peers import CASE
from spmm_study.report.points import fastest
from spmm_study.report.predictions import STRATUM, predicted_points

ROW_INCHES, SPREAD = 0.27, 0.55  # of a matrix's row, and the share of it that its series take
PALETTE = [COLOURS[name] for name in ("reference", "tiled", "tiled_prefetch", "v3", "v1", "packed")]
PLAN = "the plan's choice"


def formats(plot: Plot) -> None:
    points = _with_predictions(plot)
    named = points.format.astype(object).where(points.kernel == "fixed_format")
    points = points.assign(series=named.mask(points.kernel == "tuned", PLAN))
    _speedups(plot, points.dropna(subset="series"), "CSR", CASE)


def precision(plot: Plot) -> None:
    points = _with_predictions(plot)
    points = points[points.kernel == "tuned"].assign(series=lambda rows: rows.dtype)
    same = [name for name in CASE if name != "dtype"]
    if panels := _speedups(plot, points, "float32", same, extra=1):
        worst = points.groupby(["series", "matrix"], sort=False).relative_error.max()
        _draw_series(panels[-1], worst.rename("value").reset_index(), points, "float32")
        panels[-1].set(xscale="log", xlabel="relative error", title="the worst width")
        style.decimal_ticks(panels[-1].xaxis)
        panels[-1].set_xticks([1e-7, 1e-5, 1e-3])
        plot.legend(below=True)


def _with_predictions(plot: Plot) -> pd.DataFrame:
    """Returns the points on the most threads."""
    predicted = predicted_points(plot.results)
    seconds = predicted[predicted.model == STRATUM].set_index("point").predicted_seconds
    points = plot.points.assign(predicted=seconds)
    return points[points.threads == points.threads.max()]


def _speedups(
    plot: Plot, points: pd.DataFrame, baseline: str, same: list[str], extra: int = 0
) -> list[Axes]:
    """Draws a panel for each width, and returns them with `extra` empty ones."""
    points = fastest(points, [*same, "series"])
    base = points[points.series == baseline][[*same, "seconds", "predicted"]]
    others = points[points.series != baseline].merge(base, on=same, suffixes=("", "_base"))
    if others.empty:
        plot.message(f"nothing was timed beside {baseline}")
        return []
    others["value"] = others.seconds_base / others.seconds
    others["expected"] = others.predicted_base / others.predicted
    matrices, widths = points.matrix.unique(), others.groupby("n")
    plot.height = 1.9 + ROW_INCHES * len(matrices)
    panels = plot.panels(len(widths) + extra, sharey=True)
    ends = others[["value", "expected"]].stack().agg(["min", "max"])
    for ax, (n, own) in zip(panels, widths, strict=False):
        _draw_series(ax, own, points, baseline)
        ax.axvline(1, color=BLACK, linewidth=0.9)
        ax.set_xscale("log", base=2)
        ax.set_xticks([1 / 4, 1 / 2, 1, 2, 4, 8])
        ax.set_xlim(min(ends["min"], 1) / 1.15, max(ends["max"], 2) * 1.15)
        ax.set(title=style.setting_label("n", n), xlabel=f"speed-up over {baseline}")
        style.decimal_ticks(ax.xaxis)
    panels[0].plot([], "|", color=GREY, markersize=7, label="predicted")
    panels[0].set_yticks(range(len(matrices)), [*map(printable, matrices)])
    panels[0].set_ylim(len(matrices) - 0.5, -0.5)
    if not extra:
        plot.legend(below=True)
    return panels


def _draw_series(ax: Axes, rows: pd.DataFrame, points: pd.DataFrame, baseline: str) -> None:
    """A series has the same look and the same place in a matrix's row in every panel."""
    names = sorted(points.series.unique(), key=lambda name: (name == baseline, name == PLAN, name))
    place = {matrix: row for row, matrix in enumerate(points.matrix.unique())}
    for name, own in rows.groupby("series"):
        index = names.index(name)
        y = own.matrix.map(place) + SPREAD * ((index + 0.5) / len(names) - 0.5)
        colour = COLOURS["tuned"] if name == PLAN else PALETTE[index % len(PALETTE)]
        ax.plot(own.value, y, marker(index), color=colour, label=name)
        if "expected" in own:
            ax.hlines(y, own.value, own.expected, color=colour, linewidth=0.5)
            ax.plot(own.expected, y, "|", color=colour, markersize=5)
