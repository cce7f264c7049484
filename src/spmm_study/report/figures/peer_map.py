"""`tuned` against the fastest peer: every cell, the losses too."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.transforms import offset_copy

from spmm_study.report.figures.style import (
    INK,
    MARGIN_INCHES,
    WIDTH_LABEL,
    Look,
    Row,
    plain,
    platform_rows,
    setting,
)
from spmm_study.report.peers import OUTCOMES, RIVALS, peers_table
from spmm_study.report.ratios import geometric_mean
from spmm_study.report.results import Results

# The colours run from an eighth of the peer's speed to eight times it.
OCTAVES = 3
MEAN = "geometric mean"
CELL_INCHES, LINE_INCHES = 0.53, 0.25
FRAMES: dict[str, Look] = {
    "lost": {"linewidth": 1.6},
    "undecided": {"linewidth": 0.9, "linestyle": ":"},
}


def peers(figure: Figure, results: Results) -> None:
    table = peers_table(results).dropna(subset="ratio")
    inches = 2.3 + LINE_INCHES * (table.matrix.nunique() + 1)
    for row in platform_rows(figure, results, inches):
        cells = table[table.platform == row.platform]
        if cells.empty:
            row.say("no peer was timed beside tuned")
            continue
        matrices = list(cells.matrix.unique())
        maps = [each for _, each in cells.groupby(["dtype", "threads"])]
        columns = [each.n.nunique() + 1 for each in maps]
        row.make_room(across=MARGIN_INCHES + CELL_INCHES * sum(columns))
        panels = row.panels(len(maps), sharey=True, width_ratios=columns)
        for ax, each in zip(panels, maps, strict=True):
            _draw_map(ax, each, matrices)
        row.figure.supxlabel(_footnote(row), x=0.005, ha="left", fontsize=7.5)


def _draw_map(ax: Axes, cells: pd.DataFrame, matrices: list[str]) -> None:
    widths = sorted(cells.n.unique())
    # Where seeds or placements share a place on the map, the worst of them shows.
    worst = cells.sort_values("ratio").drop_duplicates(["matrix", "n"])
    ratios = np.full((len(matrices) + 1, len(widths) + 1), np.nan)
    beside = offset_copy(ax.transData, ax.get_figure(root=True), x=11, y=-4, units="points")
    for cell in worst.itertuples():
        y, x = matrices.index(cell.matrix), widths.index(cell.n)
        ratios[y, x] = cell.ratio
        ax.text(x, y, cell.best_peer[0].upper(), size=5.5, c=_ink(cell.ratio), transform=beside)
        if frame := FRAMES.get(cell.outcome):
            look: Look = frame | {"fill": False, "color": _ink(cell.ratio), "zorder": 3}
            ax.add_patch(Rectangle((x - 0.45, y - 0.4), 0.9, 0.8, **look))
    ratios[:-1, -1] = [geometric_mean(cells.ratio[cells.matrix == name]) for name in matrices]
    ratios[-1, :-1] = [geometric_mean(cells.ratio[cells.n == n]) for n in widths]
    ratios[-1, -1] = geometric_mean(cells.ratio)

    edges = (np.arange(size + 1) - 0.5 for size in reversed(ratios.shape))
    ax.pcolormesh(*edges, np.log2(ratios), cmap="RdBu", vmin=-OCTAVES, vmax=OCTAVES)
    for (y, x), ratio in np.ndenumerate(ratios):
        if ratio > 0:
            weight = "bold" if y == len(matrices) or x == len(widths) else "normal"
            text = f"{ratio:.2f}" if ratio < 10 else f"{ratio:.3g}"
            ax.text(x, y, text, ha="center", va="center", size=8, c=_ink(ratio), weight=weight)
    for label in ax.texts:
        label.set_in_layout(False)  # they lie inside, and measuring them is slow
    ax.axhline(len(matrices) - 0.5, color="white", linewidth=3)
    ax.axvline(len(widths) - 0.5, color="white", linewidth=3)
    ax.set_xticks(range(len(widths) + 1), [*map(str, widths), "mean"])
    ax.set_yticks(range(len(matrices) + 1), [*map(plain, matrices), MEAN])
    ax.set(xlabel=WIDTH_LABEL, ylim=(len(matrices) + 0.5, -0.5), frame_on=False)
    ax.tick_params(length=0)
    ax.grid(visible=False)
    tally = ", ".join(f"{cells.outcome.eq(outcome).sum()} {outcome}" for outcome in OUTCOMES)
    ax.set_title(f"{setting(cells, ['dtype', 'threads'])}: {ratios[-1, -1]:.2f}x\n{tally}")


def _ink(ratio: float) -> str:
    return "white" if abs(np.log2(ratio)) > 0.6 * OCTAVES else INK


def _footnote(row: Row) -> str:
    notes = row.results.peer_notes(row.platform)
    timed = set(row.points.kernel)
    lines = [
        "Speed of tuned over that of the fastest peer in each cell, whose letter stands beside it. "
        "Solid frame: lost, with the whole 95% interval under 1. "
        "Dotted frame: undecided, by noise, too few rounds or a disturbance.",
        *(f"{name[0].upper()}: {notes.get(name, name)}" for name in RIVALS if name in timed),
    ]
    if absent := [name for name in RIVALS if name not in timed]:
        lines.append(f"Not timed here: {', '.join(absent)}.")
    return "\n".join(textwrap.fill(plain(line, 400), 175) for line in lines)
