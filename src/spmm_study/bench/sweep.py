"""Times the points of an experiment: verified first, then in seeded, interleaved rounds."""

import contextlib
import random
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, load_npz

from spmm_cy.generators import generate
from spmm_cy.hardware.topology import Topology
from spmm_cy.timing import provenance
from spmm_cy.timing.control import CONTROL_MATRIX, CONTROL_WIDTH
from spmm_cy.timing.monitor import Monitor, Tally
from spmm_cy.timing.placement import place
from spmm_cy.timing.timer import OPENMP, Sample, Timer, hand_over
from spmm_study.bench import single_runs
from spmm_study.bench.bound_kernels import Contender, Roster
from spmm_study.bench.points import PACKAGE, PEER, Cell, Point, Size, batches
from spmm_study.bench.verification import Array, Oracle

CONTROL = "control"


@dataclass(frozen=True)
class Sweep:
    points: Sequence[Point]  # all of one binding: that of this process
    matrix_files: Mapping[str, Path]
    sizes: Mapping[str, Size]
    build_folders: Mapping[str, Path]
    topology: Topology
    rounds: int
    least_seconds: float
    batch_bytes: float
    dense_seed: int
    repeatability: bool  # a checksum in every round, and the difference from a serial run
    tail_seconds: float = 0.0  # for each point's single runs
    retake_budget: float = 0.0
    usual_control: float | None = None  # the control's seconds in the platform's earlier sweeps


@dataclass(frozen=True)
class Outcome:
    measured: dict[Point, dict[str, Any]]
    peers: dict[str, str]  # a note on each
    absent: dict[str, str]  # and why
    provenance: dict[str, Any]
    tally: Tally


@dataclass
class Trial:
    """A point that is bound and verified, and its samples so far."""

    point: Point
    contender: Contender
    timer: Timer
    facts: dict[str, Any]
    checksums: list[float] = field(default_factory=list)
    discarded: list[Sample] = field(default_factory=list)
    disturbed: bool = False  # in any sample that was kept

    def summary(self) -> dict[str, Any]:
        samples = self.timer.samples
        watched = statistics.median_high(sample.working_threads for sample in samples)
        return self.facts | {
            "team": self.facts["team"] or watched,
            "checksums": self.checksums or [self.facts["checksum"]],
            "busy_cores": statistics.median(sample.busy_cores for sample in samples),
            "page_faults": sum(sample.page_faults for sample in samples),
            "context_switches": sum(sample.context_switches for sample in samples),
            "repeats": self.timer.repeats,
            "seconds": [sample.seconds for sample in samples],
            "discarded_seconds": [sample.seconds for sample in self.discarded],
            "disturbed": self.disturbed,
        }


def run(sweep: Sweep, progress: Callable[[int, int], None]) -> Outcome:
    """Calls progress(done, total) as it goes. Raises WrongResult if any point is wrong."""
    started = provenance.collect(sweep.topology)
    roster = Roster(sweep.build_folders)
    points = [entrant for point in sweep.points for entrant in roster.entrants(point)]
    bench = Bench(sweep, roster, lambda done: progress(done, len(points) * (1 + sweep.rounds)))
    measured: dict[Point, dict[str, Any]] = {}
    for batch in batches(points, sweep.sizes, sweep.batch_bytes):
        measured |= bench.measure(batch.cells)
    if measured:
        measured[bench.control.point] = bench.control.summary()
    notes = {name: peer.note for name, peer in roster.peers.items()}
    return Outcome(measured, notes, roster.absent, started, bench.monitor.tally)


class Bench:
    """What outlives a batch: the control, and the order of the rounds."""

    def __init__(self, sweep: Sweep, roster: Roster, progress: Callable[[int], None]) -> None:
        self.sweep, self.roster, self.progress = sweep, roster, progress
        self.order = random.Random(0)
        self.monitor = Monitor(sweep.retake_budget, sweep.usual_control)
        self.steps = 0

        binding, cores = sweep.points[0].cell.binding, sweep.topology.cores
        cell = Cell(CONTROL, "float32", CONTROL_WIDTH, cores, "first_touch", binding)
        A = generate(**CONTROL_MATRIX)
        (self.control,) = self._prepare(cell, [Point(cell, "reference", PACKAGE)], A, Oracle(A, 0))

    def measure(self, cells: Mapping[Cell, list[Point]]) -> dict[Point, dict[str, Any]]:
        with contextlib.ExitStack() as bound:
            trials = []
            for trial in self._prepare_all(cells):
                bound.callback(trial.contender.close)
                trials.append(trial)
                self._step()
            turns = [*trials, self.control]
            for _ in range(self.sweep.rounds):
                self._round(self.order.sample(turns, len(turns)))
                self._step(len(trials))
            meanwhile = self.control.timer.samples[-self.sweep.rounds :]
            control = {"control_seconds": statistics.median(s.seconds for s in meanwhile)}
            observed = self.monitor.take([partial(self._observe, trial) for trial in trials])
            for trial, facts in zip(trials, observed, strict=True):
                trial.facts |= control | facts.value
            return {trial.point: trial.summary() for trial in trials}

    def _prepare_all(self, cells: Mapping[Cell, list[Point]]) -> Iterator[Trial]:
        for matrix in dict.fromkeys(cell.matrix for cell in cells):
            A = csr_array(load_npz(self.sweep.matrix_files[matrix]))
            oracle = Oracle(A, self.sweep.dense_seed)
            for cell, points in cells.items():
                if cell.matrix == matrix:
                    yield from self._prepare(cell, points, A, oracle)

    def _prepare(
        self, cell: Cell, points: list[Point], A: csr_array, oracle: Oracle
    ) -> Iterator[Trial]:
        A = A.astype(cell.dtype, copy=False)
        hand_over(OPENMP)
        A, X, Y = place(A, oracle.dense(cell.n, cell.dtype), cell.placement, cell.threads)
        for point in points:
            Y.fill(np.nan)  # or a kernel that skips rows would pass on its predecessor's result
            hand_over(_pool_of(point))
            start = time.perf_counter()
            contender = self.roster.bind(point, A, X, Y)
            ready = time.perf_counter()
            returned = contender.run()
            timer = Timer(contender.run, self.sweep.least_seconds, time.perf_counter() - ready)
            result = contender.result(returned)
            facts = {
                "isa": contender.isa,
                "team": contender.team(returned),
                "setup_seconds": ready - start,
                "plan_bytes": contender.plan_bytes,
                "arithmetic": contender.arithmetic(),
                "imbalance": contender.imbalance,
                "max_abs_error": oracle.check(result, cell.n, point),
                "checksum": _checksum(result),
                "reference_difference": self._difference_from_serial(point, A, X, result),
            }
            yield Trial(point, contender, timer, facts)

    def _difference_from_serial(
        self, point: Point, A: csr_array, X: Array, result: Array
    ) -> float | None:
        if not self.sweep.repeatability or point.cell.dtype != "float32":
            return None
        build = PACKAGE if point.build == PEER else point.build
        serial = np.empty_like(result, order="C")
        reference = Point(point.cell._replace(threads=1), "reference", build)
        hand_over(OPENMP)
        self.roster.bind(reference, A, X, serial).run()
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
            trial.checksums.append(_checksum(trial.contender.result(trial.contender.run())))
        return sample

    def _sample(self, trial: Trial) -> Sample:
        hand_over(_pool_of(trial.point))
        trial.contender.resume()
        return trial.timer.take()

    def _observe(self, trial: Trial) -> dict[str, Any]:
        hand_over(_pool_of(trial.point))
        trial.contender.resume()
        return single_runs.observe(trial.contender, trial.timer, self.sweep.tail_seconds)

    def _step(self, count: int = 1) -> None:
        self.steps += count
        self.progress(self.steps)


def _pool_of(point: Point) -> str:
    return point.kernel if point.build == PEER or point.kernel == "tuned" else OPENMP


def _checksum(Y: Array) -> float:
    return float(Y.sum(dtype=np.float64))
