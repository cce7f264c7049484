"""Any experiment, drawn from its axes: one along x, some as panels, and the rest as series."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spmm_study.report.figures import published
from spmm_study.report.figures.bars import draw_bars
from spmm_study.report.figures.curves import (
    CASE,
    by_statistic,
    curves,
    draw,
    floats,
    varying,
)
from spmm_study.report.figures.labels import (
    STATISTIC_LABELS,
    axis_label,
    describe,
    printable,
)
from spmm_study.report.figures.plot import LARGE, SMALL, Plot
from spmm_study.report.figures.scales import swept_axis
from spmm_study.report.points import knob_names
from spmm_study.report.results import listed

MAX_LARGE = 3  # more panels than this are small
MAX_BAR_RATIO = 8  # a longer range would flatten the short bars, so it gets a logarithmic axis


class Roles(NamedTuple):
    x: str | None  # None for a bar a series
    panels: list[str]


class Drawn(NamedTuple):
    ax: Axes
    points: pd.DataFrame


def grid(plot: Plot) -> list[Drawn]:
    y, experiment = plot.keys.get("y", "gflops"), plot.points.experiment.iloc[0]
    claimed = (s for s in plot.study.claims.series.values() if s["experiment"] == experiment)
    points = as_in_the_paper(plot, next(claimed, {}).get("statistic", "median"))
    missing = points[y].isna() if y in points else pd.Series(True, points.index)
    if missing.any():
        reasons = listed(points.counters_reason[missing].dropna().unique()) or "it was not counted"
        plot.note(printable(f"{missing.sum()} of {len(points)} points have no {y}: {reasons}", 400))
    named = [plot.keys.get("x"), *plot.keys.get("series", ()), *plot.keys.get("panels", ())]
    if unknown := [name for name in named if name and name not in points]:  # a redraw checks none
        plot.note(f"No point has {printable(listed(unknown), 100)}, which `figure` names.")
    return draw_panels(plot, points[~missing], roles_of(plot.study.points, plot.keys), y)


def as_in_the_paper(plot: Plot, statistic: str) -> pd.DataFrame:
    """Returns the points by the statistic that the claims use, to set like beside like."""
    if statistic != "median":
        plot.note(f"Each point is the {STATISTIC_LABELS[statistic]}, as in the claims.")
    return by_statistic(plot.points, statistic)


def roles_of(points: pd.DataFrame, keys: Mapping[str, Any]) -> Roles:
    """Completes the keys. An axis that only follows another, such as one kernel's own n, is no
    choice for x or for panels: it goes into the names of the series."""
    knobs = knob_names(points.knobs)
    free = varying(points, ["platform", *CASE, "kernel", "build", *knobs])

    def swept(name: str) -> bool:
        given = name in [*keys.get("series", ()), *keys.get("panels", ())]
        others = [n for n in free if n != name and (name, n) != ("matrix", "seed")]
        return name in free and not given and (not others or points.duplicated(others).any())

    x = keys.get("x")
    if x not in points or points[x].isna().all():
        numbers = (name for name in ["n", "threads", *knobs] if _is_quantity(points, name))
        x = next(filter(swept, numbers), None)
    panels = keys.get("panels", [name for name in CASE if name != x and swept(name)])
    return Roles(x, [name for name in panels if name in free and name != x])


def draw_panels(
    plot: Plot, points: pd.DataFrame, roles: Roles, y: str, width: float | None = None
) -> list[Drawn]:
    """Draws a panel for each case, with the published points in the panels nearest to theirs."""
    if points.empty:
        return []
    x, by = roles
    places = _panel_numbers(points, by)
    lines = curves(plot, points, [x, *by])
    stated = published.stated(plot, points, y)
    homes = [places[published.nearest(point, points, by).index].min() for point in stated]
    width = width or (LARGE if places.nunique() <= MAX_LARGE else SMALL)
    drawn, ratio = [], _range(plot, y, [point[y] for point in stated])
    for place, own in points.groupby(places):
        parts = (
            line._replace(points=line.points[line.points.index.isin(own.index)]) for line in lines
        )
        shown = [part for part in parts if len(part.points)]
        theirs = [point for point, home in zip(stated, homes, strict=True) if home == place]
        ax = plot.panel(describe(own.iloc[0], by), width)
        if x and _is_quantity(points, x):
            for curve in shown:
                draw(ax, curve, x, y)
            also = published.draw_published(plot, ax, theirs, lines, x, y)
            swept_axis(ax, [*points[x].dropna(), *also], axis_label(x))
            ax.set(ylabel=axis_label(y), yscale="log" if ratio < np.inf else "linear")
        else:
            ax.set_xscale("log" if MAX_BAR_RATIO < ratio < np.inf else "linear")
            draw_bars(plot, shown, theirs, x, y)
        drawn.append(Drawn(ax, own))
    return drawn


def _is_quantity(points: pd.DataFrame, name: str) -> bool:
    return name != "seed" and points[name].dtype.kind in "iuf"


def _range(plot: Plot, y: str, also: Sequence[float]) -> float:
    """The largest value on any platform over the least. A counter may be 0, which makes it inf."""
    values = np.r_[floats(plot.study.points[y]) if y in plot.study.points else 1, also]
    return np.nanmax(values) / np.nanmin(values) if np.nanmin(values) > 0 else np.inf


def _panel_numbers(points: pd.DataFrame, by: list[str]) -> pd.Series:
    """Numbers go in rising order, and names in the study's own."""
    codes = pd.DataFrame({"all": 0}, index=points.index)
    for name in by:
        rising = points[name].dtype.kind in "iuf"
        codes[name] = points[name].factorize(sort=rising, use_na_sentinel=False)[0]
    return codes.groupby(list(codes)).ngroup()
