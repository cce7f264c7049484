"""The speed-up of `tuned` over the fastest peer, for every matrix and width."""

import math

import numpy as np
import pandas as pd
from matplotlib.patches import Rectangle

from spmm_study.report.figures.labels import axis_label, printable, shared_settings, text_width
from spmm_study.report.figures.layout import wrap_row
from spmm_study.report.figures.plot import Plot
from spmm_study.report.figures.style import BLACK
from spmm_study.report.intervals import geometric_mean
from spmm_study.report.peers import PEERS, outcome_counts, peers_table

LOG2_RANGE = 3  # the colours run from a speed-up of 1/8 to one of 8
CELL_WIDTH, CELL_HEIGHT, MARGINS = 4.2, 2, 3  # in ems
FRAMES = {"lost": (1.4, "-"), "undecided": (0.8, ":")}  # by outcome: line width and style
MEAN = -1  # in place of a matrix's row or a width


def peers(plot: Plot) -> None:
    cases = peers_table(plot.results).dropna(subset="ratio")
    if cases.empty:
        return plot.note("No peer was timed beside tuned.")
    names = [*map(printable, cases.matrix.unique()), "geometric mean"]
    cases = cases.assign(row=cases.matrix.factorize()[0])
    room = plot.width - MARGINS - max(text_width(wrap_row(name, plot.width)) for name in names)
    for _, own in cases.groupby(["dtype", "threads"]):
        title = f"{shared_settings(own, ['dtype', 'threads'])}: {geometric_mean(own.ratio):.2f}x"
        title += f"\n{', '.join(outcome_counts(own))}"
        widths = [*sorted(own.n.unique()), MEAN]
        # A map that is too wide continues below.
        for part in np.array_split(widths, math.ceil(len(widths) / max(room // CELL_WIDTH, 1))):
            _draw_map(plot, title, own, names, list(part))
            title = ""
    _add_notes(plot)


def _draw_map(
    plot: Plot, title: str, cases: pd.DataFrame, names: list[str], widths: list[int]
) -> None:
    width, rows = CELL_WIDTH * len(widths) + MARGINS, dict(enumerate(names))
    ax = plot.panel(title, max(width, plot.width / 3), rows=rows, row_height=CELL_HEIGHT)
    ratios, cells = np.full((len(names), len(widths)), np.nan), {}
    for x, n in enumerate(widths):
        column = cases if n == MEAN else cases[cases.n == n]
        ratios[MEAN, x] = geometric_mean(column.ratio)
        # Where seeds or placements share a cell, the worst of them shows.
        for case in column.sort_values("ratio").drop_duplicates("row").itertuples():
            if n == MEAN:
                ratios[case.row, x] = geometric_mean(column.ratio[column.row == case.row])
            else:
                ratios[case.row, x], cells[case.row, x] = case.ratio, case

    edges = (np.arange(size + 1) - 0.5 for size in reversed(ratios.shape))
    ax.pcolormesh(*edges, np.log2(ratios), cmap="RdBu", vmin=-LOG2_RANGE, vmax=LOG2_RANGE)
    for (y, x), ratio in np.ndenumerate(ratios):
        if not ratio > 0:
            continue
        text, case = f"{ratio:.2f}" if ratio < 10 else f"{ratio:.3g}", cells.get((y, x))
        c = "white" if abs(np.log2(ratio)) > 0.6 * LOG2_RANGE else BLACK
        text, weight = (f"{text} {case.best_peer[0].upper()}", "normal") if case else (text, "bold")
        ax.text(x, y, text, ha="center", va="center_baseline", c=c, weight=weight)
        if case and case.outcome in FRAMES:
            lw, ls = FRAMES[case.outcome]
            frame = Rectangle((x - 0.47, y - 0.42), 0.94, 0.84, fill=False, ec=c, lw=lw, ls=ls)
            ax.add_artist(frame).set_zorder(3)
    ax.axhline(len(names) - 1.5, color="white", linewidth=2)
    ax.set_xticks(range(len(widths)), ["mean" if n == MEAN else str(n) for n in widths])
    ax.set(xlabel=axis_label("n"), ylim=(len(names) - 0.5, -0.5), frame_on=False)
    ax.tick_params(length=0)
    ax.grid(visible=False)


def _add_notes(plot: Plot) -> None:
    plot.note(
        "Speed-up of tuned over the fastest peer, whose letter stands beside it. "
        "Solid frame: significantly slower (95% CI below 1). "
        "Dotted frame: undecided (noise, too few rounds or a disturbance)."
    )
    notes, timed = plot.results.peer_notes, set(plot.points.kernel)
    for name in (name for name in PEERS if name in timed):
        plot.note(printable(f"{name[0].upper()}: {notes.get(name, name)}", 400))
    if absent := [name for name in PEERS if name not in timed]:
        plot.note(f"Not timed here: {', '.join(absent)}.")
