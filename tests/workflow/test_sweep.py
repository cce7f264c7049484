"""The sweep runner: its check of results, its order of rounds, its timer and its process."""

import itertools
import os
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.sparse import save_npz

from spmm_cy.analysis.problem import Problem
from spmm_cy.generators import generate
from spmm_cy.hardware.topology import detect
from spmm_cy.kernels.baselines import PACKAGE
from spmm_cy.timing import pinned, timer
from spmm_cy.timing.timer import Timer
from spmm_study.bench import sweep
from spmm_study.bench.kernel_loader import KernelLoader
from spmm_study.bench.points import Case, Point, batches
from spmm_study.bench.verification import Reference, WrongResult

A = generate("power_law", rows=3000, per_row=8, seed=1)
SIZES = {"A": Problem(*A.shape, A.nnz)}
POINTS = [
    Point(Case("A", "float32", n, 1, "serial", "close"), kernel, PACKAGE)
    for n in (1, 5, 16)
    for kernel in ("reference", "tuned")
]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_references_error_is_that_from_the_full_float64_product(dtype):
    reference = Reference(A, seed=1)
    X = reference.dense(37, dtype)
    Y = A.astype(dtype) @ X
    error = np.abs(Y - A.astype(np.float64) @ X.astype(np.float64)).max()
    errors = reference.check(Y, 37, "SciPy")
    assert errors.max_abs_error == pytest.approx(error, abs=1e-12)
    assert errors.relative_error < 4 * np.finfo(dtype).eps


@pytest.mark.parametrize(("dtype", "eps"), [("float16", 2.0**-10), ("bfloat16", 2.0**-7)])
def test_16_bits_are_allowed_their_rounding_and_no_more(dtype, eps):
    reference = Reference(A, seed=1)
    X, exact = reference.dense(37, dtype), A @ reference.dense(37, "float64")
    Y = (A @ X.astype(np.float32)).astype(dtype)
    error = np.linalg.norm(Y.astype(np.float64) - exact) / np.linalg.norm(exact)
    assert reference.check(Y, 37, "SciPy").relative_error == pytest.approx(error)
    assert eps / 20 < error < eps
    with pytest.raises(WrongResult):
        reference.check(Y[:, ::-1], 37, "mirrored")


@pytest.mark.parametrize(
    "fault", ["entry lost", "wrong row of X", "columns swapped", "nan", "half"]
)
def test_verification_catches(fault):
    reference, B = Reference(A, seed=1), A.copy()
    X = reference.dense(37, "float32")
    if fault == "entry lost":
        B.data[-1] = 0
    elif fault == "wrong row of X":
        B.indices[-1] -= 1
    Y = B @ X
    if fault == "columns swapped":
        Y[:, [3, 35]] = Y[:, [35, 3]]
    elif fault == "nan":
        Y[2999, 36] = np.nan
    elif fault == "half":
        Y[:] = Y.astype(np.float16)
    with pytest.raises(WrongResult, match=r"mine is wrong: Y\["):
        reference.check(Y, 37, "mine")


@pytest.fixture
def small(tmp_path):
    save_npz(tmp_path / "A.npz", A)
    files = {"A": tmp_path / "A.npz"}
    return sweep.Sweep(POINTS, files, SIZES, {}, detect(), 4, 0, 1e9, 1, repeatability=False)


def test_a_kernel_that_writes_nothing_does_not_pass_on_its_predecessors_result(small, monkeypatch):
    bind = KernelLoader.bind

    def sabotage(loader, point, *arrays):
        kernel = bind(loader, point, *arrays)
        return replace(kernel, run=lambda: None) if point.kernel == "tuned" else kernel

    monkeypatch.setattr(KernelLoader, "bind", sabotage)
    with pytest.raises(WrongResult, match=r"tuned .* n=1"):
        sweep.run(small, lambda *_: None)


def test_each_round_has_every_point_and_the_control_in_a_new_but_seeded_order(small, monkeypatch):
    turns, take_turn = [], sweep.Runner._take_turn

    def watched(runner, trial):
        turns.append(trial.point)
        return take_turn(runner, trial)

    monkeypatch.setattr(sweep.Runner, "_take_turn", watched)
    measured = [sweep.run(small, lambda *_: None).measured for _ in range(2)][-1]
    rounds = [tuple(turns[start : start + 7]) for start in range(0, len(turns), 7)]
    assert [set(order) for order in rounds] == [set(measured)] * 8
    assert rounds[:4] == rounds[4:]
    assert len(set(rounds)) == 4


@pytest.mark.parametrize(
    ("kernel", "threads", "waits"),
    [("v1", 2, False), ("v1", 1, True), ("tuned", 2, True), ("tuned_oneshot", 2, True)],
)
def test_after_openmp_any_other_threads_wait_for_it_to_stop(kernel, threads, waits, monkeypatch):
    timer.hand_over(timer.OPENMP)
    waited = []
    monkeypatch.setattr(timer, "wait_until_quiet", lambda: waited.append(True))
    sweep._hand_over_to(Point(POINTS[0].case._replace(threads=threads), kernel, PACKAGE))
    assert bool(waited) == waits


def test_batches_keep_to_their_budget_and_never_split_a_case():
    (whole,) = batches(POINTS, SIZES, budget=np.inf)
    parts = batches(POINTS, SIZES, budget=whole.nbytes - 1)
    assert len(parts) == 2
    assert parts[0].cases | parts[1].cases == whole.cases


def test_repeats_grow_to_the_minimum_time_and_the_cold_call_is_not_timed(monkeypatch):
    now, costs = [0.0], itertools.chain([5.0], itertools.repeat(0.001))
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def call():
        now[0] += next(costs)

    timed = Timer(call, 0.02)
    timed.samples.append(timed.take())
    timed.samples.append(timed.take())
    assert 20 <= timed.repeats <= 30
    assert [sample.seconds for sample in timed.samples] == pytest.approx([0.001, 0.001])


def test_the_timing_process_is_pinned_and_its_errors_come_back():
    if len(os.sched_getaffinity(0)) > 2 or detect().caches[0].shared_by < detect().cores:
        assert pinned.call(partial(os.sched_getaffinity, 0), "close", 2) < os.sched_getaffinity(0)
    with pytest.raises(ValueError, match="invalid literal"):
        pinned.call(partial(int, "x"), "close", 1)
    with pytest.raises(RuntimeError, match="exit status 3"):
        pinned.call(partial(os._exit, 3), "close", 1)
