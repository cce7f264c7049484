"""Times the points of an experiment: verified first, then in seeded, interleaved rounds."""

import contextlib
import random
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, load_npz

from spmm_cy.analysis.problem import HALF_TYPES, Problem
from spmm_cy.generators import generate
from spmm_cy.hardware.machine import Machine
from spmm_cy.hardware.topology import Topology
from spmm_cy.kernels.baselines import PACKAGE
from spmm_cy.kernels.registry import PAPER_KERNELS
from spmm_cy.timing import pinned, provenance
from spmm_cy.timing.monitor import CONTROL_MATRIX, CONTROL_WIDTH, Monitor, Tally
from spmm_cy.timing.placement import place
from spmm_cy.timing.timer import OPENMP, Sample, Timer, hand_over, pool_of
from spmm_study.bench import single_runs
from spmm_study.bench.bound_kernel import BoundKernel
from spmm_study.bench.kernel_loader import KernelLoader
from spmm_study.bench.points import PEER, Case, Point, batches
from spmm_study.bench.verification import Array, Reference

CONTROL = "control"


@dataclass(frozen=True)
class Sweep:
    points: Sequence[Point]
    matrix_files: Mapping[str, Path]
    sizes: Mapping[str, Problem]
    build_folders: Mapping[str, Path]
    topology: Topology
    rounds: int
    min_seconds: float
    batch_bytes: float
    dense_seed: int
    repeatability: bool  # take a checksum every round, and compare with a serial run
    tail_seconds: float = 0.0  # for each point's single runs
    retake_budget: float = 0.0
    usual_control: float | None = None  # the control's seconds in the platform's earlier sweeps
    machine: Machine | None = None  # the calibration that plans are made by
    counters: Sequence[str] = ()
    note: Callable[[str], object] = str  # is told what runs next, in case that crashes


@dataclass(frozen=True)
class Outcome:
    measured: dict[Point, dict[str, Any]]
    peers: dict[str, str]  # each peer's version and code path
    absent: dict[str, str]  # the reason for each absent peer
    provenance: dict[str, Any]
    tally: Tally


@dataclass
class Trial:
    """A point that is bound and verified, and its samples so far."""

    point: Point
    kernel: BoundKernel
    timer: Timer
    metrics: dict[str, Any]
    checksums: list[float] = field(default_factory=list)
    discarded: list[Sample] = field(default_factory=list)
    disturbed: bool = False  # in any sample that was kept

    def resume(self) -> None:
        """Readies its thread pool. Call this before it runs, if other points have run since."""
        _hand_over_to(self.point)
        self.kernel.resume()

    def summary(self) -> dict[str, Any]:
        samples = self.timer.samples
        working = statistics.median_high(sample.working_threads for sample in samples)
        return self.metrics | {
            "team": self.metrics["team"] or working,
            "checksums": self.checksums or [self.metrics["checksum"]],
            "busy_cores": statistics.median(sample.busy_cores for sample in samples),
            "page_faults": sum(sample.page_faults for sample in samples),
            "context_switches": sum(sample.context_switches for sample in samples),
            "repeats": self.timer.repeats,
            "seconds": [sample.seconds for sample in samples],
            "discarded_seconds": [sample.seconds for sample in self.discarded],
            "disturbed": self.disturbed,
        }


def run_pinned(sweep: Sweep, progress: Callable[[int, int], None]) -> Outcome:
    """Calls `run` in a pinned process for each binding, and merges the outcomes."""
    total = Outcome({}, {}, {}, provenance.collect(sweep.topology), Tally())
    bindings = list(dict.fromkeys(point.case.binding for point in sweep.points))
    for binding in bindings:
        part = replace(sweep, points=[p for p in sweep.points if p.case.binding == binding])
        new = pinned.call(partial(run, part, progress), binding, sweep.topology.cores)
        first = total if total.measured else new
        total = Outcome(
            total.measured | new.measured,
            total.peers | new.peers,
            total.absent | new.absent,
            first.provenance | {"binding": ", ".join(bindings)},
            Tally(total.tally + new.tally),
        )
    return total


def run(sweep: Sweep, progress: Callable[[int, int], None]) -> Outcome:
    """Runs in this process, and calls progress(done, total). A wrong result raises WrongResult."""
    started = provenance.collect(sweep.topology)
    loader = KernelLoader(sweep.build_folders, sweep.machine)
    points = [each for point in sweep.points for each in loader.expand(point)]
    runner = Runner(sweep, loader, lambda done: progress(done, len(points) * (1 + sweep.rounds)))
    measured: dict[Point, dict[str, Any]] = {}
    for batch in batches(points, sweep.sizes, sweep.batch_bytes):
        measured |= runner.measure(batch.cases)
    if measured:
        measured[runner.control.point] = runner.control.summary()
    notes = {name: peer.note for name, peer in loader.peers.items()}
    return Outcome(measured, notes, loader.absent, started, runner.monitor.tally)


class Runner:
    """Measures batches, and keeps the control point and the shuffling order between them."""

    def __init__(self, sweep: Sweep, loader: KernelLoader, progress: Callable[[int], None]) -> None:
        self.sweep, self.loader, self.progress = sweep, loader, progress
        self.order = random.Random(0)
        self.monitor = Monitor(sweep.retake_budget, sweep.usual_control)
        self.steps = 0

        binding, cores = sweep.points[0].case.binding, sweep.topology.cores
        case = Case(CONTROL, "float32", CONTROL_WIDTH, cores, "first_touch", binding)
        A, point = generate(**CONTROL_MATRIX), Point(case, "reference", PACKAGE)
        (self.control,) = self._prepare(case, [point], A, Reference(A, 0))

    def measure(self, cases: Mapping[Case, list[Point]]) -> dict[Point, dict[str, Any]]:
        with contextlib.ExitStack() as bound:
            trials = []
            for trial in self._prepare_all(cases):
                bound.callback(trial.kernel.close)
                trials.append(trial)
                self._step()
            self.sweep.note(f"timing {len(trials)} points")
            turns = [*trials, self.control]
            for _ in range(self.sweep.rounds):
                self._round(self.order.sample(turns, len(turns)))
                self._step(len(trials))
            meanwhile = self.control.timer.samples[-self.sweep.rounds :]
            control = {"control_seconds": statistics.median(s.seconds for s in meanwhile)}
            observed = self.monitor.take([partial(self._observe, trial) for trial in trials])
            for trial, metrics in zip(trials, observed, strict=True):
                trial.metrics |= control | metrics.value
            return {trial.point: trial.summary() for trial in trials}

    def _prepare_all(self, cases: Mapping[Case, list[Point]]) -> Iterator[Trial]:
        for matrix in dict.fromkeys(case.matrix for case in cases):
            A = csr_array(load_npz(self.sweep.matrix_files[matrix]))
            reference = Reference(A, self.sweep.dense_seed)
            for case, points in cases.items():
                if case.matrix == matrix:
                    yield from self._prepare(case, points, A, reference)

    def _prepare(
        self, case: Case, points: list[Point], A: csr_array, reference: Reference
    ) -> Iterator[Trial]:
        A = A.astype("float32" if case.dtype in HALF_TYPES else case.dtype, copy=False)
        hand_over(OPENMP)
        A, X, Y = place(A, reference.dense(case.n, case.dtype), case.placement, case.threads)
        for point in points:
            self.sweep.note(f"verifying {point}")
            Y.fill(np.nan)  # or a kernel that skips rows would pass on its predecessor's result
            _hand_over_to(point)
            start = time.perf_counter()
            kernel = self.loader.bind(point, A, X, Y)
            if kernel is None:
                self._step(1 + self.sweep.rounds)
                continue
            ready = time.perf_counter()
            returned = kernel.run()
            timer = Timer(kernel.run, self.sweep.min_seconds, time.perf_counter() - ready)
            result = kernel.result(returned)
            metrics = {
                "isa": kernel.isa,
                "team": kernel.threads(returned),
                "setup_seconds": ready - start,
                "plan_bytes": kernel.plan_bytes,
                "schedule": kernel.schedule,
                "arithmetic": kernel.arithmetic(),
                "imbalance": kernel.imbalance,
                **reference.check(result, case.n, point, X.dtype)._asdict(),
                "checksum": _checksum(result),
                "reference_difference": self._difference_from_serial(point, A, X, result),
            }
            yield Trial(point, kernel, timer, metrics)

    def _difference_from_serial(
        self, point: Point, A: csr_array, X: Array, result: Array
    ) -> float | None:
        if not self.sweep.repeatability or point.case.dtype != "float32":
            return None
        build = point.build if point.kernel in PAPER_KERNELS else PACKAGE
        serial = np.empty_like(result, order="C")
        on_one_thread = Point(point.case._replace(threads=1), "reference", build)
        hand_over(OPENMP)
        reference = self.loader.bind(on_one_thread, A, X, serial)
        assert reference is not None
        reference.run()
        return float(np.abs(serial - result).max())

    def _round(self, trials: list[Trial]) -> None:
        turns = [partial(self._take_turn, trial) for trial in trials]
        taken = self.monitor.round(turns, lambda: self._sample(self.control).seconds)
        for trial, sample in zip(trials, taken, strict=True):
            trial.timer.samples.append(sample.value)
            trial.discarded += sample.discarded
            trial.disturbed |= sample.disturbed

    def _take_turn(self, trial: Trial) -> Sample:
        sample = self._sample(trial)
        if self.sweep.repeatability and trial is not self.control:
            trial.checksums.append(_checksum(trial.kernel.result(trial.kernel.run())))
        return sample

    def _sample(self, trial: Trial) -> Sample:
        trial.resume()
        return trial.timer.take()

    def _observe(self, trial: Trial) -> dict[str, Any]:
        trial.resume()
        seconds, chosen = self.sweep.tail_seconds, self.sweep.counters
        return single_runs.observe(trial.kernel, trial.timer, seconds, chosen)

    def _step(self, count: int = 1) -> None:
        self.steps += count
        self.progress(self.steps)


def _hand_over_to(point: Point) -> None:
    """Waits out spinning threads even before a serial run, which would count them as its own."""
    pool = point.kernel if point.build == PEER else pool_of(point.kernel, point.case.threads)
    hand_over(pool or "serial")


def _checksum(Y: Array) -> float:
    return float(Y.sum(dtype=np.float64))
