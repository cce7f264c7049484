"""Timed points as bars, for an experiment with no number to put on the x axis."""

from collections import defaultdict
from collections.abc import Sequence

from spmm_study.report.figures import published
from spmm_study.report.figures.curves import Curve, draw_spans, floats, quartiles
from spmm_study.report.figures.labels import axis_label, number, setting_label
from spmm_study.report.figures.plot import Plot
from spmm_study.report.figures.style import BLACK
from spmm_study.report.results import Record


def draw_bars(
    plot: Plot, series: Sequence[Curve], stated: Sequence[Record], x: str | None, y: str
) -> None:
    """Fills the last panel with a row for each point, named by its series or grouped by x.

    A logarithmic axis has no 0 for a bar to start from, and gets the markers alone.
    """
    panel, groups = plot.drawn[-1], defaultdict(list)
    ax, place = panel.ax, 0.0
    for each in series:
        measured = zip(floats(each.points[y]), *quartiles(each.points, y), strict=True)
        for setting, numbers in zip(each.points[x or "kernel"], measured, strict=True):
            groups[setting_label(x, setting) if x else each.label].append((each, *numbers))
    for name, bars in groups.items():
        panel.rows[place + (len(bars) - 1) / 2] = name
        for each, value, low, high in bars:
            if ax.get_xscale() == "linear":
                ax.barh(place, value, 0.7, color=each.look["color"], alpha=0.45, linewidth=0)
            (dot,) = ax.plot(value, place, label=each.label if x else None, **each.look)
            dot.set_linestyle("")
            draw_spans(ax, (low, high), (place, place), BLACK)
            panel.values[place] = number(float(f"{value:.3g}"))
            place += 1
        place += 0.5 if x else 0
    for point in stated:
        look = published.look_of(plot, point, series)
        published.mark(plot, ax, point[y], place, point, look, "")
        panel.rows[place] = published.label_of(point, ["n", "threads"])
        panel.values[place] = number(point[y])
        place += 1
    ax.set(xlabel=axis_label(y), ylim=(max(panel.values) + 0.6, -0.6))
    ax.grid(axis="y", visible=ax.get_xscale() == "log")
