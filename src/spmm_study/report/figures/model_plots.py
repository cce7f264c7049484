"""The models against the measurements: times, choices of plan, and the risk of collapse."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from spmm_study.report.collapse import AXES, control_steps, steps_by_seed
from spmm_study.report.figures import style
from spmm_study.report.figures.plot import Plot
from spmm_study.report.figures.style import BLACK, GREY, colour, marker
from spmm_study.report.intervals import geometric_mean, wilson
from spmm_study.report.planner import planner_table
from spmm_study.report.predictions import FIXED_BOUNDS, LEARNT_BOUNDS, STRATUM, scored_points
from spmm_study.report.results import plural
from spmm_study.report.scores import common_points

RISK_BINS = np.linspace(0, 1, 6)


def model_error(plot: Plot) -> None:
    """Plots the errors in the experiment `accuracy`, or else in the width sweep."""
    scored = scored_points(plot.results)
    accuracy = scored[scored.experiment == "accuracy"]
    scored = common_points(accuracy if len(accuracy) else scored)
    if scored.empty:
        return plot.message("nothing was predicted on this platform")
    shown = [name for name in ("stratum_published", STRATUM) if name in set(scored.model)]
    *panels, last = plot.panels(len(shown) + 1)
    for ax, model in zip(panels, shown, strict=True):
        _against_measured(ax, scored[scored.model == model], model)
    _error_distributions(last, scored[~scored.model.isin([FIXED_BOUNDS, LEARNT_BOUNDS])])
    plot.legend(below=True)


def _against_measured(ax: Axes, rows: pd.DataFrame, model: str) -> None:
    for index, (kernel, own) in enumerate(rows.groupby("kernel")):
        predicted = own.gflops * (1 + own.error)
        ax.plot(own.gflops, predicted, marker(index), c=colour(kernel), mfc="none", label=kernel)
    ends = [rows.gflops.min(), rows.gflops.max()]
    ax.plot(ends, ends, color=BLACK, linewidth=0.9)
    ax.set(xscale="log", yscale="log", xlabel="measured GFLOP/s", ylabel="predicted GFLOP/s")
    style.decimal_ticks(ax.xaxis, ax.yaxis)
    ax.set_title(f"{model}: median error {rows.error.abs().median():.0%}")


def _error_distributions(ax: Axes, rows: pd.DataFrame) -> None:
    errors = {STRATUM: rows.error[rows.model == STRATUM]} | dict(list(rows.groupby("model").error))
    errors[f"{STRATUM}, rescaled"] = rows.rescaled_error[rows.model == STRATUM]
    for index, (name, each) in enumerate(errors.items()):
        if each.count():
            c = BLACK if name == STRATUM else GREY
            ax.ecdf(each.dropna().abs(), linestyle=style.dashes(index), c=c, label=name)
    ax.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="error in throughput", ylabel="share of points")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))


def planner(plot: Plot) -> None:
    table = planner_table(plot.results)
    if table.empty:
        return plot.message("autotuned was not timed beside tuned")
    ratios = {"tune=True": 1 / table.slowdown, "the papers' best": table.over_papers}
    ratios = {name: ratio.astype(float) for name, ratio in ratios.items() if ratio.count()}
    for ax, (other, ratio) in zip(plot.panels(len(ratios)), ratios.items(), strict=True):
        for index, (threads, own) in enumerate(table.groupby("threads")):
            label, x = plural(threads, "thread"), own.n * 1.1**index  # side by side
            ax.plot(x, ratio[own.index], marker(index), c=colour("tuned"), mfc="none", label=label)
        ax.axhline(1, color=BLACK, linewidth=0.9)
        ax.set(ylabel=f"speed-up over {other}", title=f"geometric mean {geometric_mean(ratio):.2f}")
        style.log2_axis(ax, table.n, style.WIDTH_LABEL)
    plot.legend(below=True)


def collapse(plot: Plot) -> None:
    steps, control = steps_by_seed(plot.results), control_steps(plot.results)
    if steps.empty:
        return plot.message("no step in threads or width was measured")
    plot.height = 3.5
    axes, predicted = steps.groupby("axis"), steps.dropna(subset="risk")
    panels = plot.panels(len(axes) + (len(predicted) > 0), sharey=True)
    for ax, (axis, own) in zip(panels, axes, strict=False):
        _risk_by_step(ax, own, axis)
        if len(control):
            ax.axhline(control.collapsed.mean(), c=GREY, linestyle=":", label="noise floor")
    if len(predicted):
        _reliability(panels[-1], predicted)
    loss = f"steps that lose more than {plot.results.collapse_threshold:.0%}"
    panels[0].set(ylim=(-0.03, 1.03), ylabel=loss)
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    plot.legend(below=True)


def _risk_by_step(ax: Axes, steps: pd.DataFrame, axis: str) -> None:
    for index, ((kernel, settings), own) in enumerate(steps.groupby(["kernel", "settings"])):
        by_step, c = own.groupby("step_to"), colour(kernel)
        others = [each.split(", ") for each in steps.settings[steps.kernel == kernel].unique()]
        varying = [knob for knob in settings.split(", ") if any(knob not in o for o in others)]
        name = ", ".join(filter(None, [kernel, *varying]))
        observed = by_step.collapsed.mean()
        x = observed.index.to_numpy(float) * 1.04**index  # side by side
        ax.plot(x, observed, f"{marker(index)}-", color=c, label=name)
        ax.vlines(x, *wilson(by_step.collapsed.sum(), by_step.size()), color=c, linewidth=0.9)
        if own.risk.count():
            ax.plot(x, by_step.risk.mean(), "x--", color=c, label=f"{name}, predicted")
    ax.set_title(f"steps in {axis}")
    style.log2_axis(ax, steps.step_to, f"{AXES[axis]} after the step")
    ax.set_xlim(steps.step_to.min() / 1.4, steps.step_to.max() * 1.4)


def _reliability(ax: Axes, steps: pd.DataFrame) -> None:
    bins = steps.groupby(np.digitize(steps.risk, RISK_BINS[1:-1]))
    x = bins.risk.mean()
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.9)
    ax.plot(x, bins.collapsed.mean(), "o", color=BLACK)
    ax.vlines(x, *wilson(bins.collapsed.sum(), bins.size()), color=BLACK, linewidth=0.9)
    ax.set_title(f"{steps.collapsed.sum()} collapses in {len(steps)} steps")
    ax.set_xlabel("predicted risk")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
