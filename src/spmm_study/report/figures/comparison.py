"""Two or more runs side by side, and each one's speed-up over the first."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spmm_study.models.ceilings import GIGA
from spmm_study.report.comparison import comparison_table
from spmm_study.report.figures.curves import CASE, draw_spans, varying
from spmm_study.report.figures.experiment import draw_panels, roles_of
from spmm_study.report.figures.labels import describe, printable
from spmm_study.report.figures.model_plots import scatter
from spmm_study.report.figures.plot import LARGE, SMALL, Plot
from spmm_study.report.figures.registry import FigureSpec
from spmm_study.report.figures.render import draw_figure
from spmm_study.report.figures.style import BLACK, GREY, RED
from spmm_study.report.intervals import geometric_mean
from spmm_study.report.points import knob_names
from spmm_study.report.results import Paths, Results, listed

MAX_ROWS, WORST = 24, 4  # with more points than the first, only so many of the slowest are named
OUTCOMES = {"slower": RED, "faster": BLACK, "undecided": GREY}


def draw_comparison(results: Results, paths: Paths, *how: Any) -> Figure:
    """Takes the further arguments of `draw_figure`."""
    return draw_figure(FigureSpec("comparison:compare", together=True), results, paths, *how)


def compare(plot: Plot) -> None:
    table = comparison_table(plot.study)
    runs = [rows for _, rows in table.groupby("other", sort=False)]
    few = max(map(len, runs)) <= MAX_ROWS
    shared = plot.points[plot.points.experiment.isin(table.experiment)]
    if few and shared.experiment.nunique() == 1:
        draw_panels(plot, shared, roles_of(shared, {}), "gflops")
    else:
        for rows in runs:
            _side_by_side(plot, rows)
    for rows in runs:
        run, counts = printable(rows.other.iloc[0], 60), rows.outcome.value_counts()
        title = f"{run}: {listed(f'{count} {name}' for name, count in counts.items())}"
        if few:
            named = varying(rows, ["experiment", *CASE])
            _by_point(plot, title, rows.sort_values(["kernel", "build", "settings"]), rows, named)
            continue
        _by_kernel(plot, title, rows)
        if len(slower := rows[rows.outcome == "slower"].sort_values("ratio")):
            worst = slower.drop_duplicates(["experiment", "kernel"])[:WORST]
            _by_point(plot, f"{run}: the most slowed", worst, rows, ["experiment"])


def _side_by_side(plot: Plot, rows: pd.DataFrame) -> None:
    ax, work = plot.panel(), 2 * rows.nnz * rows.n / GIGA
    scatter(plot, ax, rows.kernel, work / rows.baseline_seconds, work / rows.other_seconds)
    x, y = (f"GFLOP/s of {printable(rows[run].iloc[0], 60)}" for run in ("baseline", "other"))
    ax.set(xlabel=x, ylabel=y)


def _by_point(
    plot: Plot, title: str, rows: pd.DataFrame, among: pd.DataFrame, named: list[str]
) -> None:
    """A row for each point, with the `named` settings and those that vary in its own sweep."""
    settings, names = ["build", *knob_names(plot.points.knobs), *CASE], []
    for _, row in rows.iterrows():
        own = among[(among.kernel == row.kernel) & (among.experiment == row.experiment)]
        differ = {*named, *varying(own, settings)}
        where = f"{row.experiment}: " * ("experiment" in named)
        names.append(where + describe(row, ["kernel", *(n for n in settings if n in differ)]))
    slower = rows.outcome == "slower"
    values = [
        f"{ratio:.2f}{' slower' * lost}" for ratio, lost in zip(rows.ratio, slower, strict=True)
    ]
    _ratios(plot, title, rows.assign(y=range(len(rows))), names, values, slower)


def _by_kernel(plot: Plot, title: str, rows: pd.DataFrame) -> None:
    """A row for each kernel, the most slowed first, with its points spread over it in order."""
    kernels = rows.groupby("kernel")
    means = kernels.ratio.agg(geometric_mean).sort_values()
    slower = (rows.outcome == "slower").groupby(rows.kernel).sum()[means.index]
    sizes = kernels.size()[means.index]
    within = (kernels.ratio.rank(method="first") - 0.5) / kernels.ratio.transform("size") - 0.5
    rows = rows.assign(y=means.index.get_indexer(rows.kernel) + 0.7 * within)
    faster = (rows.outcome == "faster").groupby(rows.kernel).sum()
    counts = {
        k: f"{faster[k]}/{sizes[k]} faster"
        if faster[k] > slower[k]
        else f"{slower[k]}/{sizes[k]} slower"
        for k in means.index
    }
    values = [f"{mean:.2f}, {counts[k]}" for k, mean in means.items()]
    ax = _ratios(plot, title, rows, list(means.index), values, 2 * slower > sizes, markersize=2.5)
    plot.drawn[-1].width = LARGE  # a grid of its own, which no long name of a point narrows
    ax.plot(means, range(len(means)), "|", color=BLACK, ms=9, mew=1.3, label="geometric mean")


def _ratios(
    plot: Plot, title: str, rows: pd.DataFrame, names: list[str], values: list[str],
    slowed: pd.Series, **size: Any,
) -> Axes:  # fmt: skip
    """Draws each ratio at its `y`, with its 95% CI. The `slowed` rows are shaded."""
    ax = plot.panel(title, SMALL, rows=dict(enumerate(names)), values=dict(enumerate(values)))
    for y in np.flatnonzero(slowed):
        ax.axhspan(y - 0.5, y + 0.5, color=RED, alpha=0.13, linewidth=0)
    bounds = rows[["ratio_low", "ratio", "ratio_high"]].to_numpy(float)
    finite = bounds[np.isfinite(bounds) & (bounds > 0)]
    ends = min(finite.min(), 1), max(finite.max(), 1)
    for outcome, own in rows[rows.outcome != "identical"].groupby("outcome"):
        # A disturbed point's interval has one open end, and is drawn as far as any other goes.
        draw_spans(
            ax,
            (own.ratio_low.clip(*ends), own.ratio_high.clip(*ends)),
            (own.y, own.y),
            OUTCOMES[outcome],
        )
        if own.ratio_low.count():
            ax.lines[-1].set_label(f"95% CI, {outcome}")
    for kernel, own in rows.groupby("kernel"):
        ax.plot(own.ratio, own.y, **plot.looks.dot(kernel) | size)
    ax.axvline(1, color=BLACK, linewidth=0.7)
    over = f"speed-up over {printable(rows.baseline.iloc[0], 60)}"
    ax.set(xscale="log", xlabel=over, ylim=(len(names) - 0.5, -0.5))
    return ax
