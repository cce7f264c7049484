"""What a figure's function is given: one platform's results, and a subfigure to draw them on."""

import textwrap
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure

from spmm_study.report.figures.style import GREY
from spmm_study.report.results import PlatformResults

MARGIN_INCHES, PANEL_INCHES, LINE_INCHES = 2.5, 1.8, 0.19


@dataclass
class Plot:
    results: PlatformResults
    figure: SubFigure
    # In inches. Every platform gets the largest that any of them asks for.
    width: float = 10.0
    height: float = 3.2

    @property
    def points(self) -> pd.DataFrame:
        return self.results.points

    def widen(self, columns: int, inches: float = PANEL_INCHES) -> None:
        self.width = max(self.width, MARGIN_INCHES + inches * columns)

    def panels(self, columns: int, **options: Any) -> list[Axes]:
        self.widen(columns)
        return list(self.figure.subplots(1, max(1, columns), squeeze=False, **options)[0])

    def message(self, why_empty: str) -> None:
        self.figure.text(0.5, 0.5, why_empty, ha="center", color=GREY)

    def legend(self, below: bool = False) -> None:
        """Draws one legend for all panels, outside them, where it can hide no data."""
        entries = {
            textwrap.fill(label, 44): handle
            for ax in self.figure.axes
            for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
        }
        if entries and below:
            self.figure.legend(entries.values(), entries, loc="outside lower center", ncols=4)
        elif entries:
            self.figure.legend(entries.values(), entries, loc="outside right center")
            lines = sum(1 + label.count("\n") for label in entries)
            self.height = max(self.height, LINE_INCHES * (lines + 3))
