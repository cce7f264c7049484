"""The three figures of Stoch-Loopline. Bandwidth is by that paper's byte count.

The statistic, threads and unrolling are those of the claims, so that both name the same peak.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spmm_cy.kernels.registry import PUBLISHED
from spmm_study.report.figures.curves import draw_by_width, on_papers_threads, quartiles
from spmm_study.report.figures.plot import Plot
from spmm_study.report.figures.style import BLACK, colour, marker, shared_settings, y_from_zero
from spmm_study.report.points import STATISTICS, fastest

UNITS = {"gflops": "GFLOP/s", "gbytes_per_s_sl": "effective GB/s"}
STATISTIC_LABELS = {"best": "best round", "mean": "mean of the rounds", "median": "median"}


def kblocked(plot: Plot) -> None:
    for ax, rate, points, method in _both_rates(plot, "kblocked", "kblocked"):
        if len(points):
            peak = points.loc[points[rate].idxmax()]
            ax.plot(peak.n, peak[rate], "o", c=BLACK, ms=11, mfc="none", label="kblocked's peak")
            title = f"kblocked peaks at n = {peak.n}: {peak[rate]:.3g} {UNITS[rate]}"
            ax.set_title(f"{title}\n({method})")
    plot.legend()


def prefetch(plot: Plot) -> None:
    case = ["matrix", "n"]
    for ax, rate, points, method in _both_rates(plot, "prefetch_ablation", "v1"):
        on, off = (
            fastest(points[chosen.fillna(False)], case).set_index(case)[rate]
            for chosen in (points.distance > 0, points.distance == 0)
        )
        if pd.notna(gain := (on - off).mean()):
            ax.set_title(f"mean gain from prefetching: {gain:+.2f} {UNITS[rate]}\n(v1, {method})")
    plot.legend()


def peaks(plot: Plot) -> None:
    """Plots each experiment's peaks: one for all the papers' kernels, and one for each other."""
    plot.height = 3.8
    (ax,) = plot.panels(1)
    for index, experiment in enumerate(plot.points.experiment.unique()):
        for points in _peak_groups(plot, experiment):
            best = points.loc[points[list(UNITS)].idxmax().unique()]
            # Where the two rates peak apart, the second peak is the bandwidth's, and is hollow.
            for hollow, peak in enumerate(best.itertuples()):
                knobs = "" if peak.kernel in PUBLISHED else peak.settings
                label = f"{experiment}: {peak.kernel}, {knobs and f'{knobs}, '}n = {peak.n}"
                (dot,) = ax.plot(peak.gflops, peak.gbytes_per_s_sl, marker(index), label=label)
                dot.set(color=colour(peak.kernel), ms=7, mfc="white" if hollow else "auto")
            colours = list(map(colour, best.kernel))
            ax.hlines(best.gbytes_per_s_sl, *quartiles(best), colors=colours, linewidth=0.8)
    ax.set(xlabel="GFLOP/s", xlim=(0, 1.05 * ax.get_xlim()[1]))
    ax.set_title("each experiment's best GFLOP/s (filled) and best GB/s (hollow)")
    y_from_zero(ax, "effective GB/s")
    plot.legend()


def _peak_groups(plot: Plot, experiment: str) -> Iterator[pd.DataFrame]:
    method = plot.results.claims.method("SL", experiment)
    timed = _by_statistic(plot.points[plot.points.experiment == experiment], method["statistic"])
    timed = on_papers_threads(timed, method["threads"])
    published = timed[timed.kernel.isin(PUBLISHED)]
    if len(published):
        stated = published.unroll.isna() | published.unroll.isin(np.ravel(method.get("unroll", [])))
        yield published[stated] if "unroll" in method and stated.any() else published
    for _, own in timed.drop(published.index).groupby(["kernel", "settings"], sort=False):
        yield own


def _both_rates(
    plot: Plot, experiment: str, kernel: str
) -> Iterator[tuple[Axes, str, pd.DataFrame, str]]:
    """Draws each rate against n. Yields its panel, its column, and the kernel's points that the
    claims read, with their method in words."""
    method = plot.results.claims.method("SL", experiment)
    points = _by_statistic(plot.points, method["statistic"])
    claimed = on_papers_threads(points[points.kernel == kernel], method["threads"])
    words = f"{STATISTIC_LABELS[method['statistic']]}, {shared_settings(claimed, ['threads'])}"
    for ax, rate in zip(plot.panels(2), UNITS, strict=True):
        draw_by_width(ax, points, rate)
        y_from_zero(ax, UNITS[rate])
        yield ax, rate, claimed, words


def _by_statistic(points: pd.DataFrame, statistic: str) -> pd.DataFrame:
    """Returns the points with that statistic's time and rates in place of the median's."""
    seconds = points[STATISTICS[statistic]]
    rates = {rate: points[rate] * points.seconds / seconds for rate in UNITS}
    return points.assign(seconds=seconds, **rates)
