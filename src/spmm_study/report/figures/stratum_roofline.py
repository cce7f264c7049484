"""The sweeps of Stratum-Roofline: width, threads, strata and prefetch distance."""

from spmm_cy.analysis.strata import STRATA
from spmm_study.models.ceilings import GIGA
from spmm_study.models.registry import stratum_published
from spmm_study.report.figures.curves import CASE, curves
from spmm_study.report.figures.experiment import Drawn, Roles, draw_panels, grid, roles_of
from spmm_study.report.figures.labels import printable
from spmm_study.report.figures.plot import LARGE, SMALL, Plot
from spmm_study.report.figures.style import BLACK, GREY
from spmm_study.report.points import fastest
from spmm_study.report.results import listed

FORMULA = "SR's formula on this machine"


def width(plot: Plot) -> None:
    """Plots the paper's matrix in full, and a user's matrices in small panels below it."""
    points, roles = plot.points, roles_of(plot.study.points, {"x": "n"})
    reference = fastest(points[points.kernel == "reference"], CASE)[[*CASE, "seconds"]]
    before = points[CASE].merge(reference, "left", CASE).seconds.to_numpy(float)
    points = points.assign(speedup=before / points.seconds)
    first = points.matrix == points.matrix[(points.family == "file").idxmin()]
    _formula(plot, draw_panels(plot, points[first], roles, "gflops", LARGE))
    compared = points[first].dropna(subset="speedup")
    for panel in draw_panels(plot, compared, roles, "speedup", LARGE):
        _padded(plot, panel)
    _formula(plot, draw_panels(plot, points[~first], roles, "gflops", SMALL))


def _padded(plot: Plot, panel: Drawn) -> None:
    """Plots the speed-up that counting a whole tile as work would give."""
    tiled = panel.points[panel.points.kernel == "tiled_prefetch"]
    tile = tiled.tile.min()
    tiled = fastest(tiled[(tiled.tile == tile) & (tiled.n <= tile)], ["n"]).sort_values("n")
    if len(tiled):
        label = f"tile {tile}, padding counted as work"
        look = plot.looks.of("tiled_prefetch", "padded")
        panel.ax.plot(tiled.n, tiled.speedup * tile / tiled.n, label=label, alpha=0.5, **look)


def strata(plot: Plot) -> None:
    """Plots whole matrices first, and then each stratum."""
    order = {name: place for place, name in enumerate(STRATA, 1)}
    points = plot.points.sort_values("stratum", key=lambda s: s.map(order).fillna(0), kind="stable")
    _formula(plot, draw_panels(plot, points, roles_of(plot.study.points, {"x": "n"}), "gflops"))


def _formula(plot: Plot, panels: list[Drawn]) -> None:
    """Plots what the paper's model predicts for this machine at each width."""
    if (machine := plot.results.machine) is None:
        return
    for ax, points in panels:
        widths, rates = fastest(points, ["n"]).sort_values("n"), []
        for point in widths.itertuples():
            seconds = stratum_published(point._asdict(), plot.results.matrix_of(point), machine)
            rates.append(point.problem.flops / seconds / GIGA if seconds else float("nan"))
        ax.plot(widths.n, rates, "_--", color=GREY, linewidth=0.9, label=FORMULA)


def scaling(plot: Plot) -> None:
    """Plots every platform on the same axes."""
    points = plot.points.assign(efficiency=100.0)
    roles = Roles("threads", roles_of(points, {"x": "threads"}).panels)
    for curve in curves(plot, points, ["threads", *roles.panels]):
        for _, own in curve.points.groupby(["kernel", *roles.panels], dropna=False):
            each = own.gflops / own.threads
            points.loc[own.index, "efficiency"] = 100 * each / each[own.threads.idxmin()]
    draw_panels(plot, points, roles, "gflops")
    for ax, _ in draw_panels(plot, points, roles, "efficiency"):
        ax.axhline(100, color=BLACK, linewidth=0.6, zorder=1, label="perfect scaling")
        ax.set_yscale("linear")


def prefetch_distance(plot: Plot) -> None:
    """The kernels look ahead within a row, so a distance that no row exceeds prefetches nothing."""
    for ax, points in grid(plot):
        longest = max(plot.results.matrix_of(point)["row_max"] for point in points.itertuples())
        idle = sorted(d for d in points.distance.dropna().unique() if d >= max(longest, 1))
        for distance in idle:
            ax.axvspan(distance / 1.15, distance * 1.15, color=GREY, alpha=0.2, linewidth=0)
        if idle:
            plot.note(
                f"On {listed(map(printable, points.matrix.unique()))}, whose longest row has "
                f"{longest:,} entries, nothing is prefetched at distance {listed(idle)}."
            )
