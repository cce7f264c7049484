"""The models against the measurements: times, choices of plan, and the risk of collapse."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spmm_study.models.registry import MODELS
from spmm_study.report.collapse import AXES, control_steps, steps_by_seed
from spmm_study.report.figures.curves import draw_spans, floats
from spmm_study.report.figures.labels import axis_label
from spmm_study.report.figures.plot import Plot
from spmm_study.report.figures.scales import swept_axis
from spmm_study.report.figures.style import BLACK, DASHES, GREY, HOLLOW
from spmm_study.report.intervals import geometric_mean, wilson
from spmm_study.report.planner import planner_table
from spmm_study.report.predictions import STRATUM, scored_points
from spmm_study.report.results import plural
from spmm_study.report.scores import common_points

RISK_BINS = np.linspace(0, 1, 6)
PERCENT = -4, 104  # the limits of a share, with room for a marker at each end


def scatter(plot: Plot, ax: Axes, kernels: pd.Series, x: pd.Series, y: pd.Series) -> None:
    """Plots two values that should be equal, with the line on which they are."""
    for kernel in kernels.unique():
        look = plot.looks.dot(kernel) | HOLLOW
        ax.plot(x[kernels == kernel], y[kernels == kernel], label=kernel, **look)
    ends = [min(x.min(), y.min()), max(x.max(), y.max())]
    ax.plot(ends, ends, color=BLACK, linewidth=0.7)
    ax.set(xscale="log", yscale="log")


def model_error(plot: Plot) -> None:
    """Plots the errors in the experiment `accuracy`, or else in the width sweep."""
    scored = scored_points(plot.results)
    accuracy = scored[scored.experiment == "accuracy"]
    scored = common_points(accuracy if len(accuracy) else scored)
    if scored.empty:
        return plot.note("Nothing was predicted on this platform.")
    for model in "stratum_published", STRATUM:
        if len(rows := scored[scored.model == model]):
            ax = plot.panel(f"{model}: median error {rows.error.abs().median():.0%}")
            scatter(plot, ax, rows.kernel, rows.gflops, rows.gflops * (1 + rows.error))
            ax.set(xlabel="measured GFLOP/s", ylabel="predicted GFLOP/s")
    _error_distributions(plot, scored)


def _error_distributions(plot: Plot, rows: pd.DataFrame) -> None:
    ax, own = plot.panel(), rows[rows.model == STRATUM]
    errors = {STRATUM: own.error, f"{STRATUM}, rescaled": own.rescaled_error}
    errors |= {name: rows.error[rows.model == name] for name in MODELS}
    for (name, each), dashes in zip(errors.items(), cycle(DASHES)):
        if len(error := np.sort(100 * floats(each.dropna().abs()))):
            shares, c = np.linspace(0, 100, len(error) + 1), GREY if name in MODELS else BLACK
            ax.step([0, *error], shares, where="post", c=c, linestyle=dashes, label=name)
    ax.set(xlim=(0, 100), ylim=(0, 102))
    ax.set(xlabel="error in throughput (%)", ylabel="share of points (%)")


def planner(plot: Plot) -> None:
    table = planner_table(plot.results)
    if table.empty:
        return plot.note("autotuned was not timed beside tuned.")
    ratios = {"tune=True": 1 / table.slowdown, "the papers' best": table.over_papers}
    for other, ratio in ((k, v.astype(float)) for k, v in ratios.items() if v.count()):
        ax = plot.panel(f"geometric mean {geometric_mean(ratio):.2f}")
        for index, (threads, own) in enumerate(table.groupby("threads")):
            label, x = f"tuned, {plural(threads, 'thread')}", own.n * 1.1**index  # side by side
            ax.plot(x, ratio[own.index], label=label, **plot.looks.dot("tuned", threads))
        ax.axhline(1, color=BLACK, linewidth=0.9, zorder=1)
        ax.set(ylabel=f"speed-up over {other}", yscale="log")
        swept_axis(ax, table.n, axis_label("n"))


def collapse(plot: Plot) -> None:
    steps, control = steps_by_seed(plot.results), control_steps(plot.results)
    if steps.empty:
        return plot.note("No step in threads or width was measured.")
    for axis, own in steps.groupby("axis"):
        ax = plot.panel(f"steps in {axis}")
        _risk_by_step(plot, ax, own)
        swept_axis(ax, own.step_to, f"{AXES[axis]} after the step")
        if len(control):
            ax.axhline(100 * control.collapsed.mean(), c=GREY, linestyle=":", label="noise floor")
    if len(predicted := steps.dropna(subset="risk")):
        _reliability(plot, predicted)
    loss = f"steps that lose over {plot.results.collapse_threshold:.0%} (%)"
    for panel in plot.drawn:
        panel.ax.set(ylim=PERCENT, ylabel=loss)


def _risk_by_step(plot: Plot, ax: Axes, steps: pd.DataFrame) -> None:
    for index, ((kernel, settings), own) in enumerate(steps.groupby(["kernel", "settings"])):
        others = [each.split(", ") for each in steps.settings[steps.kernel == kernel].unique()]
        varying = [knob for knob in settings.split(", ") if any(knob not in o for o in others)]
        name, look = ", ".join(filter(None, [kernel, *varying])), plot.looks.of(kernel, settings)
        by_step = own.groupby("step_to")
        x = floats(by_step.size().index) * 1.04**index  # side by side
        _observed(ax, x, by_step.collapsed, label=name, **look)
        if own.risk.count():
            look |= {"marker": "x", "alpha": 0.45}
            ax.plot(x, 100 * by_step.risk.mean(), label=f"{name}, predicted", **look)


def _reliability(plot: Plot, steps: pd.DataFrame) -> None:
    ax = plot.panel(f"{steps.collapsed.sum()} collapses in {len(steps)} steps")
    bins = steps.groupby(np.digitize(steps.risk, RISK_BINS[1:-1]))
    ax.plot([0, 100], [0, 100], color=GREY, linewidth=0.9)
    _observed(ax, 100 * bins.risk.mean(), bins.collapsed, color=BLACK, marker="o", linestyle="")
    ax.set(xlabel="predicted risk (%)", xlim=PERCENT)


def _observed(ax: Axes, x: Any, collapsed: Any, **look: Any) -> None:
    """Plots each group's share of collapses, with its 95% CI."""
    low, high = wilson(collapsed.sum(), collapsed.size())
    ax.plot(x, 100 * collapsed.mean(), **look)
    draw_spans(ax, (x, x), (100 * low, 100 * high), look["color"])
