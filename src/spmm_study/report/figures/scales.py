"""Limits and ticks. Axes with the same label get the same limits, on every platform."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

from spmm_study.report.figures.labels import number, text_width

MARGIN = 0.07  # of the data's range, at each end
MIN_RATIO = 2  # of a logarithmic axis, whose ticks would otherwise magnify noise
# The ticks of a decade, from the finest.
DECADES = [(1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)]


def swept_axis(ax: Axes, values: Iterable[float], label: str) -> None:
    """Sets a base-2 x axis with ticks at the measured values. A 0 lies a step before the least."""
    ticks = sorted(set(map(float, values)))
    if 0 in ticks:
        least = min(filter(None, ticks), default=1)
        ax.set_xscale("symlog", base=2, linthresh=least, linscale=0.5)
    else:
        ax.set_xscale("log", base=2)
    ax.xaxis.set_major_locator(FixedLocator(ticks))
    ax.set_xlabel(label)


def share_limits(axes: Iterable[Axis]) -> None:
    """Leaves out tables, and axes without a label. A linear axis starts at 0 by default."""
    groups = defaultdict(list)
    for axis in axes:
        if (label := axis.get_label_text()) and axis.axes.get_frame_on():
            groups[axis.axis_name, label, axis.get_scale()].append(axis)  # type: ignore[attr-defined]
    for (name, _, _), group in groups.items():
        limits = _limits(group, name)
        ticks = sorted({tick for axis in group for tick in _fixed_ticks(axis)})
        for axis in group:
            getattr(axis.axes, f"set_{name}lim")(limits)
            if ticks:
                axis.set_major_locator(FixedLocator(ticks))


def _limits(group: list[Axis], name: str) -> tuple[float, float]:
    if not getattr(group[0].axes, f"get_autoscale{name}_on")():
        ends = np.ravel([axis.get_view_interval() for axis in group])
        return ends.min(), ends.max()
    scale, transform = group[0].get_scale(), group[0].get_transform()
    ends = np.ravel([(*axis.get_data_interval(), axis.get_minpos()) for axis in group])
    ends = ends[np.isfinite(ends) & ((ends > 0) | (scale != "log"))]
    if scale == "linear":
        return min(0, ends.min(initial=0)), (1 + MARGIN) * ends.max(initial=0) or 1
    low, high = transform.transform([ends.min(), ends.max()] if len(ends) else [1, 1])
    least = np.ptp(transform.transform([1, MIN_RATIO]))
    margin = max(MARGIN * (high - low), (least - (high - low)) / 2)
    low, high = transform.inverted().transform([low - margin, high + margin])
    return low, high


def set_ticks(axis: Axis, length: float) -> list[str]:
    """Gives a numeric axis as many ticks as its length in ems has room for. Returns their text."""
    low, high = axis.get_view_interval()
    start, end = axis.get_transform().transform([low, high])
    across = axis is axis.axes.xaxis

    def spaced(ticks: Sequence[float]) -> list[float]:
        """Keeps each tick whose label clears those that were kept before it."""
        kept: list[tuple[float, float, float]] = []
        places = length * axis.get_transform().transform(ticks) / (end - start)
        for tick, place in zip(ticks, places, strict=True):
            half = text_width(number(tick)) / 2 + 0.45 if across else 0.8
            if all(abs(place - other) >= half + room for _, other, room in kept):
                kept.append((tick, place, half))
        return sorted(tick for tick, _, _ in kept)

    if measured := _fixed_ticks(axis):
        ticks = spaced(sorted(measured, key=lambda t: (t != measured[-1], math.frexp(t)[0] != 0.5)))
    else:
        choices = _log_ticks(low, high) if axis.get_scale() == "log" else _linear_ticks(low, high)
        inside = ([tick for tick in each if low <= tick <= high] for each in choices)
        ticks = next((each for each in inside if each and len(spaced(each)) == len(each)), [])
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(number))
    return list(map(number, ticks))


def _fixed_ticks(axis: Axis) -> list[float]:
    locator = axis.get_major_locator()
    return list(locator()) if isinstance(locator, FixedLocator) else []


def _log_ticks(low: float, high: float) -> Iterable[Sequence[float]]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in DECADES:
        yield [step * 10.0**power for power in powers for step in steps]
    for stride in range(2, len(powers)):
        yield [10.0**power for power in powers if power % stride == 0]


def _linear_ticks(low: float, high: float) -> Iterable[Sequence[float]]:
    for bins in range(7, 0, -1):
        yield MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low, high)
