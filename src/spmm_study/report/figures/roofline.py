"""Stratum-Roofline's figure 3, and the same points against the caches' roofs."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spmm_cy.kernels.registry import LIBRARY_KERNELS, PUBLISHED
from spmm_study.models.ceilings import GIGA, Ceilings, bandwidths
from spmm_study.report.figures import published
from spmm_study.report.figures.curves import draw_spans, on_papers_threads, quartiles
from spmm_study.report.figures.labels import describe
from spmm_study.report.figures.plot import SMALL, Plot
from spmm_study.report.figures.style import BLACK, DASHES, GREY, Look
from spmm_study.report.results import PlatformResults, listed, plural
from spmm_study.report.traffic import LEVELS, traffic_by_point

FMA, ONE_THREAD = "FMA", "triad on one thread"
ROOFS: dict[str, Look] = {
    "L1": {"color": GREY, "linestyle": DASHES[2]},
    "L2": {"color": GREY, "linestyle": DASHES[3]},
    "L3": {"color": GREY, "linestyle": DASHES[1]},
    "memory": {"color": BLACK},
    ONE_THREAD: {"color": GREY, "linewidth": 0.5},
}
THEIRS = "#9467BD"  # the colour of the published roofs
HEIGHT = 17  # in ems, for the three decades between the slowest point and the highest peak
MIN_INTENSITY = 0.1  # flop a byte, at which the roofs begin


def roofline(plot: Plot) -> None:
    if (machine := plot.results.machine) is None:
        return plot.note("No calibration of this platform.")
    best = roof_shares(plot.results, _peaks(plot))
    threads = int(best.threads.max() if len(best) else plot.points.threads.max())
    peak, triad = machine.value("fma_peak", threads), machine.value("triad", 1)
    roofs = {level: rate / GIGA for level, rate in bandwidths(machine, threads).items()}
    rates = listed(f"{level} {rate:,.0f}" for level, rate in roofs.items())
    plot.note(f"Roofs on {plural(threads, 'thread')}: {rates} GB/s; FMA {peak:,.0f} GFLOP/s.")

    looks = [plot.looks.dot(p.kernel, (p.matrix, p.build)) for p in best.itertuples()]
    # The paper's count is of every load, so of the caches only L1's roof bounds it.
    by_paper = plot.panel("by SR's byte count", height=HEIGHT)
    _roofs(by_paper, peak, {"L1": roofs["L1"], "memory": roofs["memory"], ONE_THREAD: triad})
    if plot.results.repeats_a_paper:
        _published(plot, by_paper)
    by_model = plot.panel("by the model's traffic at the level that binds", height=HEIGHT)
    _roofs(by_model, peak, roofs)
    for point, look in zip(best.itertuples(), looks, strict=True):
        by_paper.plot(point.gflops / point.gbytes_per_s, point.gflops, **look)
        by_model.plot(point.intensity, point.gflops, **look)
    if len(best):
        _shares(plot, best, looks)


def roof_shares(results: PlatformResults, points: pd.DataFrame) -> pd.DataFrame:
    """Adds the roof that needs the longest for the model's traffic, and the point's share of it.

    `intensity` is by that level's bytes. Under the FMA peak it is by the next roof's.
    """
    assert results.machine is not None
    traffic, rows = traffic_by_point(results), []
    for point in points.itertuples():
        moved, rates = traffic.loc[point.Index], bandwidths(results.machine, point.threads)
        seconds = (moved / pd.Series(rates)).reindex(LEVELS).dropna()
        if seconds.empty:
            rows.append((None, np.nan, np.nan))
            continue
        level, flops = seconds.idxmax(), point.problem.flops
        seconds[FMA] = flops / Ceilings.of(results.machine, point.threads).flops(
            point.problem.itemsize
        )
        rows.append((seconds.idxmax(), seconds.max() / point.seconds, flops / moved[level]))
    return points.join(pd.DataFrame(rows, points.index, ["roof", "share", "intensity"]))


def _peaks(plot: Plot) -> pd.DataFrame:
    """Of each kernel that the paper plots, of `tuned` and of a study's own.

    As in the claims, each experiment has its own peak: two jobs' times were not interleaved.
    """
    shown = on_papers_threads(plot.points, plot.results.claims.papers["SR"]["threads"])
    own = ~shown.kernel.isin([*PUBLISHED, *LIBRARY_KERNELS]) & (shown.build != "peer")
    shown = shown[own | shown.kernel.isin(["reference", "tiled_prefetch", "tuned"])]
    if (generated := shown.family != "file").any() and not own.any():  # the paper's matrices
        shown = shown[generated]
    shown = shown[shown.stratum.isna() & (shown.nnz > 0)].sort_values("gflops", ascending=False)
    each = ["kernel", "matrix", "experiment", "build"]
    return shown.drop_duplicates(each).sort_values(each)


def _published(plot: Plot, ax: Axes) -> None:
    """The paper's own figure. It gives no bandwidth, and so no intensity, for the novec build."""
    claims = plot.study.claims
    stated = [p for p in claims.plotted if "gbytes_per_s" in p or p["experiment"] == "simd"]
    ceilings = [claims.by_name.get(name) for name in ("sr_fma_peak", "sr_bandwidth", "sr_triad")]
    if stated and all(ceilings):
        peak, memory, triad = (claim.published for claim in ceilings if claim)
        x = np.array([MIN_INTENSITY, peak / memory, 2 * peak / memory])
        for rate, what, dashes in (
            (memory, f"roof, {memory:g} GB/s and {peak:g} GFLOP/s", "-"),
            (triad, f"{ONE_THREAD}, {triad:g} GB/s", "--"),
        ):
            label = published.label_of(stated[0] | {"label": what})
            ax.plot(x, np.minimum(peak, rate * x), dashes, c=THEIRS, lw=0.7, label=label)
    for point in stated:
        at = point["gflops"] / point["gbytes_per_s"] if "gbytes_per_s" in point else None
        setting = point["matrix"], point["build"]
        look = (plot.looks.dot if at else plot.looks.of)(point.get("kernel"), setting)
        label = published.label_of(point, missing="" if at else "GB/s")
        published.mark(plot, ax, at, point["gflops"], point, look, label)


def _roofs(ax: Axes, peak: float, roofs: dict[str, float]) -> None:
    for name, rate in roofs.items():
        ridge = peak / max(rate, roofs["memory"])
        x, look = np.array([min(MIN_INTENSITY, ridge), ridge]), ROOFS.get(name, ROOFS["L3"])
        ax.plot(x, rate * x, label=name if name == ONE_THREAD else f"{name} roof", **look)
    ridges = peak / max(roofs.values()), 2 * peak / roofs["memory"]
    ax.plot(ridges, [peak, peak], color=BLACK, linewidth=1.6, label="FMA peak")
    ax.set(xscale="log", yscale="log", xlabel="intensity (flop/byte)", ylabel="GFLOP/s")


def _name(point: pd.Series) -> str:
    build = ["build"] * (point.build not in ("native", "package"))
    return f"{point.experiment}: {describe(point, ['kernel', *build, 'matrix', 'n'])}"


def _shares(plot: Plot, best: pd.DataFrame, looks: list[Look]) -> None:
    """A row for each point, which is also the key to their markers."""
    values = [
        f"{point.share:.0%} of {point.roof}" if point.share > 0 else "no model"
        for point in best.itertuples()
    ]
    rows = dict(enumerate(_name(point) for _, point in best.iterrows()))
    ax = plot.panel("", SMALL, rows=rows, values=dict(enumerate(values)))
    shares = 100 * best.share.to_numpy(float)
    low, high = (shares * rate / best.gflops.to_numpy(float) for rate in quartiles(best))
    for y, look in enumerate(looks):
        ax.plot(np.nan_to_num(shares[y]), y, clip_on=False, **look)
        draw_spans(ax, (low[y], high[y]), (y, y), look["color"])
    ax.axvline(100, color=BLACK, linewidth=0.9)
    ax.set(xlabel="share of its roof (%)", ylim=(len(best) - 0.4, -0.6))
    if len(above := shares[shares > 100]):
        count = f"{len(above)} of {plural(np.isfinite(shares).sum(), 'point')}"
        plot.note(f"Above its roof: {count}, by up to {above.max() - 100:.0f}%.")
