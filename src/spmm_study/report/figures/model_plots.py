"""The models against the measurements: errors of time, and the risk of collapse."""

import itertools

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from spmm_study.report.collapse import AXES, draws, false_alarms, wilson
from spmm_study.report.figures.style import (
    DASHES,
    GREY,
    INK,
    MARKERS,
    colour,
    decades,
    doubling_axis,
    platform_rows,
)
from spmm_study.report.predictions import STRATUM, scored_points
from spmm_study.report.results import Results
from spmm_study.report.scores import common_points

RISK_BINS = np.linspace(0, 1, 6)


def model_error(figure: Figure, results: Results) -> None:
    """Of the experiment made for it, or else of the width sweep."""
    scored = scored_points(results)
    for row in platform_rows(figure, results):
        here = scored[scored.platform == row.platform]
        made_for_it = here.experiment == "accuracy"
        here = common_points(here[made_for_it] if made_for_it.any() else here)
        if here.empty:
            row.say("nothing was predicted on this platform")
            continue
        shown = [name for name in ("stratum_published", STRATUM) if name in set(here.model)]
        *panels, shares = row.panels(len(shown) + 1)
        for ax, model in zip(panels, shown, strict=True):
            _against_measured(ax, here[here.model == model], model)
        _error_shares(shares, here)
        row.legend(below=True)


def _against_measured(ax: Axes, rows: pd.DataFrame, model: str) -> None:
    for marker, (kernel, own) in zip(itertools.cycle(MARKERS), rows.groupby("kernel")):
        look = {"color": colour(kernel), "mfc": "none", "label": kernel}
        ax.plot(own.gflops, own.gflops * (1 + own.error), marker, **look)
    ends = [rows.gflops.min(), rows.gflops.max()]
    ax.plot(ends, ends, color=INK, linewidth=0.9)
    ax.set(xscale="log", yscale="log", xlabel="measured GFLOP/s", ylabel="predicted GFLOP/s")
    decades(ax.xaxis, ax.yaxis)
    ax.set_title(f"{model}: median error {rows.error.abs().median():.0%}")


def _error_shares(ax: Axes, rows: pd.DataFrame) -> None:
    errors = {STRATUM: rows.error[rows.model == STRATUM]} | dict(list(rows.groupby("model").error))
    errors[f"{STRATUM}, rescaled"] = rows.rescaled_error[rows.model == STRATUM].dropna()
    for dashes, (name, each) in zip(DASHES, errors.items(), strict=False):
        if len(each):
            shade, shares = INK if name == STRATUM else GREY, np.linspace(0, 1, len(each) + 1)
            ax.step([0, *np.sort(each.abs())], shares, dashes, where="post", c=shade, label=name)
    ax.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="error in throughput", ylabel="points within it")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))


def collapse(figure: Figure, results: Results) -> None:
    every, alarms = draws(results), false_alarms(results)
    for row in platform_rows(figure, results, inches=3.5):
        steps = every[every.platform == row.platform]
        if steps.empty:
            row.say("no step in threads or width was measured")
            continue
        axes = [axis for axis in AXES if axis in set(steps.axis)]
        foreseen, same = steps.dropna(subset="risk"), alarms[alarms.platform == row.platform]
        panels = row.panels(len(axes) + (len(foreseen) > 0), sharey=True)
        for ax, axis in zip(panels, axes, strict=False):
            _risk_by_step(ax, steps[steps.axis == axis], axis)
            if len(same):
                ax.axhline(same.collapsed.mean(), c=GREY, linestyle=":", label="same against same")
        if len(foreseen):
            _reliability(panels[-1], foreseen)
        loss = f"steps that lose over {results.collapse_threshold:.0%}"
        panels[0].set(ylim=(-0.03, 1.03), ylabel=loss)
        panels[0].yaxis.set_major_formatter(PercentFormatter(1))
        row.legend(below=True)


def _risk_by_step(ax: Axes, steps: pd.DataFrame, axis: str) -> None:
    for place, ((kernel, settings), own) in enumerate(steps.groupby(["kernel", "settings"])):
        by_step, shade = own.groupby("step_to"), colour(kernel)
        others = [each.split(", ") for each in steps.settings[steps.kernel == kernel].unique()]
        telling = [knob for knob in settings.split(", ") if any(knob not in o for o in others)]
        name = ", ".join(filter(None, [kernel, *telling]))
        observed = by_step.collapsed.mean()
        at = observed.index.to_numpy(float) * 1.04**place  # side by side
        ax.plot(at, observed, f"{MARKERS[place % len(MARKERS)]}-", color=shade, label=name)
        ax.vlines(at, *_intervals(by_step.collapsed), color=shade, linewidth=0.9)
        if own.risk.count():
            ax.plot(at, by_step.risk.mean(), "x--", color=shade, label=f"{name}, predicted")
    ax.set_title(f"steps in {axis}")
    doubling_axis(ax, list(steps.step_to), f"{AXES[axis]} after the step")
    ax.set_xlim(steps.step_to.min() / 1.4, steps.step_to.max() * 1.4)


def _reliability(ax: Axes, steps: pd.DataFrame) -> None:
    alike = steps.groupby(np.digitize(steps.risk, RISK_BINS[1:-1]))
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.9)
    ax.plot(alike.risk.mean(), alike.collapsed.mean(), "o", color=INK)
    ax.vlines(alike.risk.mean(), *_intervals(alike.collapsed), color=INK, linewidth=0.9)
    ax.set(
        title=f"{steps.collapsed.sum()} collapses in {len(steps)} steps", xlabel="predicted risk"
    )
    ax.xaxis.set_major_formatter(PercentFormatter(1))


def _intervals(outcomes: pd.api.typing.SeriesGroupBy) -> tuple[list[float], list[float]]:
    bounds = list(map(wilson, outcomes.sum(), outcomes.size()))
    return [low for low, _ in bounds], [high for _, high in bounds]
