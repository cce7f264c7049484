"""What a figure's function is given: results, and a section of the figure to fill with panels.

It says what each panel shows. layout.py then places them, for the figure's width.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spmm_study.report.figures.style import Looks
from spmm_study.report.results import PlatformResults, Results

LARGE, SMALL = 22, 16  # the least width of a panel with its ticks, in ems


@dataclass
class Panel:
    ax: Axes
    width: float  # the least, without the names of its rows. Panels of one width form a grid
    height: float = 0  # the least
    rows: dict[float, str] = field(default_factory=dict)  # names on the y axis, by place
    values: dict[float, str] = field(default_factory=dict)  # a column of text on the right
    row_height: float = 1.5


@dataclass
class Plot:
    figure: Figure
    width: float  # in ems
    looks: Looks
    study: Results  # of all platforms, so that each gets the same axes
    platforms: Sequence[PlatformResults]  # one, unless they share the panels
    keys: Mapping[str, Any]  # an experiment's x, y, series and panels
    drawn: list[Panel] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # printed under the panels

    @property
    def results(self) -> PlatformResults:
        return self.platforms[0]

    @property
    def points(self) -> pd.DataFrame:
        return (self.results if len(self.platforms) == 1 else self.study).points

    def panel(self, title: str = "", width: float = LARGE, **options: Any) -> Axes:
        """Adds a panel. Whatever is drawn on it with a label appears in the figure's legend."""
        ax = self.figure.add_axes((0, 0, 1, 1), title=title)
        self.drawn.append(Panel(ax, width, **options))
        return ax

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
