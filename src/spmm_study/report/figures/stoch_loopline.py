"""The three figures of Stoch-Loopline. Bandwidth is by that paper's byte count."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from spmm_cy.kernels.registry import PUBLISHED
from spmm_study.report.figures.curves import curves, draw, on_papers_threads, quartiles
from spmm_study.report.figures.style import (
    INK,
    MARKERS,
    RATE_LABELS,
    WIDTH_LABEL,
    Look,
    colour,
    doubling_axis,
    platform_rows,
    setting,
)
from spmm_study.report.points import fastest
from spmm_study.report.results import Results

# How the paper measures. config/claims.yaml says the same, so a figure and a claim name one peak.
THREADS, UNROLL = 32, 8
BY_BEST_ROUND = ["kblocked", "validation"]  # its other experiments take the mean


def kblocked(figure: Figure, results: Results) -> None:
    for row in platform_rows(figure, results):
        points = _by_papers_statistic(row.points)
        blocked = on_papers_threads(points[points.kernel == "kblocked"], THREADS)
        for ax, (rate, unit) in zip(row.panels(2), RATE_LABELS.items(), strict=True):
            for curve in curves(points, ["n"]):
                draw(ax, curve, "n", rate)
            title = ""
            if not blocked.empty:
                peak = blocked.loc[blocked[rate].idxmax()]
                ax.plot(peak.n, peak[rate], "o", c=INK, ms=11, mfc="none", label="kblocked's peak")
                title = f"kblocked peaks at n = {peak.n}: {peak[rate]:.3g} {unit}"
                title += f"\n(best round, {setting(blocked, ['threads'])})"
            ax.set(ylabel=unit, title=title, ylim=(0, 1.05 * ax.get_ylim()[1]))
            doubling_axis(ax, row.points.n, WIDTH_LABEL)
        row.legend()


def operating_points(figure: Figure, results: Results) -> None:
    for row in platform_rows(figure, results, inches=3.8):
        (ax,) = row.panels(1)
        experiments = list(row.points.experiment.unique())
        for experiment, points in _contests(_by_papers_statistic(row.points)):
            marker = MARKERS[experiments.index(experiment) % len(MARKERS)]
            peaks = points.loc[points[list(RATE_LABELS)].idxmax().unique()]
            for place, peak in enumerate(peaks.itertuples()):
                # Where the two rates peak apart, the peak of bandwidth is drawn hollow.
                shade = colour(peak.kernel)
                knobs = "" if peak.kernel in PUBLISHED else peak.settings
                label = ", ".join(
                    filter(None, [f"{experiment}: {peak.kernel}", knobs, f"n = {peak.n}"])
                )
                look: Look = {"color": shade, "markerfacecolor": "white" if place else shade}
                ax.plot(peak.gflops, peak.gbytes_per_s_sl, marker, ms=7, label=label, **look)
            shades = list(map(colour, peaks.kernel))
            ax.hlines(peaks.gbytes_per_s_sl, *quartiles(peaks), colors=shades, linewidth=0.8)
        ax.set(xlabel="GFLOP/s", ylabel="effective GB/s")
        ax.set_title("each experiment's best GFLOP/s (filled) and best GB/s (hollow)")
        ax.set(xlim=(0, 1.05 * ax.get_xlim()[1]), ylim=(0, 1.05 * ax.get_ylim()[1]))
        row.legend()


def _contests(points: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """In each experiment the papers' kernels compete together, and any other way runs alone."""
    for experiment, timed in points.groupby("experiment", sort=False):
        timed = on_papers_threads(timed, THREADS)
        published = timed[timed.kernel.isin(PUBLISHED)]
        if len(published):
            as_stated = published[published.unroll.fillna(UNROLL) == UNROLL]
            yield experiment, as_stated if len(as_stated) else published
        for _, own in timed.drop(published.index).groupby(["kernel", "settings"], sort=False):
            yield experiment, own


def prefetch(figure: Figure, results: Results) -> None:
    for row in platform_rows(figure, results):
        points = _by_papers_statistic(row.points)
        ablated = on_papers_threads(points[points.kernel == "v1"], THREADS)
        for ax, (rate, unit) in zip(row.panels(2), RATE_LABELS.items(), strict=True):
            for curve in curves(points, ["n"]):
                draw(ax, curve, "n", rate)
            title = ""
            if pd.notna(gain := _mean_gain(ablated, rate)):
                title = f"mean gain from prefetching: {gain:+.2f} {unit}"
                title += f"\n(v1, mean of the rounds, {setting(ablated, ['threads'])})"
            ax.set(ylabel=unit, title=title, ylim=(0, None))
            doubling_axis(ax, row.points.n, WIDTH_LABEL)
        row.legend()


def _by_papers_statistic(points: pd.DataFrame) -> pd.DataFrame:
    """The points with the paper's time, and its rates, in place of the median's."""
    seconds = points.seconds_min.where(points.experiment.isin(BY_BEST_ROUND), points.seconds_mean)
    rates = {rate: points[rate] * points.seconds / seconds for rate in RATE_LABELS}
    return points.assign(seconds=seconds, **rates)


def _mean_gain(points: pd.DataFrame, rate: str) -> float:
    cell = ["matrix", "kernel", "n", "threads"]
    on, off = (
        fastest(points[chosen.fillna(False)], cell).set_index(cell)[rate]
        for chosen in (points.distance > 0, points.distance == 0)
    )
    return float((on - off).mean())
