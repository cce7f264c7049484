"""The three figures of Stoch-Loopline. Bandwidth is by that paper's byte count."""

import pandas as pd
from matplotlib.figure import Figure

from spmm_cy.report.figures.curves import curves, draw, quartiles
from spmm_cy.report.figures.style import (
    INK,
    MARKERS,
    RATE_LABELS,
    WIDTH_LABEL,
    Look,
    colour,
    doubling_axis,
    platform_rows,
)
from spmm_cy.report.points import fastest
from spmm_cy.report.results import Results


def kblocked(figure: Figure, results: Results) -> None:
    for row in platform_rows(figure, results):
        blocked = row.points[row.points.kernel == "kblocked"]
        for ax, (rate, unit) in zip(row.panels(2), RATE_LABELS.items(), strict=True):
            for curve in curves(row.points, ["n"]):
                draw(ax, curve, "n", rate)
            title = ""
            if not blocked.empty:
                peak = blocked.loc[blocked[rate].idxmax()]
                ax.plot(peak.n, peak[rate], "o", c=INK, ms=11, mfc="none", label="kblocked's peak")
                title = f"kblocked peaks at n = {peak.n}: {peak[rate]:.3g} {unit}"
            ax.set(ylabel=unit, title=title, ylim=(0, 1.05 * ax.get_ylim()[1]))
            doubling_axis(ax, row.points.n, WIDTH_LABEL)
        row.legend()


def operating_points(figure: Figure, results: Results) -> None:
    for row in platform_rows(figure, results, inches=3.8):
        (ax,) = row.panels(1)
        experiments = list(row.points.experiment.unique())
        ours = row.points.kernel.str.startswith("tuned")
        for (experiment, _), points in row.points.groupby(["experiment", ours], sort=False):
            marker = MARKERS[experiments.index(experiment) % len(MARKERS)]
            peaks = points.loc[points[list(RATE_LABELS)].idxmax().unique()]
            for place, peak in enumerate(peaks.itertuples()):
                # Where the two rates peak apart, the peak of bandwidth is drawn hollow.
                shade = colour(peak.kernel)
                label = f"{experiment}: {peak.kernel}, n = {peak.n}"
                look: Look = {"color": shade, "markerfacecolor": "white" if place else shade}
                ax.plot(peak.gflops, peak.gbytes_per_s_sl, marker, ms=7, label=label, **look)
            shades = list(map(colour, peaks.kernel))
            ax.hlines(peaks.gbytes_per_s_sl, *quartiles(peaks), colors=shades, linewidth=0.8)
        ax.set(xlabel="GFLOP/s", ylabel="effective GB/s")
        ax.set_title("each experiment's best GFLOP/s (filled) and best GB/s (hollow)")
        ax.set(xlim=(0, 1.05 * ax.get_xlim()[1]), ylim=(0, 1.05 * ax.get_ylim()[1]))
        row.legend()


def prefetch(figure: Figure, results: Results) -> None:
    for row in platform_rows(figure, results):
        for ax, (rate, unit) in zip(row.panels(2), RATE_LABELS.items(), strict=True):
            for curve in curves(row.points, ["n"]):
                draw(ax, curve, "n", rate)
            gain = _mean_gain(row.points, rate)
            title = f"mean gain from prefetching: {gain:+.2f} {unit}" if pd.notna(gain) else ""
            ax.set(ylabel=unit, title=title, ylim=(0, None))
            doubling_axis(ax, row.points.n, WIDTH_LABEL)
        row.legend()


def _mean_gain(points: pd.DataFrame, rate: str) -> float:
    cell = ["matrix", "kernel", "n", "threads"]
    on, off = (
        fastest(points[chosen.fillna(False)], cell).set_index(cell)[rate]
        for chosen in (points.distance > 0, points.distance == 0)
    )
    return float((on - off).mean())
