"""One style for all figures: fonts, and the look of each kernel and of its settings."""

import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

from matplotlib.path import Path

from spmm_cy.kernels.registry import KERNELS

Look = dict[str, Any]  # keywords of Axes.plot

GREY, BLACK, RED = "#777777", "#222222", "#B2182B"
PAGE_INCHES = 10.0
HOLLOW: Look = {"markerfacecolor": "none", "markeredgewidth": 0.6}  # for points that crowd


def rc_params(printed: bool) -> dict[Any, Any]:
    size = 7 if printed else 8.5
    return {
        "font.size": size,
        "figure.dpi": 300 if printed else 150,
        "axes.titlesize": size,
        "axes.titlepad": 0.5 * size,
        "axes.titley": 1.0,  # automatic placement is slow
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "grid.color": "#e6e6e6",
        "grid.linewidth": 0.6,
        **{f"{xy}tick.major.{key}": 0.35 * size for xy in "xy" for key in ("size", "pad")},
        "legend.frameon": False,
        "legend.borderaxespad": 0,
        "legend.borderpad": 0,
        "legend.columnspacing": 1,
        "legend.handlelength": 3.2,
        "legend.handletextpad": 0.6,
        "lines.linewidth": 0.14 * size,
        "lines.markersize": 0.56 * size,
        "lines.markeredgewidth": 0.12 * size,
        "pdf.fonttype": 42,
        "text.hinting": "no_hinting",  # so that a text is as wide in the PNG as in the PDF
        "text.parse_math": False,  # a matrix's name may have dollar signs
    }


# Mostly Okabe and Ito's palette and Paul Tol's, both made for colour-blind readers.
KNOWN: dict[str | None, tuple[str, Any]] = {
    "tuned": ("#D55E00", "D"),
    "autotuned": ("#117733", "*"),
    "tuned_oneshot": ("#AA4499", "d"),
    "fixed_format": ("#8C613C", "p"),
    "reference": ("#0072B2", "o"),
    "prefetch": ("#56B4E9", "v"),
    "tiled": ("#E69F00", "s"),
    "tiled_prefetch": ("#009E73", "^"),
    "v1": ("#332288", "<"),
    "v3": ("#CC79A7", ">"),
    "kblocked": ("#882255", "P"),
    "packed": ("#999933", "X"),
    "mkl": ("#004488", "h"),
    "aocl": ("#BB5566", (4, 1, 0)),
    "scipy": ("#555555", (6, 1, 0)),
    "graphblas": ("#44AA99", (3, 1, 0)),
    None: (BLACK, "H"),  # the paper does not say which
}
# For any other kernel.
COLOURS = ["#EE3377", "#7B3FE4", "#00B8C4", "#5C3D00", "#6DB100", "#C9B400", "#F45BEF"]
OUTLINES = [
    [(-1, -1), (1, 1), (1, -1), (-1, 1)],  # a bow tie
    [(-1, -1), (1, 1), (-1, 1), (1, -1)],  # an hourglass
    [(-2, -1), (2, -1), (2, 1), (-2, 1)],
    [(-1, -2), (1, -2), (1, 2), (-1, 2)],
    [(-1, -1), (1, -1), (-1, 1)],
    [(-3, -2), (3, -2), (1, 2), (-1, 2)],
    [(-3, -2), (1, -2), (3, 2), (-1, 2)],
]
# For a kernel's settings. The two lengths have no common factor, which gives 42 looks.
FILLS = ["auto", "white", "black", "#F0E442", "#BBBBBB", "#88CCEE"]
DASHES = [
    *["-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (2, 3))],
    *[(0, (8, 1.5)), (0, (3, 1, 1, 1, 1, 1))],
]


class Looks:
    """A kernel's colour and marker follow from its name. Its settings differ by fill and dashes."""

    def __init__(self, kernels: Iterable[str]):
        self._kernels = dict(KNOWN)
        self._settings: dict[str | None, dict[Hashable, int]] = defaultdict(dict)
        colours: list[int] = []
        outlines: list[int] = []
        for kernel in sorted({*KERNELS, *kernels} - set(KNOWN)):
            colour, outline = divmod(zlib.crc32(kernel.encode()), len(OUTLINES))
            corners = OUTLINES[_take(outline, outlines, len(OUTLINES))]
            marker = Path([*corners, corners[0]], closed=True)
            self._kernels[kernel] = COLOURS[_take(colour, colours, len(COLOURS))], marker

    def of(self, kernel: str | None, setting: Hashable = None, run: int = 0, runs: int = 1) -> Look:
        """Where several platforms or runs share the axes, each has its own fill."""
        (colour, marker), seen = self._kernels[kernel], self._settings[kernel]
        index = 0 if setting is None else seen.setdefault(setting, len(seen))
        return {
            "color": colour,
            "marker": marker,
            "markerfacecolor": FILLS[(run if runs > 1 else index) % len(FILLS)],
            "linestyle": DASHES[(index * runs + run) % len(DASHES)],
        }

    def dot(self, kernel: str | None, setting: Hashable = None) -> Look:
        return self.of(kernel, setting) | {"linestyle": ""}


def _take(wanted: int, taken: list[int], count: int) -> int:
    """Takes the wanted one of `count` places, or else the next of those taken least often."""
    taken.append(min(((wanted + step) % count for step in range(count)), key=taken.count))
    return taken[-1]
