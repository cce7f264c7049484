"""The three figures of Stratum-Roofline."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, NullFormatter

from spmm_study.report.figures.curves import (
    curves,
    draw,
    draw_envelope,
    on_papers_threads,
    quartiles,
)
from spmm_study.report.figures.style import (
    GREY,
    INK,
    MARKERS,
    ROW_INCHES,
    WIDTH_LABEL,
    Look,
    Row,
    colour,
    doubling_axis,
    plain,
    platform_rows,
    setting,
)
from spmm_study.report.points import fastest
from spmm_study.report.results import Results, count

THREADS = 48  # the paper's, on which config/claims.yaml judges its peaks

# The width figure gives each further matrix a small panel, up to this many.
ACROSS, MAX_FURTHER = 5, 20
SMALL_INCHES = 1.45


def width(figure: Figure, results: Results) -> None:
    """The paper's matrix in full, and a user's matrices in small panels below it."""
    files_last = results.points.sort_values("family", key=_is_file, kind="stable")
    first, *further = list(files_last.matrix.unique()) or [None]
    shown = further[:MAX_FURTHER]
    heights = [ROW_INCHES, *[SMALL_INCHES] * math.ceil(len(shown) / ACROSS)]
    for row in platform_rows(figure, results, inches=sum(heights) + 0.4):
        grid = row.figure.add_gridspec(len(heights), 2 * ACROSS, height_ratios=heights)
        rate, gain = map(row.figure.add_subplot, (grid[0, :ACROSS], grid[0, ACROSS:]))
        points = row.points[row.points.matrix == first]
        _rates(rate, row, points)
        _gain_over_reference(gain, points)
        rate.set(
            title=setting(points, ["matrix", "nnz"]) if further else "throughput", ylabel="GFLOP/s"
        )
        for ax in (rate, gain):
            doubling_axis(ax, points.n, WIDTH_LABEL)
        for place, name in enumerate(shown):
            down, across = divmod(place, ACROSS)
            ax = row.figure.add_subplot(grid[1 + down, 2 * across : 2 * across + 2])
            points = row.points[row.points.matrix == name]
            _rates(ax, row, points)
            ax.set(title=plain(name, 22), ylabel="" if across else "GFLOP/s")
            doubling_axis(ax, points.n, "n" if place + ACROSS >= len(shown) else "", most_labels=4)
        if further != shown:
            rate.set_title(f"{rate.get_title()}\n(below: {len(shown)} of {len(further)} more)")
        row.legend(below=True)


def _is_file(family: pd.Series) -> pd.Series:
    return family == "file"


def _rates(ax: Axes, row: Row, points: pd.DataFrame) -> None:
    for curve in curves(points, ["n"]):
        draw(ax, curve, "n")
    draw_envelope(ax, row, points)
    ax.set_ylim(0, None)


def _gain_over_reference(ax: Axes, points: pd.DataFrame) -> None:
    """The honest ratio, and the one that counting a whole tile as work would give."""
    cell = ["matrix", "dtype", "n", "threads"]
    reference = fastest(points[points.kernel == "reference"], cell).set_index(cell).seconds
    points = points.join(reference.rename("reference"), on=cell)
    points["gain"] = points.reference / points.seconds
    for curve in curves(points, ["n"]):
        draw(ax, curve, "n", "gain")
    tiled = points[points.kernel == "tiled_prefetch"]
    tiled = fastest(tiled[(tiled.tile == tiled.tile.min()) & (tiled.n <= tiled.tile)], ["n"])
    if tiled.gain.count():
        tiled = tiled.sort_values("n")
        ax.plot(
            tiled.n,
            tiled.gain * tiled.tile / tiled.n,
            "o:",
            color=colour("tiled_prefetch"),
            markerfacecolor="white",
            label=f"tiled_prefetch if its padded tile of {tiled.tile.min()} were counted as work",
        )
    ax.set(ylabel="times as fast", title="gain over the reference kernel")
    if points.gain.count():
        ax.set_yscale("log", base=2)
        ax.set_ylim(min(0.5, ax.get_ylim()[0]), max(2, ax.get_ylim()[1]))
        ax.yaxis.set_major_formatter(FormatStrFormatter("%g"))


def scaling(figure: Figure, results: Results) -> None:
    for row in platform_rows(figure, results):
        rate, efficiency = row.panels(2)
        for curve in curves(row.points, ["threads"]):
            draw(rate, curve, "threads")
            first = curve.points.sort_values(["threads", "seconds"]).iloc[0]
            ideal = first.gflops * curve.points.threads / first.threads
            curve.points["efficiency"] = 100 * curve.points.gflops / ideal
            draw(efficiency, curve, "threads", "efficiency")
        efficiency.axhline(100, color=INK, linewidth=0.8, linestyle="--", label="perfect scaling")
        rate.set(ylabel="GFLOP/s", title="throughput", ylim=(0, None))
        efficiency.set(ylabel="parallel efficiency (%)", title="efficiency")
        efficiency.set_ylim(0, 1.05 * efficiency.get_ylim()[1])
        for ax in (rate, efficiency):
            doubling_axis(ax, row.points.threads, "threads")
        row.legend()


def roofline(figure: Figure, results: Results) -> None:
    for row in platform_rows(figure, results, inches=3.8):
        if row.platform not in results.machines:
            row.say("no calibration of this platform")
            continue
        whole, detail = row.panels(2, width_ratios=[3, 2])
        points = on_papers_threads(row.points, THREADS)
        machine, threads = results.machines[row.platform], int(points.threads.max())
        peak = machine.value("fma_peak", threads)
        node, one = machine.value("bandwidth", threads), machine.value("triad", 1)
        best = _operating_points(points)
        intensity = np.array([0.05, peak / node, max(4 * peak / node, 1)])

        whole.axhline(peak, color=GREY, linestyle=":", label=f"FMA peak, {peak:,.0f} GFLOP/s")
        label = f"triad on {count(threads, 'thread')}, {node:,.1f} GB/s"
        whole.plot(intensity, np.minimum(peak, node * intensity), color=INK, label=label)
        label = f"triad on one thread, {one:,.1f} GB/s"
        reach = np.array([intensity[0], min(intensity[-1], peak / one)])
        whole.plot(reach, one * reach, "--", color=GREY, label=label)

        for place, point in enumerate(best.itertuples()):
            look: Look = {"color": colour(point.kernel), "marker": MARKERS[place % len(MARKERS)]}
            build = "" if point.build in ("native", "package") else f" ({point.build})"
            way = f"{point.kernel}{build}, {plain(point.matrix)}"
            label = f"{point.experiment}: {way}, n = {point.n}"
            x = point.gflops / point.gbytes_per_s
            whole.plot(x, point.gflops, linestyle="", label=label, markersize=5, **look)
            detail.plot(place, 100 * point.gflops / min(peak, node * x), markersize=6, **look)
        roofs = np.minimum(peak, node * best.gflops / best.gbytes_per_s).to_numpy()
        low, high = (100 * rate / roofs for rate in quartiles(best))
        detail.vlines(range(len(best)), low, high, colors=list(map(colour, best.kernel)))
        detail.axhline(100, color=INK)
        detail.set(
            ylabel="share of the roof (%)", xticks=[], xlabel="the same points, side by side"
        )
        detail.set_ylim(0, 1.05 * detail.get_ylim()[1])

        whole.set(xscale="log", yscale="log", ylabel="GFLOP/s")
        whole.set_xlabel("intensity by the paper's byte count (flop/byte)")
        for axis in (whole.xaxis, whole.yaxis):
            axis.set_major_formatter(FormatStrFormatter("%g"))
            axis.set_minor_formatter(NullFormatter())
        row.legend()


def _operating_points(points: pd.DataFrame) -> pd.DataFrame:
    """The peak of each kernel that the paper plots, and of `tuned`, on the paper's matrices.

    As in the claims, each experiment has its own peak: two jobs' times were not interleaved.
    """
    shown = points[points.kernel.isin(["reference", "tiled_prefetch", "tuned"])]
    if not _is_file(shown.family).all():
        shown = shown[~_is_file(shown.family)]
    shown = shown[shown.stratum.isna() & (shown.nnz > 0)].sort_values("gflops", ascending=False)
    each = ["kernel", "matrix", "experiment", "build"]
    return shown.drop_duplicates(each).sort_values(each)
