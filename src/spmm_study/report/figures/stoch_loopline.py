"""The three figures of Stoch-Loopline. Bandwidth is by that paper's byte count.

The statistic, threads and unrolling are those of the claims, so that both name the same peak.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spmm_cy.kernels.registry import PUBLISHED
from spmm_study.report.figures import published
from spmm_study.report.figures.curves import by_statistic, draw_spans, on_papers_threads, quartiles
from spmm_study.report.figures.experiment import as_in_the_paper, draw_panels, roles_of
from spmm_study.report.figures.labels import axis_label
from spmm_study.report.figures.plot import Plot
from spmm_study.report.figures.style import BLACK
from spmm_study.report.points import fastest
from spmm_study.report.results import listed

RATES = ["gflops", "gbytes_per_s_sl"]


def kblocked(plot: Plot) -> None:
    for ax, rate, points in _both_rates(plot, "kblocked", "kblocked"):
        peak = points.loc[points[rate].idxmax()]
        ax.axvline(peak.n, color=BLACK, linewidth=0.7, linestyle="--", label="kblocked's peak")
        _add_title(ax, f"kblocked peaks at n = {peak.n}: {peak[rate]:.3g} {axis_label(rate)}")


def prefetch(plot: Plot) -> None:
    for ax, rate, points in _both_rates(plot, "prefetch_ablation", "v1"):
        on, off = (
            fastest(points[chosen.fillna(False)], ["n"]).set_index("n")[rate]
            for chosen in (points.distance > 0, points.distance == 0)
        )
        if pd.notna(gain := (on - off).mean()):
            _add_title(ax, f"v1's mean gain from prefetching: {gain:+.2f} {axis_label(rate)}")


def _both_rates(
    plot: Plot, experiment: str, kernel: str
) -> Iterator[tuple[Axes, str, pd.DataFrame]]:
    """Draws each rate against n. Yields the panels with the kernel's points that claims read."""
    method = plot.results.claims.method("SL", experiment)
    points = as_in_the_paper(plot, method["statistic"])
    claimed = on_papers_threads(points[points.kernel == kernel], method["threads"])
    for rate in RATES:
        for ax, own in draw_panels(plot, points, roles_of(plot.study.points, {"x": "n"}), rate):
            if len(own := claimed[claimed.index.isin(own.index)]):
                yield ax, rate, own


def _add_title(ax: Axes, line: str) -> None:
    ax.set_title(f"{ax.get_title()}\n{line}".strip())


def peaks(plot: Plot) -> None:
    """Plots each experiment's peaks: one for all the papers' kernels, and one for each other."""
    ax, widths = plot.panel(), []
    for experiment in plot.points.experiment.unique():
        for points in _peak_groups(plot, experiment):
            # The two rates may peak in different runs.
            for _, best in points.loc[points[RATES].idxmax().unique()].groupby("kernel"):
                kernel, knobs = best.kernel.iloc[0], best.settings.iloc[0]
                knobs = "" if kernel in PUBLISHED else knobs
                label = listed(filter(None, [f"{experiment}: {kernel}", knobs]))
                look, y = plot.looks.dot(kernel, (experiment, knobs)), best[RATES[1]]
                ax.plot(best.gflops, y, label=label, **look)
                draw_spans(ax, quartiles(best), (y, y), look["color"])
                widths.append(f"{label} at n = {' and '.join(map(str, best.n))}")
    _published_peaks(plot, ax)
    ax.set(xscale="log", yscale="log", xlabel=axis_label(RATES[0]), ylabel=axis_label(RATES[1]))
    plot.note(f"Peaks: {'; '.join(widths)}.")


def _published_peaks(plot: Plot, ax: Axes) -> None:
    """The paper states only one rate of some, and those are lines."""
    stated = published.stated(plot, plot.points, *RATES)
    for point in stated:
        own = [each for each in stated if each["experiment"] == point["experiment"]]
        if any(point.get(rate) == max(each.get(rate, 0) for each in own) for rate in RATES):
            x, y = map(point.get, RATES)
            missing = listed(axis_label(rate) for rate in RATES if rate not in point)
            look = plot.looks.of(point.get("kernel"), (point["experiment"], ""))
            look |= {"linestyle": "-" if missing else ""}
            published.mark(plot, ax, x, y, point, look, published.label_of(point, ["n"], missing))
    if stated and (highest := plot.study.claims.by_name.get("sl_highest_bandwidth")):
        point = stated[0] | {"label": "highest bandwidth"}
        label = published.label_of(point, missing=axis_label("gflops"))
        published.mark(
            plot, ax, None, highest.published, point, plot.looks.of(None, "highest"), label
        )


def _peak_groups(plot: Plot, experiment: str) -> Iterator[pd.DataFrame]:
    method = plot.results.claims.method("SL", experiment)
    timed = by_statistic(plot.points[plot.points.experiment == experiment], method["statistic"])
    timed = on_papers_threads(timed, method["threads"])
    papers = timed[timed.kernel.isin(PUBLISHED)]
    if len(papers):
        stated = papers.unroll.isna() | papers.unroll.isin(np.ravel(method.get("unroll", [])))
        yield papers[stated] if "unroll" in method and stated.any() else papers
    for _, own in timed.drop(papers.index).groupby(["kernel", "settings"], sort=False):
        yield own
