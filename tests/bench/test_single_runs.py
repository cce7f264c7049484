"""The split by entries, and what is observed after the timed rounds."""

import errno
import mmap
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.sparse import csr_array, save_npz

from spmm_cy.analysis.problem import Problem
from spmm_cy.hardware.topology import detect
from spmm_cy.kernels.baselines import PACKAGE, row_cuts
from spmm_cy.timing.timer import Timer
from spmm_study.bench import counters, single_runs, sweep
from spmm_study.bench.bound_kernel import BoundKernel
from spmm_study.bench.points import Case, Point

PAGE_FAULTS = counters.Event(counters.SOFTWARE, 2)

# Its first quarter of rows holds every entry.
TOP_HEAVY = csr_array(np.outer(np.arange(40) < 10, np.ones(30)).astype(np.float32))


def test_cuts_give_equal_rows_or_equal_entries_and_cover_empty_rows():
    assert row_cuts(TOP_HEAVY, 2).tolist() == [0, 20, 40]
    assert row_cuts(TOP_HEAVY, 2, "entries").tolist() == [0, 5, 40]
    assert row_cuts(csr_array((3, 3)), 2, "entries").tolist() == [0, 0, 3]


def test_a_sweep_records_imbalance_and_single_runs_only_after_its_last_round(tmp_path, monkeypatch):
    save_npz(tmp_path / "A.npz", TOP_HEAVY)
    case = Case("A", "float32", 8, 2, "serial", "close")
    points = [Point(case, "v1", PACKAGE, (("split", split),)) for split in ("rows", "entries")]
    points.append(Point(case, "tuned", PACKAGE))
    samples_then, observe = [], single_runs.observe

    def watched(kernel, timer, seconds):
        samples_then.append(len(timer.samples))
        return observe(kernel, timer, seconds)

    monkeypatch.setattr(single_runs, "observe", watched)
    files, sizes = {"A": tmp_path / "A.npz"}, {"A": Problem(40, 30, 300)}
    job = sweep.Sweep(points, files, sizes, {}, detect(), 3, 0, 1e9, 1, False, tail_seconds=0.001)
    metrics = [*sweep.run(job, lambda *_: None).measured.values()][:3]

    assert samples_then == [3, 3, 3]
    assert [each["imbalance"] for each in metrics] == [2, 1, None]
    assert all(0 <= each["finish_spread"] < 1 for each in metrics[:2])
    for each in metrics:
        assert 0 < each["seconds_p50"] <= each["seconds_p95"] <= each["seconds_p99"]
        assert ("cache_misses" in each and "tlb_misses" in each) != bool(each["counters_reason"])


def test_a_rare_slow_run_shows_in_the_tail_though_samples_average_it_away(monkeypatch):
    calls, now = [0], [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def call():
        calls[0] += 1
        now[0] += 0.001 if calls[0] % 25 else 0.026

    timer = Timer(call, 0.2)
    timer.samples.append(timer.take())
    metrics = single_runs.observe(BoundKernel(call, None), timer, seconds=1)
    assert timer.samples[0].seconds < 0.003
    tails = [metrics[f"seconds_p{rank}"] for rank in (50, 95, 99)]
    assert tails == pytest.approx([0.001, 0.001, 0.026])


def test_a_software_event_is_counted_on_another_thread():
    if reason := counters.why_unavailable(PAGE_FAULTS):
        pytest.skip(reason)
    pages = np.frombuffer(mmap.mmap(-1, 100 * mmap.PAGESIZE), np.uint8)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(int).result()
        counts = counters.count(lambda: thread.submit(pages.fill, 1).result(), {"n": PAGE_FAULTS})
    assert 100 <= counts["n"] < 200


def test_a_refused_counter_leaves_its_column_empty_with_the_reason(monkeypatch):
    def refuse(event, thread):
        raise OSError(errno.EACCES, "")

    monkeypatch.setattr(counters, "_open", refuse)
    monkeypatch.setattr(counters, "why_unavailable", counters.why_unavailable.__wrapped__)
    timer = Timer(int, 0)
    timer.samples.append(timer.take())
    metrics = single_runs.observe(BoundKernel(int, None), timer, seconds=0)
    assert "perf_event_paranoid" in metrics["counters_reason"]
    assert not metrics.keys() & counters.EVENTS
