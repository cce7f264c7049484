"""Stratum-Roofline, made to work: the time of a product, from its matrix and a machine file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import exp, gcd
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..hardware.machine import Machine
from ..kernels.registry import KERNELS
from ..planner.choice import choose, team_size
from ..planner.schedule import Layout, Packing, Problem, Target
from ..planner.sweeping import BAND_ROWS
from .coefficients import Setting, calibrated_settings, costs_of, tuned_setting
from .features import ARITHMETIC, GATHERS, OVERHEAD, STREAMS, TERMS, Vector, Walk, demands
from .profile import Profile
from .queueing import Queue

IMBALANCE = 1.25  # the busiest thread's work over the mean, from which it is the bottleneck
CAUSES = {"row overhead": OVERHEAD, "arithmetic": ARITHMETIC, "latency": GATHERS, "memory": STREAMS}
FAR_GATHERS = np.isin(TERMS, GATHERS[2:])
PAST_LAST = np.isin(TERMS, GATHERS[-1:]), np.isin(TERMS, STREAMS[-1:])


@dataclass(frozen=True)
class Prediction:
    seconds: float
    low: float  # to high: an 80% interval for the seconds
    high: float
    gflops: float
    bottleneck: str  # memory, latency, arithmetic, row overhead or imbalance


def forecast(
    profile: Profile,
    machine: Machine,
    *,
    n: int,
    threads: int,
    kernel: str = "tuned",
    build: str | None = None,
    knobs: Mapping[str, Any] | None = None,
    dtype: DTypeLike = "float32",
) -> Prediction:
    if not machine.kernels:
        raise ValueError(f"The calibration of {machine.platform} has no kernel costs. Redo it.")
    if kernel not in KERNELS or kernel == "tuned_oneshot":
        raise ValueError(f"The model covers tuned and the papers' kernels, not {kernel!r}.")
    itemsize = np.dtype(dtype).itemsize
    if kernel == "tuned":
        setting, walk = _walk_of_tuned(profile, machine, n, threads, itemsize)
    else:
        setting = Setting(kernel, build, KERNELS[kernel].resolve(knobs or {}))
        setting, walk = walk_of_paper_kernel(profile, setting, n, threads)

    counts = demands(profile, walk, machine.topology)
    # Costs are calibrated in float32: a row of float64 counts as twice as many columns.
    parts = counts * costs_of(machine, setting, walk.width * itemsize // 4, walk.threads)
    queue, seconds = Queue.of(machine), float(parts.sum())
    for _ in range(8):  # waits lengthen the product, which lightens the load that causes them
        loaded = under_load(parts, counts, walk, machine, queue, seconds)
        seconds = (seconds + float(loaded.sum())) / 2

    spread = exp(machine.kernels["log_spread"])
    gflops = 2 * profile.nnz * n / seconds / 1e9
    return Prediction(
        seconds, seconds / spread, seconds * spread, gflops, _bottleneck(loaded, walk)
    )


def settings(machine: Machine) -> list[Setting]:
    """The papers' kernels and knobs that were calibrated. Others borrow from the nearest."""
    return [setting for setting in calibrated_settings(machine) if setting.kernel != "tuned"]


def under_load(
    values: Vector, counts: Vector, walk: Walk, machine: Machine, queue: Queue, seconds: float
) -> Vector:
    """`values` with the far gathers stretched by the queue that the team's own traffic makes."""
    gathers, streamed = (float(counts @ term) for term in PAST_LAST)
    gathered = gathers * max(walk.width * walk.itemsize, machine.topology.line_bytes)
    stretch = queue.stretch((gathered + streamed) / walk.share / seconds)
    return np.where(FAR_GATHERS, values * stretch, values)


def walk_of_paper_kernel(
    profile: Profile, setting: Setting, n: int, threads: int
) -> tuple[Setting, Walk]:
    """And the setting whose costs apply: two kernels run `reference`'s loop in another order."""
    knobs = dict(setting.knobs)
    by_entries = knobs.pop("split", "rows") == "entries"
    share = max(1 / threads, profile.busiest_share(threads))
    if by_entries:
        share = max(1 / threads, profile.longest_row / max(profile.nnz, 1))
    walk, reference = (
        Walk(n, n, 4, threads, share, 1 / threads),
        Setting("reference", setting.build, {}),
    )
    if setting.kernel == "packed":
        return reference, replace(walk, width=min(n, knobs["tile"]), packed=1)
    if setting.kernel == "kblocked":
        return reference, replace(walk, column_block=knobs["block"])
    if setting.kernel == "prefetch" and knobs["distance"] == 0:
        return reference, walk
    return setting._replace(knobs=knobs), walk


def _walk_of_tuned(
    profile: Profile, machine: Machine, n: int, threads: int, itemsize: int
) -> tuple[Setting, Walk]:
    """What `plan` would choose on that machine."""
    problem = Problem(profile.rows, profile.cols, profile.nnz, n, itemsize, profile.plan_reuse)
    problem = replace(problem, line_reuse=profile.line_reuse)
    if profile.sorted:
        problem = replace(problem, sorted_reuse=profile.sorted.plan_reuse)
    target = Target(machine.topology, machine.isa, machine.kernels["vector_bytes"])
    schedule, team = choose(problem, target), team_size(problem, threads)
    passes = -(-n // schedule.panel)
    copies = {
        Packing.DIRECT: 0,
        Packing.SHARED: 1,
        Packing.PRIVATE: (passes + team - gcd(passes, team)) / passes,
    }
    walk = Walk(
        *(n, schedule.panel, itemsize, team, 1 / team, 1 / team),
        packed=copies[schedule.packing],
        sliced=schedule.layout in (Layout.SLICES, Layout.GATHERS),
        sorted=schedule.layout is Layout.SORTED,
        band=BAND_ROWS if schedule.layout is Layout.SWEEPS else None,
        streams_y=schedule.stream,
    )
    return tuned_setting(schedule.layout, schedule.prefetch > 0, walk.packed > 0), walk


def _bottleneck(parts: Vector, walk: Walk) -> str:
    if walk.share * walk.threads > IMBALANCE:
        return "imbalance"
    return max(CAUSES, key=lambda cause: parts @ np.isin(TERMS, CAUSES[cause]))
