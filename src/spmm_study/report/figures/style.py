"""One style for all figures: colours, markers, labels and axes."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.font_manager import findfont, get_font
from matplotlib.ticker import NullLocator

from spmm_study.report.results import plural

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
    "axes.titley": 1.0,  # automatic placement is slow
    "grid.color": "#e6e6e6",
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "figure.dpi": 150,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a matrix's name may have dollar signs
}

# Okabe and Ito's palette and Paul Tol's muted one, both made for colour-blind readers.
COLOURS = {
    "tuned": "#D55E00",
    "autotuned": "#117733",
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
GREY, BLACK, RED = "#777777", "#222222", "#B2182B"
MARKERS = "osD^v<>PX*"
DASHES = ["-", "--", ":", "-."]

IN_TITLE = "matrix", "nnz", "n", "threads"
WIDTH_LABEL = "dense width n (columns)"


def colour(kernel: str) -> str:
    return COLOURS.get(kernel, GREY)


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def dashes(index: int) -> str:
    return DASHES[index % len(DASHES)]


def printable(name: str, limit: int = 30) -> str:
    """Makes a label of a name: escaped where the font has no glyph, and cut if it is long."""
    font = get_font(findfont("DejaVu Sans"))
    text = "".join(
        letter if letter.isprintable() and font.get_char_index(ord(letter)) else ascii(letter)[1:-1]
        for letter in name
    )
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"


def setting_label(name: str, value: Any) -> str:
    match name:
        case "n":
            return f"n = {value}"
        case "nnz":
            return f"{value:,} entries"
        case "threads":
            return plural(value, "thread")
        case "matrix" | "dtype" | "build" | "placement" | "binding" | "variant":
            return printable(str(value))
    if isinstance(value, float) and value.is_integer():  # a knob that other kernels lack
        value = int(value)
    return f"{name} {value}"


def shared_settings(points: pd.DataFrame, names: Sequence[str] = IN_TITLE) -> str:
    """Describes the settings that all these points share, for a title."""
    shared = [name for name in names if points[name].nunique() == 1]
    return ", ".join(setting_label(name, points[name].iloc[0]) for name in shared)


def log2_axis(ax: Axes, ticks: Sequence[int], label: str, max_ticks: int = 12) -> None:
    """Sets a base-2 axis with ticks at the measured values, except where labels would touch."""
    values = sorted(set(ticks))
    ax.set_xlabel(label)
    if not values:
        return
    min_step = (values[-1] / values[0]) ** (1 / max_ticks)
    shown: list[int] = []
    for value in sorted(values, key=lambda v: (v != values[-1], int(v).bit_count() != 1)):
        if all(max(value / other, other / value) >= min_step for other in shown):
            shown.append(value)
    ax.set_xscale("log", base=2)
    ax.set_xticks(shown, [str(value) for value in shown])
    ax.xaxis.set_minor_locator(NullLocator())


def decimal_ticks(*axes: Axis) -> None:
    """Labels a logarithmic axis in decimals. Its default labels need mathtext, which is off."""
    for axis in axes:
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(NullLocator())


def y_from_zero(ax: Axes, label: str) -> None:
    ax.set(ylabel=label, ylim=(0, 1.05 * ax.get_ylim()[1]))
