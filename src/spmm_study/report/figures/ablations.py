"""One setting at a time: tile, prefetch distance, vectorisation, strata, page placement."""

from spmm_cy.analysis.strata import STRATA
from spmm_study.report.figures.curves import curves, draw, draw_by_width, draw_envelope, quartiles
from spmm_study.report.figures.plot import Plot
from spmm_study.report.figures.style import BLACK, GREY, printable, shared_settings, y_from_zero
from spmm_study.report.results import listed, plural


def tile(plot: Plot) -> None:
    _against_knob(plot, "tile", "tile (columns)")


def prefetch_distance(plot: Plot) -> None:
    """The kernels look ahead within a row, so a distance that no row exceeds prefetches nothing."""
    distances = _against_knob(plot, "distance", "distance (entries ahead)")
    longest = {p.matrix: plot.results.matrix_of(p)["row_max"] for p in plot.points.itertuples()}
    notes = [
        f"On {printable(matrix)}, whose longest row has {entries:,} entries, "
        f"nothing is prefetched at distance {listed(too_far)}."
        for matrix, entries in longest.items()
        if (too_far := [distance for distance in distances if distance >= max(entries, 1)])
    ]
    if notes:
        plot.figure.supxlabel("\n".join(notes), x=0.005, ha="left", fontsize=8.5)
    for x, distance in enumerate(distances):
        if distance >= max(1, *longest.values()):
            for ax in plot.figure.axes:
                ax.axvspan(x - 0.3, x + 0.3, color=GREY, alpha=0.2, linewidth=0)


def _against_knob(plot: Plot, knob: str, label: str) -> list[int]:
    """A panel for each width, in which a kernel without the knob is a horizontal line.

    Returns the knob's values, which stand at x = 0, 1, and so on.
    """
    values = sorted(plot.points[knob].dropna().unique())
    points = plot.points.assign(x=plot.points[knob].rank(method="dense") - 1)
    widths, lines = sorted(points.n.unique()), list(curves(points, ["n", knob]))
    panels = plot.panels(len(widths), sharey=True)
    for ax, n in zip(panels, widths, strict=True):
        for curve in lines:
            own = curve.points[curve.points.n == n]
            if own[knob].count():
                draw(ax, curve._replace(points=own), "x")
            elif len(own):
                ax.axhline(own.gflops.max(), label=curve.label, **curve.line).set_marker("")
        ax.set_xticks(range(len(values)), map(str, values))
        ax.set(xlabel=label, title=f"n = {n}")
    y_from_zero(panels[0], "GFLOP/s")
    plot.legend()
    return values


def bars(plot: Plot) -> None:
    """Plots a bar for each kernel configuration, in a panel for each width and thread count."""
    case = ["n", "threads"]
    configurations, cases = list(curves(plot.points, case)), plot.points.groupby(case)
    plot.height = 1.2 + 0.24 * len(configurations)
    panels = plot.panels(len(cases), sharey=True)
    for ax, (_, points) in zip(panels, cases, strict=True):
        for y, each in enumerate(configurations):
            if len(best := points[points.index.isin(each.points.index)].nsmallest(1, "seconds")):
                (low,), (high,), (rate,) = *quartiles(best), best.gflops
                ax.barh(y, rate, color=each.line["color"], height=0.7)
                ax.plot([low, high], [y, y], color=BLACK, linewidth=0.9)
                ax.text(high, y, f" {rate:.3g}", va="center", fontsize=7.5)
        ax.set(xlabel="GFLOP/s", title=shared_settings(points, case) if len(cases) > 1 else "")
        ax.margins(x=0.08 * (1 + len(cases) / 2))
        ax.grid(axis="y", visible=False)
    panels[0].set_yticks(range(len(configurations)), [each.label for each in configurations])
    panels[0].set_ylim(len(configurations) - 0.4, -0.6)


def strata(plot: Plot) -> None:
    """Plots whole matrices on each thread count above, and each stratum on the most below."""
    whole, parts = plot.points[plot.points.stratum.isna()], plot.points.dropna(subset="stratum")
    parts = parts[parts.threads == parts.threads.max()]
    parts = parts.sort_values("stratum", key=lambda s: s.map(list(STRATA).index), kind="stable")
    by = ["matrix", "threads"]
    rows = [row for row in (whole.groupby(by), parts.groupby(by, sort=False)) if len(row)]
    columns = max(map(len, rows))
    plot.widen(columns)
    plot.height *= 1.7 if len(parts) else 1
    grid = plot.figure.add_gridspec(len(rows), columns)
    for i, row in enumerate(rows):
        for j, ((matrix, threads), points) in enumerate(row):
            ax = plot.figure.add_subplot(grid[i, j])
            draw_by_width(ax, points, max_ticks=5)
            draw_envelope(ax, plot.results, points)
            ax.set_title(f"{printable(matrix, 20)}\n{plural(threads, 'thread')}")
            y_from_zero(ax, "" if j else "GFLOP/s")
    plot.legend(below=True)
