"""The split by entries, and what is observed after the timed rounds."""

import errno
import mmap
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array, save_npz

from spmm_cy.analysis.problem import Problem
from spmm_cy.hardware.topology import A64FX_ID, detect
from spmm_cy.kernels.baselines import PACKAGE, row_cuts
from spmm_cy.timing.timer import Timer
from spmm_study.bench import counters, perf_events, single_runs, sweep
from spmm_study.bench.bound_kernel import BoundKernel
from spmm_study.bench.points import Case, Point

PAGE_FAULTS = perf_events.Event(perf_events.SOFTWARE, 2)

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

    def watched(kernel, timer, *more):
        samples_then.append(len(timer.samples))
        return observe(kernel, timer, *more)

    monkeypatch.setattr(single_runs, "observe", watched)
    files, sizes = {"A": tmp_path / "A.npz"}, {"A": Problem(40, 30, 300)}
    job = sweep.Sweep(points, files, sizes, {}, detect(), 3, 0, 1e9, 1, False, tail_seconds=0.001)
    metrics = [*sweep.run(job, lambda *_: None).measured.values()][:3]

    assert samples_then == [3, 3, 3]
    assert [each["imbalance"] for each in metrics] == [2, 1, None]
    assert all(0 <= each["finish_spread"] < 1 for each in metrics[:2])
    for each in metrics:
        assert 0 < each["seconds_p50"] <= each["seconds_p95"] <= each["seconds_p99"]
        assert (None in each["counters"].values()) == bool(each["counters_reason"])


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


def observed(call, *chosen):
    timer = Timer(call, 0)
    timer.samples.append(timer.take())
    return single_runs.observe(BoundKernel(call, None), timer, 5 * timer.latest_seconds, chosen)


def test_software_events_are_counted_for_one_product_on_another_thread():
    if reason := perf_events.why_unavailable(PAGE_FAULTS):
        pytest.skip(reason)

    def touch():
        np.frombuffer(mmap.mmap(-1, 100 * mmap.PAGESIZE), np.uint8).fill(1)

    with ThreadPoolExecutor(1) as thread:
        counts = observed(lambda: thread.submit(touch).result(), "software")["counters"]
    assert 100 <= counts["minor_faults"] < 200 and counts["task_clock"] > 0


def test_a_refused_counter_is_empty_and_its_reason_is_given_once(monkeypatch):
    def refuse(event, thread):
        raise OSError(errno.EACCES, "")

    monkeypatch.setattr(perf_events, "_open", refuse)
    monkeypatch.setattr(perf_events, "why_unavailable", perf_events.why_unavailable.__wrapped__)
    metrics = observed(int, "cycles", "r01a3")
    assert metrics["counters_reason"].count("perf_event_paranoid") == 1
    assert metrics["counters"] == dict.fromkeys(["cache_misses", "tlb_misses", "cycles", "r01a3"])


@pytest.mark.parametrize(
    ("cpu", "expected"),
    [
        (A64FX_ID, {"l2_refills": 70, "memory_read_bytes": 256 * 70, "memory_write_bytes": 2560}),
        ("GenuineIntel-6-106", {"l2_refills": None, "memory_read_bytes": 64 * 3}),
        ("AuthenticAMD-25-1", {"l2_refills": None, "memory_read_bytes": 64 * (5 + 7)}),
        ("AuthenticAMD-23-49", {"cycles": 1, "memory_read_bytes": None}),
        ("0x41-0xd40", {"cycles": None, "cache_misses": 1}),
    ],
)
def test_a_set_reads_its_own_cpus_events_and_few_at_once(cpu, expected, monkeypatch):
    raw = {0x17: 100, 0x325: 20, 0x326: 10, 0x18: 10, 0x412E: 3, 0x4844: 5, 0xFF72: 7}

    def count(call, events):
        assert len(events) <= counters.AT_ONCE
        return {event: raw.get(event.config, 1) for event in events}

    monkeypatch.setattr(counters, "detect", lambda: replace(detect(), cpu_id=cpu))
    monkeypatch.setattr(perf_events, "why_unavailable", lambda event: None)
    monkeypatch.setattr(perf_events, "count", count)
    counts, reason = counters.count(int, ["a64fx", "x86"])
    assert counts.items() >= expected.items()
    assert bool(reason) == (cpu in ("AuthenticAMD-23-49", "0x41-0xd40"))
