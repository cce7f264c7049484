"""Calibrates the time model: times kernels on probe matrices, and fits the coefficients."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, product
from math import ceil
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from ..core import _core
from ..generators import generate
from ..hardware.machine import Machine
from ..kernels.baselines import Build
from ..perfmodel.coefficients import Coefficients, Setting, table_of
from ..perfmodel.defaults import uncalibrated
from ..perfmodel.features import TERMS, Vector
from ..perfmodel.queueing import Queue
from ..perfmodel.time_model import FAR_GATHERS, Work
from ..timing.monitor import CONTROL_MATRIX, CONTROL_WIDTH, Monitor
from ..timing.placement import place
from ..timing.timer import OPENMP, hand_over, warm_seconds
from . import setup_costs
from .fitting import DTYPES, ROW_BYTES, Grid, Trial, fit
from .probe_matrices import probe_matrix
from .probe_products import ProbeFactory, Timing

HELD_OUT = 6  # every sixth matrix is left out of the fit that sets the interval
PLAIN_LOOP = Setting.of("tuned", "package", {"layout": "rows", "prefetch": 0, "aligned": 0})


@dataclass(frozen=True)
class Effort:
    matrices: int  # the minimum, however slow the machine
    seconds: float  # more are timed while they fit in this
    seconds_each: float
    cases_each: int
    scale: float  # of the largest matrix
    steps: int  # of the fit


EFFORTS = {
    "full": Effort(60, 66, 0.4, 7, 1, 150),
    "quick": Effort(30, 18, 0.15, 5, 0.6, 100),
    "tiny": Effort(12, 0, 1, 3, 0, 5),
}


def add_kernel_costs(
    machine: Machine, build_folders: Mapping[str, Path], effort: str, monitor: Monitor | None = None
) -> Machine:
    """Returns `machine` with fitted kernel costs. This process's threads must be pinned."""
    default = uncalibrated(machine.topology, _core.current_isa(), _core.vector_bytes())
    factory = ProbeFactory(build_folders, replace(default, topology=machine.topology), papers=True)
    monitor = monitor or Monitor(budget=0)
    return replace(machine, kernels=measure_costs(machine, factory, EFFORTS[effort], monitor))


def measure_costs(
    machine: Machine, factory: ProbeFactory, effort: Effort, monitor: Monitor
) -> dict[str, Any]:
    """Returns a machine's `kernels`. The fit starts from the coefficients of `factory.prior`."""
    topology, queue = machine.topology, Queue.of(machine)
    cached = topology.llc.size_bytes * ceil(topology.cores / topology.llc.shared_by)
    # The largest A is twice the LLC, and gives many threads work too. X and Y may be far larger.
    entries = min(max(cached / 4, 2e5 * topology.cores, 4e6), topology.memory_bytes / 1000, 3e7)
    entries = max(effort.scale * entries, 30_000)

    controls: list[float] = []
    control = _control(topology.cores, controls)
    fitted: list[Trial] = []
    held_out: list[Trial] = []
    setups, start = [], time.monotonic() - monitor.tally["lost"]
    for number in count():
        # A calibration that stays disturbed is lost, and gains nothing by running over its time.
        enough = number >= (2 * HELD_OUT if monitor.tally.disturbed() else effort.matrices)
        if enough and time.monotonic() - monitor.tally["lost"] - start > effort.seconds:
            break
        A = probe_matrix(number, entries)
        cases = list(factory.cases(A, 48 * entries, effort.seconds_each, effort.cases_each))
        taken = monitor.round(cases, control)
        for case, timings in enumerate(taken):
            trials = [_trial((number, case), each, machine, queue) for each in timings.value]
            (fitted if (number + 1) % HELD_OUT else held_out).extend(trials)
        if factory.papers and number % 3 == 0:
            setups += [each.value for each in monitor.take([setup_costs.timer(A, factory.prior)])]

    settings = [factory.reference] if factory.papers else []  # `advise` takes the first's build
    settings += [trial.setting for trial in fitted + held_out]
    grid = Grid(list(dict.fromkeys(settings)), factory.threads)
    known = factory.prior.kernels.get("measured_on") == [topology.cpu_id, factory.prior.isa]
    doubt = np.where([known and s.kernel == "tuned" for s in grid.settings], 0.3, 0.8)
    costs = fit(grid, fitted, _prior(grid, factory.prior), doubt, effort.steps)
    errors = np.log(grid.seconds(costs, held_out) / [trial.seconds for trial in held_out])
    costs = fit(grid, fitted + held_out, costs, doubt / 3, effort.steps // 3)
    return {
        "vector_bytes": factory.prior.vector_bytes,
        "control_seconds": median(controls),
        "rounds": number,
        "log_spread": float(np.quantile(np.abs(errors), 0.8)),
        "setup": setup_costs.fit(setups),
        "terms": list(TERMS),
        "settings": _tables(grid, costs, fitted + held_out),
    }


def _control(threads: int, samples: list[float]) -> Callable[[], float]:
    """Times the control point, which every sweep times too, to detect drift since calibration."""
    A = generate(**CONTROL_MATRIX)
    operands = place(A, np.ones((A.shape[1], CONTROL_WIDTH), np.float32), "first_touch", threads)
    call = Build.load().bind("reference", *operands, threads)

    def seconds() -> float:
        hand_over(OPENMP)
        samples.append(warm_seconds(call, 2e-4))
        return samples[-1]

    return seconds


def _trial(case: object, timing: Timing, machine: Machine, queue: Queue) -> Trial:
    """Scales the far gathers by the probe's own load, so that the costs are an idle bus's."""
    problem, setting, access, seconds = timing
    work = Work.of(problem, access, machine.topology)
    counts = work.counts * (1 + FAR_GATHERS * (queue.stretch(work.traffic / seconds) - 1))
    cell = access.threads, problem.dtype.name, access.panel * problem.itemsize
    return Trial((case, setting.kernel == "tuned"), setting, *cell, counts, seconds)


def _prior(grid: Grid, machine: Machine) -> Vector:
    """A loop that `machine` has no costs for starts from CSR's."""
    known = Coefficients(machine.kernels)
    lines = [
        known.lookup(setting if setting.kernel == "tuned" else PLAIN_LOOP, dtype, size, threads)
        for setting, threads, dtype, size in product(grid.settings, grid.threads, DTYPES, ROW_BYTES)
    ]
    return np.maximum(np.reshape(lines, grid.shape), 1e-13)


def _tables(grid: Grid, costs: Vector, trials: Sequence[Trial]) -> list[dict[str, Any]]:
    """Keeps float64 only for the kernels that have it."""
    double = {trial.setting.kernel for trial in trials if trial.dtype == "float64"} | {"tuned"}
    tables = []
    for setting, own in zip(grid.settings, 1e9 * costs, strict=True):
        dtypes = DTYPES if setting.kernel in double else DTYPES[:1]
        ns = {dtype: own[:, place] for place, dtype in enumerate(dtypes)}
        tables.append(table_of(setting, grid.threads, ROW_BYTES, ns))
    return tables
