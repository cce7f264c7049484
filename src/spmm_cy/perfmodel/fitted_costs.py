"""Looks up the calibrated costs in a machine file, and interpolates between them."""

from collections import defaultdict
from math import log2
from typing import Any, NamedTuple

import numpy as np

from ..formats import FORMATS, Format
from ..hardware.machine import Machine
from .features import STREAMS, TERMS, Vector

# The costs that do not grow with the width.
FIXED = np.isin(TERMS, ["call", "change_learnt", "change_missed", *STREAMS])


class Setting(NamedTuple):
    kernel: str
    build: str | None  # None for whichever was calibrated first
    knobs: dict[str, Any]


def tuned_setting(format: Format, prefetch: bool, aligned: bool) -> Setting:
    """Names one of a plan's inner loops. Machine files call the storage format "layout"."""
    key = format.calibrated_as or format.key
    knobs = {"layout": key, "prefetch": int(prefetch), "aligned": int(aligned)}
    return Setting("tuned", "package", knobs)


def calibrated_settings(machine: Machine) -> list[Setting]:
    return [Setting(e["kernel"], e["build"], e["knobs"]) for e in machine.kernels["settings"]]


def costs_of(machine: Machine, wanted: Setting, n: int, threads: int) -> Vector:
    """Returns the nearest calibrated setting's costs, interpolated in width and thread count."""
    known = calibrated_settings(machine)
    if (key := wanted.knobs.get("layout")) and all(s.knobs.get("layout") != key for s in known):
        name = next((format.name for format in FORMATS if format.key == key), key)
        raise ValueError(
            f"A plan would use the storage format {name}, for which the calibration of "
            f"{machine.platform} has no costs. Calibrate again, or set the format's calibrated_as."
        )
    distances = [_distance(wanted, setting) for setting in known]
    by_threads: dict[int, dict[int, Vector]] = defaultdict(dict)
    for point in machine.kernels["settings"][int(np.argmin(distances))]["costs"]:
        by_threads[point["threads"]][point["n"]] = np.array([point["ns"][t] for t in TERMS]) * 1e-9

    def at_width(by_width: dict[int, Vector]) -> Vector:
        growth = max(1, n / max(by_width))
        return _interpolate(by_width, n) * np.where(FIXED, 1, growth)

    return _interpolate({count: at_width(costs) for count, costs in by_threads.items()}, threads)


def _interpolate(known: dict[int, Vector], at: int) -> Vector:
    places = sorted(known)
    weights = [np.interp(at, places, one) for one in np.eye(len(places))]
    return np.asarray(weights @ np.array([known[place] for place in places]))


def _distance(wanted: Setting, setting: Setting) -> float:
    """The kernel matters most, then its build, then its knobs. `reference` stands in for any."""
    distance = 100.0 * (wanted.build not in (None, setting.build))
    if wanted.kernel != setting.kernel:
        return distance + (1e4 if setting.kernel == "reference" else 1e5)
    for name, value in wanted.knobs.items():
        other = setting.knobs.get(name, value)
        if isinstance(value, str):
            distance += (value != other) * (50 if name == "layout" else 0.5)
        else:
            distance += abs(log2((value + 1) / (other + 1)))
    return distance
