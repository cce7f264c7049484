"""Timed points as lines: one for each configuration of a kernel, with the spread of its rounds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes

from spmm_study.models.ceilings import GIGA
from spmm_study.models.registry import stratum_published
from spmm_study.report.figures import style
from spmm_study.report.points import fastest, knob_names
from spmm_study.report.results import PlatformResults

CASE = ["matrix", "dtype", "n", "threads", "placement", "binding"]


class Curve(NamedTuple):
    label: str
    line: dict[str, Any]  # keywords of Axes.plot
    points: pd.DataFrame


def curves(points: pd.DataFrame, apart_from: Sequence[str]) -> Iterator[Curve]:
    """Splits the points by every setting that varies, except those in `apart_from`."""

    def varying(rows: pd.DataFrame, names: list[str]) -> list[str]:
        return [name for name in names if name not in apart_from and rows[name].nunique() > 1]

    cases = varying(points, CASE)
    seen: Counter[str] = Counter()
    for kernel, own in points.groupby("kernel", sort=False):
        names = [*varying(own, ["build", *knob_names(own.knobs)]), *cases]
        for key, curve in own.groupby(["kernel", *names], dropna=False):
            line = {
                "color": style.colour(kernel),
                "marker": style.marker(seen.total()),
                "linestyle": style.dashes(seen[kernel]),
            }
            seen[kernel] += 1
            yield Curve(", ".join([kernel, *map(style.setting_label, names, key[1:])]), line, curve)


def draw(ax: Axes, curve: Curve, x: str, y: str = "gflops") -> None:
    """Plots a rate against x, with interquartile bars. The fastest seed stands for each x."""
    points = fastest(curve.points, [x]).sort_values(x)
    xs = points[x].to_numpy(float)
    ax.plot(xs, points[y].to_numpy(float), label=curve.label, **curve.line)
    ax.vlines(xs, *quartiles(points, y), color=curve.line["color"], linewidth=0.9)


def draw_by_width(ax: Axes, points: pd.DataFrame, y: str = "gflops", max_ticks: int = 12) -> None:
    for curve in curves(points, ["n"]):
        draw(ax, curve, "n", y)
    style.log2_axis(ax, points.n, style.WIDTH_LABEL, max_ticks)


def draw_envelope(ax: Axes, results: PlatformResults, points: pd.DataFrame) -> None:
    """Plots what Stratum-Roofline, as published, predicts at each width."""
    if results.machine is None:
        return
    widths, rates = fastest(points, ["n"]).sort_values("n"), []
    for point in widths.itertuples():
        seconds = stratum_published(point._asdict(), results.matrix_of(point), results.machine)
        rates.append(point.problem.flops / seconds / GIGA if seconds else 0.0)
    label = "Stratum-Roofline as published"
    ax.plot(widths.n, rates, "_--", color=style.BLACK, linewidth=0.9, label=label)


def quartiles(points: pd.DataFrame, rate: str = "gflops") -> tuple[Any, Any]:
    amount = (points[rate] * points.seconds).to_numpy(float)
    return amount / points.seconds_q3.to_numpy(float), amount / points.seconds_q1.to_numpy(float)


def on_papers_threads(points: pd.DataFrame, threads: int) -> pd.DataFrame:
    """Selects the points that a claim reads: at the paper's thread count, or the highest below."""
    within = points.threads[points.threads <= threads]
    return points[points.threads == (within.max() if len(within) else points.threads.min())]
