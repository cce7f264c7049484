"""The words on a figure, and the room that they take. Lengths are in ems."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import pandas as pd
from matplotlib.font_manager import findfont, get_font
from matplotlib.ft2font import LoadFlags

from spmm_study.report.results import plural

LINE = 1.25  # the height of a line of text

AXIS_LABELS = {
    "n": "dense width n (columns)",
    "tile": "tile (columns)",
    "distance": "distance (entries ahead)",
    "gflops": "GFLOP/s",
    "gbytes_per_s": "effective GB/s (SR's count)",
    "gbytes_per_s_sl": "effective GB/s",
    "speedup": "speed-up over reference",
    "efficiency": "parallel efficiency (%)",
}
STATISTIC_LABELS = {"best": "best round", "mean": "mean of the rounds"}
SELF_EVIDENT = {"platform", "experiment", "matrix", "dtype", "kernel", "build", "placement"}
SELF_EVIDENT |= {"binding", "variant", "format"}


def axis_label(name: str) -> str:
    return AXIS_LABELS.get(name, name)


def setting_label(name: str, value: Any) -> str:
    if pd.isna(value):
        return f"no {name}"
    if isinstance(value, float) and value.is_integer():  # a knob that other kernels lack
        value = int(value)
    match name:
        case "n":
            return f"n = {value}"
        case "nnz":
            return f"{value:,} entries"
        case "threads":
            return plural(value, "thread")
    return printable(str(value) if name in SELF_EVIDENT else f"{name} {value}", 40)


def describe(point: Any, names: Sequence[str]) -> str:
    return ", ".join(setting_label(name, point[name]) for name in names)


def shared_settings(points: pd.DataFrame, names: Sequence[str]) -> str:
    """Describes the settings that all these points share."""
    shared = [name for name in names if points[name].nunique() == 1]
    return describe(points.iloc[0], shared) if shared else ""


def number(value: float, _: object = None) -> str:
    for power, prefix in (12, "T"), (9, "G"), (6, "M"), (4, "k"):
        if abs(value) >= 10**power:
            return f"{value / 1000 ** (power // 3):.4g}{prefix}"
    if 0 < value < 1e-3:
        mantissa, exponent = f"{value:.3e}".split("e")
        return f"{float(mantissa):g}e{int(exponent)}"
    return f"{value:.4g}"


def printable(name: str, limit: int = 30) -> str:
    """Makes a label of a name: escaped where the font has no glyph, and cut if it is long."""
    text = "".join(each if _advance(each) else ascii(each)[1:-1] for each in name)
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"


def text_width(text: str) -> float:
    """Adds up the glyphs' widths, which is far quicker than asking a renderer."""
    return max(sum(map(_advance, line)) for line in text.split("\n"))


def text_height(text: str) -> float:
    return LINE * len(text.splitlines())


def wrap(text: str, width: float) -> str:
    """Breaks lines at a comma if one is near, or else at a space, or else within a word."""
    lines = []
    for rest in text.split("\n"):
        while text_width(rest) > width and len(rest) > 1:
            fit = next(i for i in range(1, len(rest)) if text_width(rest[: i + 1]) > width)
            head = rest.replace(" = ", "===")[: fit + 1]
            cut = head.rfind(", ", 2 * fit // 3) + 1 or head.rfind(" ", 1)
            lines.append(rest[: cut if cut > 0 else fit])
            rest = rest[len(lines[-1]) :].lstrip()
        lines.append(rest)
    return "\n".join(lines)


@cache
def _advance(letter: str) -> float:
    font = get_font(findfont("DejaVu Sans"))
    if not (letter.isprintable() and font.get_char_index(ord(letter))):
        return 0
    font.set_size(100, 72)
    return font.load_char(ord(letter), LoadFlags.NO_HINTING).linearHoriAdvance / 2**16 / 100
