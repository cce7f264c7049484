"""Timed points as lines: one for each way of running a kernel, with the spread of its rounds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from spmm_study.models.ceilings import GIGA
from spmm_study.models.registry import stratum_published
from spmm_study.report.figures.style import DASHES, INK, MARKERS, Look, Row, colour, in_words
from spmm_study.report.points import fastest, knob_names

PROBLEM = ["matrix", "dtype", "n", "threads", "placement", "binding"]


@dataclass(frozen=True)
class Curve:
    label: str
    look: Look
    points: pd.DataFrame


def curves(points: pd.DataFrame, apart_from: Sequence[str]) -> Iterator[Curve]:
    """Splits the points by whatever varies but `apart_from`, so that any grid can be drawn."""
    problems = _varying(points, PROBLEM, apart_from)
    seen: Counter[str] = Counter()
    for kernel, of_kernel in points.groupby("kernel", sort=False):
        ways = ["build", *knob_names(of_kernel.knobs)]
        varying = [*_varying(of_kernel, ways, apart_from), *problems]
        for key, curve in of_kernel.groupby(["kernel", *varying], dropna=False):
            words = map(in_words, varying, key[1:])
            look = {
                "color": colour(kernel),
                "marker": MARKERS[seen.total() % len(MARKERS)],
                "linestyle": DASHES[seen[kernel] % len(DASHES)],
            }
            seen[kernel] += 1
            yield Curve(", ".join([kernel, *words]), look, curve)


def draw(ax: Axes, curve: Curve, x: str, y: str = "gflops", **only: Any) -> None:
    """A rate against x, with bars from the first to the third quartile. Seeds give their best."""
    points = curve.points
    for name, value in only.items():
        points = points[points[name] == value]
    if points.empty:
        return
    points = fastest(points, [x]).sort_values(x)
    xs, rate = points[x].to_numpy(float), points[y].to_numpy(float)
    ax.plot(xs, rate, label=curve.label, **curve.look)
    ax.vlines(xs, *quartiles(points, y), color=curve.look["color"], linewidth=0.9)


def quartiles(points: pd.DataFrame, rate: str = "gflops") -> tuple[Any, Any]:
    amount = (points[rate] * points.seconds).to_numpy(float)
    return amount / points.seconds_q3.to_numpy(float), amount / points.seconds_q1.to_numpy(float)


def draw_bar(ax: Axes, place: int, points: pd.DataFrame) -> None:
    """The fastest point's GFLOP/s as a level bar, with its quartiles and its figure."""
    best = points.nsmallest(1, "seconds")
    (low,), (high,), (rate,) = *quartiles(best), best.gflops
    ax.barh(place, rate, color=colour(best.kernel.iloc[0]), height=0.7)
    ax.plot([low, high], [place, place], color=INK, linewidth=0.9)
    ax.text(high, place, f" {rate:.3g}", va="center", fontsize=7.5)


def on_papers_threads(points: pd.DataFrame, threads: int) -> pd.DataFrame:
    """The points that a claim reads: on the paper's thread count, or else on the most below it."""
    within = points.threads[points.threads <= threads]
    return points[points.threads == (within.max() if len(within) else points.threads.min())]


def published_gflops(row: Row, points: pd.DataFrame) -> list[float]:
    """What Stratum-Roofline, as published, predicts for each of the points."""
    machine = row.results.machines[row.platform]
    seconds = (
        (point, stratum_published(point._asdict(), row.results.matrix_of(point), machine))
        for point in points.itertuples()
    )
    return [point.problem.flops / time / GIGA if time else 0.0 for point, time in seconds]


def draw_envelope(ax: Axes, row: Row, points: pd.DataFrame) -> None:
    if row.platform not in row.results.machines:
        return
    widths = fastest(points, ["n"]).sort_values("n")
    label = "Stratum-Roofline as published"
    ax.plot(widths.n, published_gflops(row, widths), "_--", color=INK, linewidth=0.9, label=label)


def _varying(points: pd.DataFrame, names: Sequence[str], apart_from: Sequence[str]) -> list[str]:
    return [name for name in names if name not in apart_from and points[name].nunique() > 1]
