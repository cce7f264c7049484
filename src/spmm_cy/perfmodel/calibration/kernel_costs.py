"""Calibrates the time model: times kernels on synthetic probes, and fits a cost to each term."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import product
from math import log
from pathlib import Path
from statistics import geometric_mean, median_low
from typing import Any

import numpy as np

from ...analysis.problem import AccessPattern
from ...api.plans import plan
from ...core.runtime import this_machine
from ...generators import generate
from ...hardware.machine import Machine
from ...kernels.baselines import Build
from ...timing.monitor import CONTROL_MATRIX, CONTROL_WIDTH, Monitor
from ...timing.placement import place
from ...timing.timer import OPENMP, hand_over, pool_of, warm_seconds
from .. import fitting, time_model
from ..features import TERMS, Vector, block_of, features
from ..fitted_costs import Setting
from ..profile import Profile
from ..queueing import Queue
from .probe_matrices import ProbeMatrix, held_out, probe_matrices
from .probe_products import ProbeFactory

Counts = list[int]  # of threads

MIB = 2**20
MAX_ROUNDS = 12
TRUST = 0.1  # the weight of the prior costs: see fitting.fit
CHECK_SECONDS = 2e-3  # a sample of a held-out matrix
LARGEST_WARM = 1e-2  # seconds; a longer product flushes the caches by itself


@dataclass(frozen=True)
class Effort:
    rounds: int  # the minimum, however slow the machine
    seconds: float  # more rounds run while they fit in this; building the probes does not count
    widths: tuple[int, ...]
    other_widths: tuple[int, ...]  # for settings other than `reference` and `tuned`
    max_bytes: float  # of a probe; all together take some fifty times as much
    scale: float  # of the held-out matrices


EFFORTS = {
    "full": Effort(4, 62, (1, 2, 4, 8, 16, 32, 64, 128, 256), (1, 4, 16, 64, 256), 96 * MIB, 1),
    "quick": Effort(3, 19, (1, 4, 8, 16, 64, 256), (4, 16, 128), 64 * MIB, 0.5),
    "tiny": Effort(1, 0, (1, 16), (), MIB, 0.01),
}


@dataclass
class Timed:
    call: Callable[[], object]
    pool: str | None = OPENMP
    min_seconds: float = 2e-4
    samples: list[float] = field(default_factory=list)

    def take(self) -> float:
        hand_over(self.pool)
        return warm_seconds(self.call, self.min_seconds, cold_from=LARGEST_WARM)

    def typical(self) -> float:
        """Averages all but stalls. A median would jump between a shared machine's two speeds."""
        stall = 1.5 * median_low(self.samples)
        return geometric_mean(sample for sample in self.samples if sample < stall)


@dataclass(frozen=True)
class Trial:
    setting: Setting
    matrix: ProbeMatrix | Profile  # a probe, or a matrix that is held out
    n: int
    threads: int
    timed: Timed


def add_kernel_costs(
    machine: Machine, build_folders: Mapping[str, Path], effort: str, monitor: Monitor | None = None
) -> Machine:
    """Returns `machine` with fitted kernel costs. This process's threads must be pinned."""
    budget, topology = EFFORTS[effort], machine.topology
    budget = replace(budget, max_bytes=min(budget.max_bytes, topology.memory_bytes / 120))
    factory = ProbeFactory(build_folders, replace(this_machine(), topology=topology))
    thread_counts = sorted({1, min(topology.cores, len(topology.numa[0])), topology.cores})
    main = list(_probes(factory, budget, thread_counts, main=True))
    others = list(_probes(factory, budget, thread_counts, main=False))
    checks, control = list(_checks(factory, budget, thread_counts)), _control(topology.cores)
    _take_rounds(main + checks, others, control, budget, monitor or Monitor(budget=0))

    kernels = {
        "vector_bytes": factory.machine.vector_bytes,
        "control_seconds": control.typical(),
        "rounds": len(main[0].timed.samples),
        "log_spread": 0.0,
        "settings": _fit_all(machine, factory, main, others),
    }
    spread = _log_spread(replace(machine, kernels=kernels), checks)
    return replace(machine, kernels=kernels | {"log_spread": spread})


def _take_rounds(
    main: list[Trial], others: list[Trial], control: Timed, effort: Effort, monitor: Monitor
) -> None:
    """Samples in interleaved rounds, as the machine drifts. `others` join every third round."""
    left, took = effort.seconds, {False: 0.0}
    for number in range(MAX_ROUNDS):
        everything = number % 3 == 0
        # A calibration that stays disturbed is lost, and gains nothing by running over its time.
        if number >= (1 if monitor.tally.disturbed() else effort.rounds):
            everything = everything and took[True] <= left
            if took[everything] > left:
                return
        # Settings that will be compared with each other run back to back.
        turns = [trial.timed for trial in sorted(main + others * everything, key=_neighbours)]
        for place_in_round in reversed(range(1, len(turns), 200)):
            turns.insert(place_in_round, control)
        before = monitor.tally["kept"]
        taken = monitor.round([timed.take for timed in turns], control.take)
        for timed, sample in zip(turns, taken, strict=True):
            timed.samples.append(sample.value)
        took[everything] = monitor.tally["kept"] - before
        left -= took[everything]


def _neighbours(trial: Trial) -> tuple[int, ...]:
    return trial.threads, trial.n, trial.matrix.rows, trial.matrix.cols


def _probes(factory: ProbeFactory, effort: Effort, counts: Counts, main: bool) -> Iterator[Trial]:
    topology = factory.machine.topology
    for threads, n in product(counts, effort.widths if main else effort.other_widths):
        settings = list(factory.main_settings(n) if main else factory.other_settings(threads))
        for probe, for_all in probe_matrices(topology, n, threads, effort.max_bytes).items():
            for setting in settings if main or for_all else ():
                call = factory.bind(setting, probe, n, threads)
                pool = pool_of(setting.kernel, threads)
                yield Trial(setting, probe, n, threads, Timed(call, pool))


def _checks(factory: ProbeFactory, effort: Effort, thread_counts: Counts) -> Iterator[Trial]:
    reference, tuned = Setting("reference", factory.main, {}), Setting("tuned", None, {})
    for A in held_out(effort.scale):
        profile = Profile.of(A)
        for n in sorted({1, 4, 16, 64, 256} & set(effort.widths)):
            P = plan(A, n)
            for threads in {thread_counts[0], thread_counts[-1]}:
                X, Y = factory.operands(A.shape, n, threads)
                for setting, call in (
                    (reference, factory.bind_paper_kernel(reference, A, n, threads)),
                    (tuned, partial(P.matmul, X, out=Y, threads=threads)),
                ):
                    timed = Timed(call, pool_of(setting.kernel, threads), CHECK_SECONDS)
                    yield Trial(setting, profile, n, threads, timed)


def _control(threads: int) -> Timed:
    """Binds the control point, which every sweep times too, to detect drift since calibration."""
    A = generate(**CONTROL_MATRIX)
    operands = place(A, np.ones((A.shape[1], CONTROL_WIDTH), np.float32), "first_touch", threads)
    return Timed(Build.load().bind("reference", *operands, threads))


def _fit_all(
    machine: Machine, factory: ProbeFactory, main: list[Trial], others: list[Trial]
) -> list[dict[str, Any]]:
    topology, queue = machine.topology, Queue.of(machine)

    @cache
    def profile(probe: ProbeMatrix, block: int) -> Profile:
        return Profile.of(factory.matrix(probe), [block], samples=1 << 15)

    def counts(trial: Trial) -> Vector:
        """Returns the features, scaled by the probe's own load, to get an idle bus's costs."""
        assert isinstance(trial.matrix, ProbeMatrix)
        n, threads = trial.n, trial.threads
        matrix = profile(trial.matrix, block_of(4 * n, topology))
        access = AccessPattern(n, n, 4, threads, 1 / threads, 1 / threads)
        if trial.setting.kernel == "tuned":
            schedule = factory.schedule(trial.setting, trial.matrix, n)
            access = time_model.access_of_plan(schedule, matrix.problem(n), threads)
        plain = features(matrix, access, topology)
        return time_model.under_load(plain, plain, access, machine, queue, trial.timed.typical())

    groups = defaultdict(list)
    for trial in main + others:
        groups[json.dumps(trial.setting), trial.n, trial.threads].append(trial)

    fitted = defaultdict(list)
    of_reference: dict[tuple[int, int], Vector] = {}
    for (name, n, threads), trials in groups.items():
        measured = np.array([trial.timed.typical() for trial in trials])
        table = np.array([counts(trial) for trial in trials])
        prior = fitting.first_guess(4 * n)
        if len(trials) < len(TERMS):  # too few probes, so the prior is `reference`'s fit
            prior = of_reference.get((n, threads), prior)
        costs = fitting.fit(table, measured, prior, TRUST)
        of_reference.setdefault((n, threads), costs)
        ns = {term: float(f"{1e9 * cost:.4g}") for term, cost in zip(TERMS, costs, strict=True)}
        fitted[name].append({"n": n, "threads": threads, "ns": ns})
    return [Setting(*json.loads(name))._asdict() | {"costs": c} for name, c in fitted.items()]


def _log_spread(machine: Machine, checks: list[Trial]) -> float:
    """Returns the 80th percentile of |log(measured / predicted)| on the held-out matrices."""
    errors = []
    for trial in checks:
        assert isinstance(trial.matrix, Profile)
        kernel, build, _ = trial.setting
        predicted = time_model.forecast(
            trial.matrix, machine, n=trial.n, threads=trial.threads, kernel=kernel, build=build
        )
        errors += [abs(log(sample / predicted.seconds)) for sample in trial.timed.samples]
    return float(np.quantile(errors, 0.8))
