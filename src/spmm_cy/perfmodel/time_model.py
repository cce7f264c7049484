"""The time model, which extends Stratum-Roofline: the time of a product, from its matrix and a
machine file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import exp
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..analysis.problem import AccessPattern, Problem
from ..core._core import Schedule, useful_threads
from ..formats.costs import packed_copies
from ..hardware.machine import Machine
from ..kernels.registry import KERNELS
from ..planner.choice import choose
from .features import ARITHMETIC, GATHERS, OVERHEAD, STREAMS, TERMS, Vector, features
from .fitted_costs import Setting, costs_of, tuned_setting
from .profile import Profile
from .queueing import Queue

IMBALANCE = 1.25  # the busiest thread's work over the mean, from which it is the bottleneck
CAUSES = {"row overhead": OVERHEAD, "arithmetic": ARITHMETIC, "latency": GATHERS, "memory": STREAMS}
FAR_GATHERS = np.isin(TERMS, GATHERS[2:])
PAST_LAST = np.isin(TERMS, GATHERS[-1:]), np.isin(TERMS, STREAMS[-1:])


@dataclass(frozen=True)
class Prediction:
    seconds: float
    low: float  # `low` to `high` is an 80% interval for `seconds`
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
    problem = profile.problem(n, dtype)
    if kernel == "tuned":
        schedule = choose(problem, machine)
        access = access_of_plan(schedule, problem, threads)
        setting = tuned_setting(schedule.format, schedule.prefetch > 0, access.packed > 0)
    else:
        setting = Setting(kernel, build, KERNELS[kernel].resolve(knobs or {}))
        setting, access = access_of_paper_kernel(profile, setting, n, threads)

    counts = features(profile, access, machine.topology)
    # Costs are calibrated in float32: a row of float64 counts as twice as many columns.
    parts = counts * costs_of(
        machine, setting, access.panel * problem.itemsize // 4, access.threads
    )
    queue, seconds = Queue.of(machine), float(parts.sum())
    for _ in range(8):  # waits lengthen the product, which lightens the load that causes them
        loaded = under_load(parts, counts, access, machine, queue, seconds)
        seconds = (seconds + float(loaded.sum())) / 2

    spread = exp(machine.kernels["log_spread"])
    gflops = problem.flops / seconds / 1e9
    return Prediction(
        seconds, seconds / spread, seconds * spread, gflops, _bottleneck(loaded, access)
    )


def under_load(
    values: Vector,
    counts: Vector,
    access: AccessPattern,
    machine: Machine,
    queue: Queue,
    seconds: float,
) -> Vector:
    """Scales the far gathers in `values` by the queueing that the threads' own traffic causes."""
    gathers, streamed = (float(counts @ term) for term in PAST_LAST)
    gathered = gathers * max(access.panel * access.itemsize, machine.topology.line_bytes)
    stretch = queue.stretch((gathered + streamed) / access.share / seconds)
    return np.where(FAR_GATHERS, values * stretch, values)


def access_of_paper_kernel(
    profile: Profile, setting: Setting, n: int, threads: int
) -> tuple[Setting, AccessPattern]:
    """Also returns the setting whose costs apply, as some kernels run `reference`'s inner loop."""
    knobs = dict(setting.knobs)
    by_entries = knobs.pop("split", "rows") == "entries"
    share = max(1 / threads, profile.busiest_share(threads))
    if by_entries:
        share = max(1 / threads, profile.longest_row / max(profile.nnz, 1))
    access, reference = (
        AccessPattern(n, n, 4, threads, share, 1 / threads),
        Setting("reference", setting.build, {}),
    )
    if setting.kernel == "packed":
        return reference, replace(access, panel=min(n, knobs["tile"]), packed=1)
    if setting.kernel == "kblocked":
        return reference, replace(access, column_block=knobs["block"])
    if setting.kernel == "prefetch" and knobs["distance"] == 0:
        return reference, access
    return setting._replace(knobs=knobs), access


def access_of_plan(schedule: Schedule, problem: Problem, threads: int) -> AccessPattern:
    threads = min(threads, useful_threads(problem.rows, problem.nnz, problem.row_bytes))
    of_csr = AccessPattern(
        *(problem.n, schedule.panel, problem.itemsize, threads, 1 / threads, 1 / threads),
        packed=packed_copies(schedule, problem.n, threads),
        streams_y=schedule.stream,
    )
    access: AccessPattern = schedule.format.access_pattern(of_csr)
    return access


def _bottleneck(parts: Vector, access: AccessPattern) -> str:
    if access.share * access.threads > IMBALANCE:
        return "imbalance"
    return max(CAUSES, key=lambda cause: parts @ np.isin(TERMS, CAUSES[cause]))
