"""A disturbance is seen, retaken within a budget, and reported if it stays."""

import contextlib
import itertools
import subprocess
import sys
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest
from scipy.sparse import save_npz

from spmm_cy.analysis.problem import Problem
from spmm_cy.calibration import kernel_costs
from spmm_cy.calibration.probe_products import ProbeFactory
from spmm_cy.generators import generate
from spmm_cy.hardware.quotas import allowed_cpus
from spmm_cy.hardware.topology import detect
from spmm_cy.kernels.baselines import PACKAGE
from spmm_cy.perfmodel.defaults import this_machine
from spmm_cy.timing import interference, monitor, pinned
from spmm_cy.timing.interference import Counters, CpuTime
from spmm_cy.timing.monitor import Monitor
from spmm_study.bench import sweep
from spmm_study.bench.points import Case, Point


class Node:
    """A simulated machine, on whose two cores another process runs whenever busy(now)."""

    def __init__(self, monkeypatch, busy=lambda now: False):
        self.now, self.others, self.busy = 0.0, 0.0, busy
        clock = SimpleNamespace(monotonic=lambda: self.now, sleep=self.spend)
        monkeypatch.setattr(monitor, "time", clock)
        monkeypatch.setattr(Counters, "read", self.read)

    def spend(self, seconds):
        was_busy = self.busy(self.now)
        self.now += seconds
        self.others += seconds * was_busy
        return was_busy

    def read(self):
        cpus = {0: CpuTime(0, self.now, 0), 1: CpuTime(self.others, self.now - self.others, 0)}
        return Counters(self.now, 0, {}, cpus)


def test_bursts_shorter_than_a_round_are_retaken_until_every_sample_is_quiet(monkeypatch):
    node, watcher = Node(monkeypatch, lambda now: now % 9 < 3), Monitor()
    for _ in range(5):
        taken = watcher.round([partial(node.spend, 0.1)] * 100, control=lambda: 1)
        assert not any(each.value or each.disturbed for each in taken)
        assert any(True in each.discarded for each in taken)
    quality = watcher.tally.quality()
    assert (quality["disturbed"], quality["rounds"], quality["rounds_retaken"]) == (False, 5, 5)


@pytest.mark.parametrize("budget", [0, 1.5])
def test_a_lasting_disturbance_costs_only_the_budget_and_is_reported(monkeypatch, budget):
    node, watcher = Node(monkeypatch, lambda now: True), Monitor(budget)
    taken = watcher.round([partial(node.spend, 0.1)] * 1000, control=lambda: 1)
    assert all(each.disturbed for each in taken)
    assert node.now == pytest.approx(100 + budget * monitor.MIN_BUDGET_SECONDS, abs=0.5)
    assert (
        watcher.tally.quality()["reason"] == "for 100% of its time other processes used its cores"
    )


def test_one_disturbed_ceiling_spoils_a_long_and_otherwise_quiet_calibration(monkeypatch):
    node, watcher = Node(monkeypatch, lambda now: now < 30), Monitor()
    watcher.ceiling(partial(node.spend, 0.3))
    watcher.round([partial(node.spend, 1)] * 500, control=lambda: 1)
    quality = watcher.tally.quality()
    assert quality["disturbed"] and quality["disturbed_share"] < monitor.MAX_DISTURBED_SHARE


def test_a_slow_sample_on_a_quiet_machine_is_kept(monkeypatch):
    node, watcher, seconds = Node(monkeypatch), Monitor(), iter([0.01, 5.0, 0.01])

    def task():
        node.spend(took := next(seconds))
        return took

    kept = [watcher.round([task], control=lambda: 1)[0].value for _ in range(3)]
    assert kept == [0.01, 5.0, 0.01]
    assert not watcher.tally["rounds_retaken"] and not watcher.tally.disturbed()


@pytest.mark.parametrize(("slow_until", "disturbed"), [(0, False), (5, False), (1e9, True)])
def test_the_control_point_shows_what_no_counter_does(monkeypatch, slow_until, disturbed):
    node, watcher, attempt = Node(monkeypatch), Monitor(usual_control=0.01), itertools.count()

    def control():
        node.spend(seconds := 0.03 if node.now < slow_until else 0.011)
        return seconds

    (taken,) = watcher.round([lambda: node.spend(1) or next(attempt)], control)
    assert (taken.disturbed, watcher.tally.disturbed()) == (disturbed, disturbed)
    assert (taken.value, taken.discarded) == ((1, [0]) if slow_until == 5 else (0, []))
    assert watcher.tally["kept"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("after", "causes"),
    [
        (Counters(1, 1.9, {7: 0.01}, {0: CpuTime(1, 0, 0), 1: CpuTime(0.95, 0.04, 0.01)}), []),
        (Counters(1, 1.5, {7: 0.5}, {0: CpuTime(1, 0, 0), 1: CpuTime(0.5, 0.5, 0)}), ["run_queue"]),
        (Counters(1, 1.6, {}, {0: CpuTime(1, 0, 0), 1: CpuTime(0.6, 0, 0.4)}), ["steal"]),
        (Counters(1, 1, {}, {0: CpuTime(1, 0, 0), 1: CpuTime(1, 0, 0)}), ["other_processes"]),
        (Counters(1, 1, {}, {0: CpuTime(0, 0, 0), 1: CpuTime(0, 0, 0)}), []),  # a sandbox's zeros
    ],
)
def test_each_kind_of_evidence_counts_alone(after, causes):
    before = Counters(0, 0, {7: 0}, dict.fromkeys([0, 1], CpuTime(0, 0, 0)))
    assert after.since(before).causes() == causes


def test_the_columns_of_proc_stat(tmp_path, monkeypatch):
    cpu = allowed_cpus()[0]
    (tmp_path / "stat").write_text(
        f"cpu 9 9 9 9 9 9 9 9\ncpu{cpu} 1 2 4 8 16 32 64 128 256 0\nintr 5\n"
    )
    monkeypatch.setattr(interference, "STAT", tmp_path / "stat")
    ticks = [seconds / interference.TICK_SECONDS for seconds in Counters.read().cpus[cpu]]
    assert ticks == pytest.approx([103, 24, 128])


@contextlib.contextmanager
def busy_process(cpu):
    spin = f"import os; os.sched_setaffinity(0, [{cpu}]); print(flush=True)\nwhile True: pass"
    with subprocess.Popen([sys.executable, "-c", spin], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield
        finally:
            process.kill()


def test_a_real_sweep_beside_a_real_busy_process_says_so(tmp_path):
    A = generate("uniform", rows=3000, per_row=8, seed=1)
    save_npz(tmp_path / "A.npz", A)
    point = Point(Case("A", "float32", 8, 1, "serial", "close"), "reference", PACKAGE)
    files, sizes = {"A": tmp_path / "A.npz"}, {"A": Problem(*A.shape, A.nnz)}
    job = sweep.Sweep([point], files, sizes, {}, replace(detect(), cores=1), 2, 0.1, 1e9, 1, False)
    with busy_process(allowed_cpus()[0]):
        outcome = pinned.call(partial(sweep.run, job, max), "close", 1)
    assert outcome.measured[point]["disturbed"]
    assert "other processes used its cores" in outcome.tally.quality()["reason"]


@pytest.mark.parametrize(("seconds_a_matrix", "matrices"), [(1, 31), (100, 14)])
def test_a_slow_node_gets_its_matrices_of_calibration(monkeypatch, seconds_a_matrix, matrices):
    node, A = Node(monkeypatch), generate("uniform", rows=200, per_row=4, seed=0)
    monkeypatch.setattr(kernel_costs, "time", SimpleNamespace(monotonic=lambda: node.now))
    monkeypatch.setattr(kernel_costs, "probe_matrix", lambda *_: node.spend(seconds_a_matrix) or A)
    effort = kernel_costs.Effort(14, 30.5, seconds_each=1, cases_each=1, scale=0, steps=3)
    factory = ProbeFactory({}, this_machine(), papers=False)
    kernels = kernel_costs.measure_costs(this_machine(), factory, effort, Monitor(budget=0))
    assert kernels["rounds"] == matrices
