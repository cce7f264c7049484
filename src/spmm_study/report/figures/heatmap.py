"""The speed-up of `tuned` over the fastest peer, for every matrix and width."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.transforms import offset_copy

from spmm_study.report.figures.plot import Plot
from spmm_study.report.figures.style import BLACK, WIDTH_LABEL, printable, shared_settings
from spmm_study.report.intervals import geometric_mean
from spmm_study.report.peers import PEERS, outcome_counts, peers_table

LOG2_RANGE = 3  # the colours run from a speed-up of 1/8 to one of 8
CELL_WIDTH, CELL_HEIGHT = 0.53, 0.25  # inches
FRAMES = {"lost": (1.6, "-"), "undecided": (0.9, ":")}  # by outcome: line width and style


def peers(plot: Plot) -> None:
    cases = peers_table(plot.results).dropna(subset="ratio")
    if cases.empty:
        return plot.message("no peer was timed beside tuned")
    matrices = list(cases.matrix.unique())
    maps = [each for _, each in cases.groupby(["dtype", "threads"])]
    columns = [each.n.nunique() + 1 for each in maps]
    plot.widen(sum(columns), CELL_WIDTH)
    plot.height = 2.5 + CELL_HEIGHT * (len(matrices) + 1)
    panels = plot.panels(len(maps), sharey=True, width_ratios=columns)
    for ax, each in zip(panels, maps, strict=True):
        _draw_map(ax, each, matrices)
    plot.figure.supxlabel(_footnote(plot), x=0.005, ha="left", fontsize=7.5)


def _draw_map(ax: Axes, cases: pd.DataFrame, matrices: list[str]) -> None:
    widths = sorted(cases.n.unique())
    ratios = np.full((len(matrices) + 1, len(widths) + 1), np.nan)
    beside = offset_copy(ax.transData, ax.get_figure(root=True), x=11, y=-4, units="points")
    # Where seeds or placements share a cell, the worst of them shows.
    for case in cases.sort_values("ratio").drop_duplicates(["matrix", "n"]).itertuples():
        y, x, c = matrices.index(case.matrix), widths.index(case.n), _text_colour(case.ratio)
        ratios[y, x] = case.ratio
        ax.text(x, y, case.best_peer[0].upper(), size=5.5, c=c, transform=beside)
        if case.outcome in FRAMES:
            lw, ls = FRAMES[case.outcome]
            frame = Rectangle((x - 0.45, y - 0.4), 0.9, 0.8, fill=False, ec=c, lw=lw, ls=ls)
            ax.add_patch(frame).set_zorder(3)
    ratios[:-1, -1] = [geometric_mean(cases.ratio[cases.matrix == name]) for name in matrices]
    ratios[-1, :-1] = [geometric_mean(cases.ratio[cases.n == n]) for n in widths]
    ratios[-1, -1] = geometric_mean(cases.ratio)

    edges = (np.arange(size + 1) - 0.5 for size in reversed(ratios.shape))
    ax.pcolormesh(*edges, np.log2(ratios), cmap="RdBu", vmin=-LOG2_RANGE, vmax=LOG2_RANGE)
    for (y, x), ratio in np.ndenumerate(ratios):
        if ratio > 0:
            weight = "bold" if y == len(matrices) or x == len(widths) else "normal"
            text = f"{ratio:.2f}" if ratio < 10 else f"{ratio:.3g}"
            c = _text_colour(ratio)
            ax.text(x, y, text, ha="center", va="center", size=8, c=c, weight=weight)
    for label in ax.texts:
        label.set_in_layout(False)  # they lie inside, and measuring them is slow
    ax.axhline(len(matrices) - 0.5, color="white", linewidth=3)
    ax.axvline(len(widths) - 0.5, color="white", linewidth=3)
    ax.set_xticks(range(len(widths) + 1), [*map(str, widths), "mean"])
    ax.set_yticks(range(len(matrices) + 1), [*map(printable, matrices), "geometric mean"])
    ax.set(xlabel=WIDTH_LABEL, ylim=(len(matrices) + 0.5, -0.5), frame_on=False)
    ax.tick_params(length=0)
    ax.grid(visible=False)
    title = f"{shared_settings(cases, ['dtype', 'threads'])}: {ratios[-1, -1]:.2f}x"
    separator = ", " if len(ax.figure.axes) == 1 else "\n"  # one of several panels may be narrow
    ax.set_title(f"{title}\n{separator.join(outcome_counts(cases))}")


def _text_colour(ratio: float) -> str:
    return "white" if abs(np.log2(ratio)) > 0.6 * LOG2_RANGE else BLACK


def _footnote(plot: Plot) -> str:
    notes, timed = plot.results.peer_notes, set(plot.points.kernel)
    lines = [
        "Speed-up of tuned over the fastest peer, whose letter stands beside it. "
        "Solid frame: significantly slower (95% CI below 1). "
        "Dotted frame: undecided (noise, too few rounds or a disturbance).",
        *(f"{name[0].upper()}: {notes.get(name, name)}" for name in PEERS if name in timed),
    ]
    if absent := [name for name in PEERS if name not in timed]:
        lines.append(f"Not timed here: {', '.join(absent)}.")
    return "\n".join(textwrap.fill(printable(line, 400), 175) for line in lines)
