"""One knob at a time: tile, prefetch distance, vectorising, strata, page placement."""

import pandas as pd
from matplotlib.figure import Figure

from spmm_cy.analysis.statistics import STRATA
from spmm_study.report.figures.curves import curves, draw, draw_bar, draw_envelope
from spmm_study.report.figures.style import (
    GREY,
    MARGIN_INCHES,
    PANEL_INCHES,
    ROW_INCHES,
    WIDTH_LABEL,
    Look,
    Row,
    doubling_axis,
    plain,
    platform_rows,
    setting,
)
from spmm_study.report.results import Results, count


def tile(figure: Figure, results: Results) -> None:
    for row in platform_rows(figure, results):
        _against_knob(row, "tile", "tile (columns)")


def prefetch_distance(figure: Figure, results: Results) -> None:
    for row in platform_rows(figure, results):
        _against_knob(row, "distance", "distance (entries ahead)")
        _mark_idle_distances(row)


def _mark_idle_distances(row: Row) -> None:
    """The kernels look ahead within a row, so a distance that no row exceeds prefetches nothing."""
    distances = sorted(row.points.distance.dropna().unique())
    longest = {p.matrix: row.results.matrix_of(p)["row_max"] for p in row.points.itertuples()}
    notes = [
        f"On {plain(matrix)}, whose longest row has {entries:,} entries, "
        f"nothing is prefetched at distance {', '.join(idle)}."
        for matrix, entries in longest.items()
        if (idle := [str(distance) for distance in distances if distance >= max(entries, 1)])
    ]
    if notes:
        row.figure.supxlabel("\n".join(notes), x=0.005, ha="left", fontsize=8.5)
    for place, distance in enumerate(distances):
        if distance >= max(1, *longest.values()):
            for ax in row.figure.axes:
                ax.axvspan(place - 0.3, place + 0.3, color=GREY, alpha=0.2, linewidth=0)


def _against_knob(row: Row, knob: str, label: str) -> None:
    """A panel for each width. A kernel that lacks the knob is a level line."""
    values = sorted(row.points[knob].dropna().unique())
    points = row.points.assign(
        place=[values.index(v) if pd.notna(v) else -1 for v in row.points[knob]]
    )
    widths, lines = sorted(points.n.unique()), list(curves(points, ["n", knob]))
    panels = row.panels(len(widths), sharey=True)
    for ax, n in zip(panels, widths, strict=True):
        for curve in lines:
            at_width = curve.points[curve.points.n == n]
            if at_width[knob].count():
                draw(ax, curve, "place", n=n)
            elif not at_width.empty:
                level: Look = curve.look | {"marker": ""}
                ax.axhline(at_width.gflops.max(), label=curve.label, **level)
        ax.set_xticks(range(len(values)), map(str, values))
        ax.set(xlabel=label, title=f"n = {n}")
    panels[0].set(ylabel="GFLOP/s", ylim=(0, 1.05 * panels[0].get_ylim()[1]))
    row.legend()


def simd(figure: Figure, results: Results) -> None:
    _as_bars(figure, results)


def placement(figure: Figure, results: Results) -> None:
    _as_bars(figure, results)


def _as_bars(figure: Figure, results: Results) -> None:
    """A bar for each way of running each kernel, and a panel for each width and team."""
    cell = ["n", "threads"]
    most = len(list(curves(results.points, cell)))
    for row in platform_rows(figure, results, inches=1.2 + 0.24 * most):
        ways, cells = list(curves(row.points, cell)), row.points.groupby(cell)
        panels = row.panels(len(cells), sharey=True)
        for ax, (_, points) in zip(panels, cells, strict=True):
            for place, way in enumerate(ways):
                if len(shown := way.points[way.points.index.isin(points.index)]):
                    draw_bar(ax, place, shown)
            ax.set(xlabel="GFLOP/s", title=setting(points, cell) if len(cells) > 1 else "")
            ax.margins(x=0.08 * (1 + len(cells) / 2))
            ax.grid(axis="y", visible=False)
        panels[0].set_yticks(range(len(ways)), [way.label for way in ways])
        panels[0].set_ylim(len(ways) - 0.4, -0.6)


def strata(figure: Figure, results: Results) -> None:
    """Whole matrices above, a stratum alone below; all on the most threads, and on one."""
    alone = results.points.stratum.notna().any()
    for row in platform_rows(figure, results, inches=ROW_INCHES * (1.7 if alone else 1)):
        whole = row.points[row.points.stratum.isna()].groupby(["matrix", "threads"])
        parts = _in_stratum_order(row.points[row.points.stratum.notna()])
        levels = [level for level in (whole, parts) if len(level)]
        most = max(map(len, levels))
        row.make_room(across=MARGIN_INCHES + PANEL_INCHES * most)
        grid = row.figure.add_gridspec(len(levels), most)
        for down, level in enumerate(levels):
            for across, ((matrix, threads), points) in enumerate(level):
                ax = row.figure.add_subplot(grid[down, across])
                for curve in curves(points, ["n"]):
                    draw(ax, curve, "n")
                draw_envelope(ax, row, points)
                ax.set(title=f"{plain(matrix, 20)}\n{count(threads, 'thread')}", ylim=(0, None))
                ax.set_ylabel("" if across else "GFLOP/s")
                doubling_axis(ax, points.n, WIDTH_LABEL, most_labels=5)
        row.legend(below=True)


def _in_stratum_order(points: pd.DataFrame) -> list[tuple[tuple[str, int], pd.DataFrame]]:
    """The strata that were timed alone, on the most threads, shortest rows first."""
    groups = points[points.threads == points.threads.max()].groupby(["matrix", "threads"])
    return sorted(groups, key=lambda group: list(STRATA).index(group[1].stratum.iloc[0]))
