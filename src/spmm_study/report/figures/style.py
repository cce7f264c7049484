"""One look for all figures: a colour for each kernel, a row of panels for each platform."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import findfont, get_font
from matplotlib.ticker import NullLocator

from spmm_study.report.results import Results, count

STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "legend.borderpad": 0.8,
    "legend.handlelength": 2.8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # placing a title by itself is slow
    "grid.color": "#e6e6e6",
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "figure.dpi": 150,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a name with dollar signs is a name
}

# Okabe and Ito's palette and Paul Tol's muted one, both made for colour-blind readers.
COLOURS = {
    "tuned": "#D55E00",
    "tuned_oneshot": "#AA4499",
    "reference": "#0072B2",
    "prefetch": "#56B4E9",
    "tiled": "#E69F00",
    "tiled_prefetch": "#009E73",
    "v1": "#332288",
    "v3": "#CC79A7",
    "kblocked": "#882255",
    "packed": "#999933",
}
GREY, INK, ALARM = "#777777", "#222222", "#B2182B"
MARKERS = "osD^v<>PX*"
DASHES = ["-", "--", ":", "-."]

WIDTH_LABEL = "dense width n (columns)"
RATE_LABELS = {"gflops": "GFLOP/s", "gbytes_per_s_sl": "effective GB/s"}
PAGE_INCHES, ROW_INCHES = 10.0, 3.2
MARGIN_INCHES, PANEL_INCHES, LEGEND_LINE_INCHES = 2.5, 1.8, 0.19


Look = dict[str, Any]  # keywords of a line


def colour(kernel: str) -> str:
    return COLOURS.get(kernel, GREY)


def plain(name: str, most: int = 30) -> str:
    """A user's name as a label: escaped where the font has no glyph, and cut if it is long."""
    font = get_font(findfont("DejaVu Sans"))
    text = "".join(
        letter if letter.isprintable() and font.get_char_index(ord(letter)) else ascii(letter)[1:-1]
        for letter in name
    )
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def in_words(name: str, value: Any) -> str:
    """A setting as it reads in a label."""
    match name:
        case "n":
            return f"n = {value}"
        case "nnz":
            return f"{value:,} entries"
        case "threads":
            return count(value, "thread")
        case "matrix" | "dtype" | "build" | "placement" | "binding" | "variant":
            return plain(str(value))
    if isinstance(value, float) and value.is_integer():  # a knob that other kernels lack
        value = int(value)
    return f"{name} {value}"


def setting(points: pd.DataFrame, names: Sequence[str] = ("matrix", "nnz", "n", "threads")) -> str:
    """What all these points have in common, for a title."""
    shared = [name for name in names if points[name].nunique() == 1]
    return ", ".join(in_words(name, points[name].iloc[0]) for name in shared)


def doubling_axis(ax: Axes, ticks: Sequence[int], label: str, most_labels: int = 12) -> None:
    """A base-2 axis with the measured values as ticks, less those whose labels would touch."""
    values = sorted(set(ticks))
    ax.set_xlabel(label)
    if not values:
        return
    least_step = (values[-1] / values[0]) ** (1 / most_labels)
    shown: list[int] = []
    for value in sorted(values, key=lambda v: (v != values[-1], int(v).bit_count() != 1)):
        if all(max(value / other, other / value) >= least_step for other in shown):
            shown.append(value)
    ax.set_xscale("log", base=2)
    ax.set_xticks(shown, [str(value) for value in shown])
    ax.xaxis.set_minor_locator(NullLocator())


def decades(*axes: Axis) -> None:
    """Plain numbers on logarithmic axes, whose default labels need the mathematics that is off."""
    for axis in axes:
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(NullLocator())


@dataclass(frozen=True)
class Row:
    """One platform's part of a figure."""

    results: Results
    platform: str
    points: pd.DataFrame
    figure: SubFigure

    def make_room(self, across: float = 0, down: float = 0) -> None:
        """Grows the figure, where a user's grid needs more inches than the usual page has."""
        whole = self.figure.figure
        whole.set_figwidth(max(whole.get_figwidth(), across))
        whole.set_figheight(max(whole.get_figheight(), down * len(whole.subfigs)))

    def panels(self, columns: int, **options: Any) -> list[Axes]:
        self.make_room(across=MARGIN_INCHES + PANEL_INCHES * columns)
        return list(self.figure.subplots(1, max(1, columns), squeeze=False, **options)[0])

    def say(self, why_empty: str) -> None:
        self.figure.text(0.5, 0.5, why_empty, ha="center", color=GREY)

    def legend(self, below: bool = False) -> None:
        """One legend for all panels, beside them, where it can hide no data."""
        entries = {
            label: handle
            for ax in self.figure.axes
            for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
        }
        if entries:
            labels = [textwrap.fill(label, 44) for label in entries]
            if not below:
                lines = sum(1 + label.count("\n") for label in labels)
                self.make_room(down=LEGEND_LINE_INCHES * (lines + 3))
            place: Any = "outside lower center" if below else "outside right center"
            self.figure.legend(entries.values(), labels, loc=place, ncols=4 if below else 1)


def platform_rows(figure: Figure, results: Results, inches: float = ROW_INCHES) -> Iterator[Row]:
    """A titled row for each platform. One that has nothing to show says so, and is not yielded."""
    platforms = list(results.topologies)
    figure.set_size_inches(PAGE_INCHES, inches * len(platforms))
    parts = figure.subfigures(len(platforms), 1, squeeze=False)[:, 0]
    for platform, part in zip(platforms, parts, strict=True):
        points = results.points[results.points.platform == platform]
        title = " — ".join(filter(None, [plain(results.describe(platform), 70), setting(points)]))
        row = Row(results, platform, points, part)
        look: Look = {}
        if jobs := ", ".join(map(plain, results.disturbed(platform))):
            warning = f"DISTURBED, so do not quote these figures: {jobs} (see quality.csv)"
            title += "\n" + textwrap.fill(warning, 110)
            look = {"color": ALARM, "weight": "bold"}
            row.make_room(down=inches + LEGEND_LINE_INCHES * title.count("\n"))
        part.suptitle(title, x=0.005, ha="left", size=9.5, **look)
        if results.sweeps and points.empty:
            row.say("not measured on this platform")
        else:
            yield row
