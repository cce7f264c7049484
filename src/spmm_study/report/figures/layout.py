"""Sets text, panels and the legend one under another, at a fixed width. Lengths are in ems.

Matplotlib's own layouts neither wrap panels nor thin ticks, and take longer than the drawing.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D, ScaledTranslation, offset_copy

from spmm_study.report.figures.labels import LINE, text_height, text_width, wrap
from spmm_study.report.figures.plot import Panel
from spmm_study.report.figures.scales import set_ticks
from spmm_study.report.figures.style import GREY

EDGE, GAP = 0.3, 0.7  # around the figure, and between its parts
TICK = 0.75  # from an axis to its ticks' labels
OVERHANG = 1.2  # of the last tick's label
HANDLE = 3.8  # of a legend's entry, before its text
ASPECT, MIN_HEIGHT, MAX_HEIGHT = 0.52, 9.5, 26


def em_inches() -> float:
    return float(rcParams["font.size"]) / 72


def wrap_row(name: str, figure_width: float) -> str:
    return wrap(name, min(0.42 * figure_width, 28))


class Layout:
    def __init__(self, figure: Figure, width: float):
        self.figure, self.width, self.top = figure, width, EDGE
        self.boxes: dict[Axes, tuple[float, float, float, float]] = {}  # left, top, and size
        # The figure's height is known last, so places are measured down from its top.
        down = Affine2D().scale(em_inches(), -em_inches()) + figure.dpi_scale_trans
        self.from_top = down + ScaledTranslation(0, 1, figure.transFigure)  # type: ignore[arg-type]

    def title(self, text: str) -> None:
        """Begins a section, under a rule unless it is the first."""
        if self.top > EDGE:
            ends, top = [EDGE, self.width - EDGE], [self.top + GAP / 2] * 2
            self.figure.add_artist(Line2D(ends, top, c=GREY, lw=0.6, transform=self.from_top))
            self.top += 1.5 * GAP
        self.text(text)

    def text(self, text: str, **font: Any) -> None:
        room = (self.width - 2 * EDGE) / (1.18 if "weight" in font else 1)  # bold is wider
        text = wrap(text, room)
        self.figure.text(EDGE, self.top, text, va="top", transform=self.from_top, **font)
        self.top += text_height(text) + GAP / 2

    def panels(self, panels: Sequence[Panel]) -> None:
        for panel in panels:
            panel.rows = {y: wrap_row(name, self.width) for y, name in panel.rows.items()}
        for _, grid in itertools.groupby(panels, lambda panel: panel.width):
            self._grid(list(grid))

    def legend(self, entries: dict[str, Any]) -> None:
        """Takes as many columns as fit."""
        room = self.width - 2 * EDGE
        labels = [wrap(label, room - HANDLE) for label in entries]
        widths = [HANDLE + text_width(label) + 1 for label in labels]

        def fit(columns: int) -> bool:  # as matplotlib fills them: the first are the longest
            rows, longer = divmod(len(widths), columns)
            ends = [rows * i + min(i, longer) for i in range(columns + 1)]
            return sum(max(widths[a:b]) for a, b in itertools.pairwise(ends)) <= room + 1

        legend = self.figure.legend(
            entries.values(),
            labels,
            ncols=max(filter(fit, range(1, len(labels) + 1)), default=1),
            loc="upper left",
            bbox_to_anchor=(EDGE, self.top),
            bbox_transform=self.from_top,
        )
        self.top += legend.get_window_extent().height / self.figure.dpi / em_inches() + GAP

    def finish(self) -> None:
        self.figure.set_figheight(self.top * em_inches())
        for ax, (left, top, width, height) in self.boxes.items():
            bottom = 1 - (top + height) / self.top
            ax.set_position((left / self.width, bottom, width / self.width, height / self.top))

    def _grid(self, panels: list[Panel]) -> None:
        names = max(_widest(panel.rows.values()) for panel in panels)
        slot = panels[0].width + max(_widest(panel.values.values()) for panel in panels)
        if all(panel.rows == panels[0].rows for panel in panels):  # named once in each line
            fit = (self.width - names) // slot
        else:
            fit = self.width // (slot + names)
        columns = math.ceil(len(panels) / math.ceil(len(panels) / max(fit, 1)))
        lines = [panels[i : i + columns] for i in range(0, len(panels), columns)]
        plain = min(max(ASPECT * self.width / columns, MIN_HEIGHT), MAX_HEIGHT)
        heights = [max(_rows_height(p) or max(plain, p.height) for p in line) for line in lines]

        lefts, rights = [0.0] * columns, [OVERHANG] * columns
        for line, height in zip(lines, heights, strict=True):
            axes = [(p.ax.get_ylabel(), p.ax.get_ylim(), p.rows) for p in line]
            for i, panel in enumerate(line):
                repeated = i > 0 and axes[i] == axes[i - 1]
                lefts[i] = max(lefts[i], _y_axis(panel, height, repeated))
                rights[i] = max(rights[i], _values(panel))
        width = max((self.width - EDGE - sum(lefts) - sum(rights)) / columns, 1)

        for line, under, height in zip(lines, [*lines[1:], []], heights, strict=True):
            repeated = [p.ax.get_xlabel() for p in line] == [p.ax.get_xlabel() for p in under]
            rooms = (width + 2 * min(margins) - 0.5 for margins in zip(lefts, rights, strict=True))
            above = max(map(_title, (panel.ax for panel in line), rooms))
            below = max(_x_axis(panel.ax, width, height, repeated) for panel in line)
            for i, panel in enumerate(line):
                left = EDGE + sum(lefts[: i + 1]) + sum(rights[:i]) + i * width
                self.boxes[panel.ax] = left, self.top + above, width, height
            self.top += above + height + below + GAP


def _widest(texts: Any) -> float:
    return max(map(text_width, texts), default=0)


def _rows_height(panel: Panel) -> float:
    if not panel.rows:
        return 0
    places = sorted(panel.rows)
    step = min((b - a for a, b in itertools.pairwise(places)), default=1)
    row = max(panel.row_height, (max(map(text_height, panel.rows.values())) + 0.25) / step)
    bottom, top = panel.ax.get_ylim()
    return row * abs(bottom - top)


def _y_axis(panel: Panel, height: float, repeated: bool) -> float:
    """Labels the axis, unless it repeats its neighbour's. Returns the room that this takes."""
    ax = panel.ax
    if panel.rows:
        ax.set_yticks(list(panel.rows), ticks := list(panel.rows.values()))
    else:
        ticks = set_ticks(ax.yaxis, height)
    if repeated:
        ax.tick_params(labelleft=False)
        ax.yaxis.label.set_visible(False)
        return TICK
    room = TICK + _widest(ticks) + 0.3
    ax.set_ylabel(wrap(ax.get_ylabel(), height + 1))
    ax.yaxis.set_label_coords(0, 0.5, _shifted(ax, ax.transAxes, -room))
    return room + text_height(ax.get_ylabel())


def _values(panel: Panel) -> float:
    beside = _shifted(panel.ax, panel.ax.get_yaxis_transform(), 0.5)
    for y, text in panel.values.items():
        panel.ax.text(1, y, text, va="center", transform=beside)
    return _widest(panel.values.values()) + 1


def _title(ax: Axes, room: float) -> float:
    ax.title.set_text(wrap(ax.get_title(), room))
    return text_height(ax.get_title()) + 0.5


def _x_axis(ax: Axes, width: float, height: float, repeated: bool) -> float:
    """Labels the axis, unless the one under it says the same. Returns the room that this takes."""
    if ax.get_frame_on():  # a table has none, and names its own columns
        set_ticks(ax.xaxis, width)
        if repeated:
            ax.tick_params(labelbottom=False)
            ax.xaxis.label.set_visible(False)
            return 0
    ax.set_xlabel(wrap(ax.get_xlabel(), width + OVERHANG))
    room = TICK + LINE + 0.15
    ax.xaxis.set_label_coords(0.5, -room / height)
    return room + text_height(ax.get_xlabel())


def _shifted(ax: Axes, transform: Any, ems: float) -> Any:
    return offset_copy(transform, ax.get_figure(root=True), x=ems * em_inches())
