"""The three figures of Stratum-Roofline."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spmm_study.report.figures import curves, style
from spmm_study.report.figures.plot import Plot
from spmm_study.report.figures.style import BLACK, GREY, colour, printable, y_from_zero
from spmm_study.report.points import fastest
from spmm_study.report.results import plural

# The width figure gives each further matrix a small panel, up to this many.
COLUMNS, MAX_FURTHER = 5, 20
SMALL_INCHES = 1.45


def width(plot: Plot) -> None:
    """Plots the paper's matrix in full, and a user's matrices in small panels below it."""
    files_last = plot.points.sort_values("family", key=lambda f: f == "file", kind="stable")
    first, *further = (points for _, points in files_last.groupby("matrix", sort=False))
    shown = further[:MAX_FURTHER]
    heights = [plot.height, *[SMALL_INCHES] * math.ceil(len(shown) / COLUMNS)]
    plot.height = sum(heights) + 0.4
    grid = plot.figure.add_gridspec(len(heights), 2 * COLUMNS, height_ratios=heights)

    def throughput(ax: Axes, points: pd.DataFrame, label: str, max_ticks: int) -> None:
        curves.draw_by_width(ax, points, max_ticks=max_ticks)
        curves.draw_envelope(ax, plot.results, points)
        y_from_zero(ax, label)

    left, right = map(plot.figure.add_subplot, (grid[0, :COLUMNS], grid[0, COLUMNS:]))
    throughput(left, first, "GFLOP/s", 12)
    title = style.shared_settings(first, ["matrix", "nnz"]) if further else "throughput"
    cut = f"\n(below: {len(shown)} of {len(further)} more)" if len(further) > len(shown) else ""
    left.set_title(title + cut)
    _speedup(right, first)
    for index, points in enumerate(shown):
        i, j = divmod(index, COLUMNS)
        ax = plot.figure.add_subplot(grid[1 + i, 2 * j : 2 * j + 2])
        throughput(ax, points, "" if j else "GFLOP/s", 4)
        ax.set_title(printable(points.matrix.iloc[0], 22))
        ax.set_xlabel("n" if index + COLUMNS >= len(shown) else "")
    plot.legend(below=True)


def _speedup(ax: Axes, points: pd.DataFrame) -> None:
    """Plots the measured speed-up, and the one that counting a whole tile as work would give."""
    case = ["dtype", "n", "threads"]
    reference = fastest(points[points.kernel == "reference"], case).set_index(case).seconds
    points = points.join(reference.rename("reference"), on=case)
    points["speedup"] = points.reference / points.seconds
    curves.draw_by_width(ax, points, "speedup")
    tiled = points[points.kernel == "tiled_prefetch"]
    tile = tiled.tile.min()
    tiled = fastest(tiled[(tiled.tile == tile) & (tiled.n <= tile)], ["n"]).sort_values("n")
    if tiled.speedup.count():
        label = f"tiled_prefetch if its padded tile of {tile} were counted as work"
        padded = tiled.speedup * tile / tiled.n
        ax.plot(tiled.n, padded, "o:", color=colour("tiled_prefetch"), mfc="white", label=label)
    ax.set(ylabel="speed-up", title="speed-up over the reference kernel")
    if points.speedup.count():
        ax.set_yscale("log", base=2)
        ax.set_ylim(min(0.5, ax.get_ylim()[0]), max(2, ax.get_ylim()[1]))
        style.decimal_ticks(ax.yaxis)


def scaling(plot: Plot) -> None:
    rate, efficiency = plot.panels(2)
    for curve in curves.curves(plot.points, ["threads"]):
        curves.draw(rate, curve, "threads")
        first = curve.points.sort_values(["threads", "seconds"]).iloc[0]
        ideal = first.gflops * curve.points.threads / first.threads
        curve.points["efficiency"] = 100 * curve.points.gflops / ideal
        curves.draw(efficiency, curve, "threads", "efficiency")
    efficiency.axhline(100, color=BLACK, linewidth=0.8, linestyle="--", label="perfect scaling")
    y_from_zero(rate, "GFLOP/s")
    y_from_zero(efficiency, "parallel efficiency (%)")
    for ax, title in (rate, "throughput"), (efficiency, "efficiency"):
        ax.set_title(title)
        style.log2_axis(ax, plot.points.threads, "threads")
    plot.legend()


def roofline(plot: Plot) -> None:
    if (machine := plot.results.machine) is None:
        return plot.message("no calibration of this platform")
    plot.height = 3.8
    whole, detail = plot.panels(2, width_ratios=[3, 2])
    points = curves.on_papers_threads(plot.points, plot.results.claims.papers["SR"]["threads"])
    threads = int(points.threads.max())
    peak = machine.value("fma_peak", threads)
    node, one = machine.value("bandwidth", threads), machine.value("triad", 1)

    whole.axhline(peak, color=GREY, linestyle=":", label=f"FMA peak, {peak:,.0f} GFLOP/s")
    x = np.array([0.05, peak / node, max(4 * peak / node, 1)])
    label = f"triad on {plural(threads, 'thread')}, {node:,.1f} GB/s"
    whole.plot(x, np.minimum(peak, node * x), color=BLACK, label=label)
    x = np.array([x[0], min(x[-1], peak / one)])
    whole.plot(x, one * x, "--", color=GREY, label=f"triad on one thread, {one:,.1f} GB/s")

    best = _peaks(points)
    intensity = (best.gflops / best.gbytes_per_s).to_numpy(float)
    roof = np.minimum(peak, node * intensity)
    for i, point in enumerate(best.itertuples()):
        build = "" if point.build in ("native", "package") else f" ({point.build})"
        case = f"{point.kernel}{build}, {printable(point.matrix)}, n = {point.n}"
        label, marker, c = f"{point.experiment}: {case}", style.marker(i), colour(point.kernel)
        whole.plot(intensity[i], point.gflops, marker, c=c, ms=5, label=label)
        detail.plot(i, 100 * point.gflops / roof[i], marker, c=c, ms=6)
    low, high = (100 * rate / roof for rate in curves.quartiles(best))
    detail.vlines(range(len(best)), low, high, colors=list(map(colour, best.kernel)))
    detail.axhline(100, color=BLACK)
    detail.set(xticks=[], xlabel="the same points, side by side")
    y_from_zero(detail, "share of the roofline (%)")

    whole.set(xscale="log", yscale="log", ylabel="GFLOP/s")
    whole.set_xlabel("intensity by the paper's byte count (flop/byte)")
    style.decimal_ticks(whole.xaxis, whole.yaxis)
    plot.legend()


def _peaks(points: pd.DataFrame) -> pd.DataFrame:
    """Of each kernel that the paper plots, and of `tuned`, on the paper's matrices.

    As in the claims, each experiment has its own peak: two jobs' times were not interleaved.
    """
    shown = points[points.kernel.isin(["reference", "tiled_prefetch", "tuned"])]
    if (generated := shown.family != "file").any():
        shown = shown[generated]
    shown = shown[shown.stratum.isna() & (shown.nnz > 0)].sort_values("gflops", ascending=False)
    each = ["kernel", "matrix", "experiment", "build"]
    return shown.drop_duplicates(each).sort_values(each)
