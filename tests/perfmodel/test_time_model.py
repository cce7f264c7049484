"""The time model's counts and its fit. Its accuracy is a benchmark: the study `models`."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from machines import A64FX, DESKTOP, FX700, SMALL, ZEN, loop, machine_with
from scipy import sparse

from spmm_cy.analysis.problem import Problem
from spmm_cy.analysis.strata import fixed_strata, learn_strata
from spmm_cy.calibration import fitting
from spmm_cy.calibration.ceilings import measure_ceilings
from spmm_cy.calibration.kernel_costs import add_kernel_costs
from spmm_cy.calibration.probe_matrices import probe_matrix
from spmm_cy.generators import generate
from spmm_cy.hardware.machine import Machine, Probe
from spmm_cy.hardware.topology import detect
from spmm_cy.kernels.registry import PAPER_KERNELS
from spmm_cy.perfmodel.coefficients import Coefficients, Setting
from spmm_cy.perfmodel.features import ENTRIES, TERMS, features
from spmm_cy.prediction.forecast import forecast, row_loop
from spmm_cy.prediction.predict import problem_of
from spmm_cy.timing.monitor import Monitor

REFERENCE = Setting("reference", "native")


def problem(A, n):
    return replace(problem_of(A, DESKTOP), n=n, dtype=np.dtype(np.float32))


def counts(A, n, threads=1, on=SMALL, **access):
    case = problem(A, n)
    pattern = row_loop(case, REFERENCE, threads)[1]._replace(**access)
    return dict(zip(TERMS, features(case, pattern, on), strict=True))


def with_lengths(lengths, cols):
    indptr = np.r_[0, np.cumsum(lengths)]
    columns = np.random.default_rng(0).integers(cols, size=indptr[-1])
    return sparse.csr_array(
        (np.ones(indptr[-1], np.float32), columns, indptr), (len(lengths), cols)
    )


@pytest.fixture(scope="module")
def calibrated():
    return add_kernel_costs(measure_ceilings("tiny", detect(), Monitor(budget=0)), {}, "tiny")


def test_scattered_columns_miss_the_caches_that_a_band_hits():
    scattered = generate("uniform", rows=65536, per_row=16, seed=0)  # X is 4 MiB at n = 16
    band = counts(generate("banded", rows=65536, per_row=16, seed=0, half_width=32), 16)
    assert counts(scattered, 16)["gather_past_llc"] / scattered.nnz == pytest.approx(0.75, abs=0.05)
    assert band["gather_past_l2"] / scattered.nnz < 0.015
    moved = band["read_past_llc"], band["run_past_llc"], band["write_past_llc"]
    assert moved == pytest.approx((65536 * 132, 65536 * 64, 65536 * 64), rel=0.2)
    # Sixteen columns share a line, so at n = 1 the same matrix finds X in the last cache.
    assert counts(scattered, 1)["gather_past_llc"] / scattered.nnz < 0.01


def test_times_add_over_strata_and_the_busiest_thread_decides():
    case = problem(with_lengths([256] * 96 + [4] * 96 * 64, 200), 16)
    machine = machine_with({REFERENCE: {"entry_4": 5.0, "entry_256": 1.0}})
    one, two = (forecast(case, machine, threads, "reference") for threads in (1, 2))
    assert one.seconds == pytest.approx(96 * 256 * (5 + 1) * 1e-9)
    assert two.bottleneck == "imbalance" and two.seconds == pytest.approx(0.75 * one.seconds, 0.02)
    even = forecast(case, machine, 2, "v1", knobs={"split": "entries"})
    assert even.seconds == pytest.approx(one.seconds / 2)


def test_strata_are_learnt_where_the_lengths_cluster():
    lengths = [7] * 20 + [8] * 20 + [200] * 30 + [5000] * 30
    assert [s[:2] for s in fixed_strata(lengths)] == [(7, 7), (8, 8), (200, 5000)]
    learnt = learn_strata(lengths)
    assert [s[:2] for s in learnt] == [(7, 8), (200, 200), (5000, 5000)]
    assert [s.share for s in learnt] == pytest.approx([0.4, 0.3, 0.3])
    assert learn_strata([]) == [] and len(learn_strata([3] * 9)) == 1


# The shipped coefficients of a Zen 3, and about its ceilings on two cores.
CEILINGS = {"fma_peak": 200.0, "read_bandwidth": 40.0}
BOUND_BY = {
    "memory": (lambda: sparse.eye_array(2_000_000, format="csr"), 64, "tuned"),
    "latency": (lambda: with_lengths([32] * 50_000, 20_000_000), 4, "tuned"),
    "arithmetic": (lambda: with_lengths([128] * 4000, 128), 64, "tuned"),
    "row overhead": (lambda: with_lengths(np.arange(300_000) % 3 // 2, 100), 4, "tuned"),
    "imbalance": (lambda: with_lengths([500] * 1000 + [1] * 9000, 1000), 16, "reference"),
}


@pytest.mark.parametrize("limit", BOUND_BY)
def test_a_case_that_is_built_to_meet_a_limit_gets_its_name(limit):
    probes = tuple(Probe(name, 2, None, value, "", ()) for name, value in CEILINGS.items())
    machine = replace(DESKTOP, probes=probes, kernels=DESKTOP.kernels | {"log_spread": 0.1})
    build, n, kernel = BOUND_BY[limit]
    assert forecast(problem(build(), n), machine, 2, kernel).bottleneck == limit


def test_a_loop_far_under_the_peak_is_not_bound_by_arithmetic():
    case = problem(with_lengths([256] * 100, 100), 1)
    machine = machine_with({REFERENCE: dict.fromkeys(ENTRIES, 1.0)})  # 2 GFLOP/s
    for peak, limit in (4.0, "arithmetic"), (100.0, "latency"):
        probes = (Probe("fma_peak", 1, None, peak, "GFLOP/s", ()),)
        assert forecast(case, replace(machine, probes=probes), 1, "reference").bottleneck == limit


@pytest.mark.parametrize(("bandwidth", "limit"), [(10.0, "latency"), (6.5, "memory")])
def test_scattered_loads_are_latency_until_they_fill_the_bus(bandwidth, limit):
    machine = machine_with({REFERENCE: {"gather_past_llc": 10.0}})  # a line each, so 6.4 GB/s
    probes = tuple(
        Probe(name, 1, None, value, "", ())
        for name, value in (("fma_peak", 100.0), ("read_bandwidth", bandwidth))
    )
    case = problem(with_lengths([32] * 5000, 20_000_000), 1)
    assert forecast(case, replace(machine, probes=probes), 1, "reference").bottleneck == limit


def test_rare_misses_are_latency():
    machine = machine_with({REFERENCE: {"stall_past_llc": 100.0}})
    case = problem(generate("uniform", rows=20_000, per_row=8, seed=0), 16)
    assert forecast(case, machine, 1, "reference").bottleneck == "latency"


def test_placement_decides_how_many_bytes_cross_domains():
    band = generate("banded", rows=400_000, per_row=8, seed=0)
    touched, interleaved, serial = (
        counts(band, 64, 48, FX700, placement=placement)["remote"]
        for placement in ("first_touch", "interleave", "serial")
    )
    assert touched < interleaved / 20 and serial == pytest.approx(4 * interleaved)
    assert counts(band, 64, 12, FX700, placement="serial")["remote"] == 0
    assert counts(band, 64, 2, ZEN, placement="interleave")["remote"] == 0
    machine = replace(A64FX, kernels=A64FX.kernels | {"log_spread": 0.1})
    good, bad = (
        forecast(problem(band, 64), machine, 48, placement=each).seconds
        for each in ("first_touch", "serial")
    )
    assert bad > 3 * good


@pytest.mark.parametrize("number", range(7))
def test_a_probe_has_values_that_every_format_must_load(number):
    A = probe_matrix(number, 20_000)
    rows = [row for row in np.split(A.data, A.indptr[1:-1]) if len(row) > 1]
    assert rows and all(np.ptp(row) > 0 for row in rows)


def test_the_fit_recovers_the_times_of_other_matrices_and_lends_to_an_untimed_width():
    grid, rng = fitting.Grid([REFERENCE], [1]), np.random.default_rng(0)
    prior = np.empty(grid.shape)
    prior[:] = Coefficients(DESKTOP.kernels).lookup(loop("rows"), "float32", 64, 1)
    truth = 2 * prior[0, 0, 0, 0] * np.exp(rng.normal(0, 0.5, len(TERMS)))

    def trials(numbers, widths):
        tables = [
            (number, n, np.array([*counts(probe_matrix(number, 100_000), n).values()]))
            for number, n in product(numbers, widths)
        ]
        return [
            fitting.Trial((number, n), REFERENCE, 1, "float32", 4 * n, table, table @ truth)
            for number, n, table in tables
        ]

    def error(costs, unseen):
        return np.median(abs(np.log(grid.seconds(costs, unseen) / [t.seconds for t in unseen])))

    timed, unseen = trials(range(40), (8, 32)), trials(range(40, 50), (16,))
    timed[0] = timed[0]._replace(seconds=30 * timed[0].seconds)  # a stall
    assert error(fitting.fit(grid, timed, prior, np.array([0.7]), 100), unseen) < 0.08
    assert error(prior, unseen) > 0.4


@pytest.mark.parametrize("kernel", ["tuned", *PAPER_KERNELS])
@pytest.mark.parametrize("shape", [(0, 0), (5, 0), (40, 30), None])
def test_every_kernel_and_width_has_a_forecast(calibrated, kernel, shape):
    A = (
        generate("power_law", rows=3000, per_row=9, seed=0)
        if shape is None
        else sparse.csr_array(shape)
    )
    for n, threads in [(1, 1), (3, 2), (100, 48), (1000, 2)]:
        p = forecast(problem(A, n), calibrated, threads, kernel)
        assert 0 < p.low < p.seconds < p.high < np.inf


def test_float64_has_coefficients_of_its_own(calibrated):
    lookup = Coefficients(calibrated.kernels).lookup
    single, double = (lookup(loop("rows"), dtype, 64, 1) for dtype in ("float32", "float64"))
    assert (single != double).any()


@pytest.mark.parametrize("generator", ["clustered", "uniform"])
def test_a_profile_and_a_machine_survive_their_files(calibrated, tmp_path, generator):
    case = problem(generate(generator, rows=70_000, per_row=8, seed=0), 8)
    calibrated.save(tmp_path / "machine.json")
    copy = replace(Problem.from_record(json.loads(json.dumps(case.matrix_record()))), n=8)
    assert case.analyses and copy == case
    expected = forecast(case, calibrated, 2)
    assert forecast(copy, Machine.load(tmp_path / "machine.json"), 2) == expected
    with pytest.raises(ValueError, match="no kernel costs"):
        forecast(case, replace(calibrated, kernels={}), 2)


@pytest.mark.parametrize("name", ["sorted", "reordered"])
def test_a_profile_of_an_earlier_release_opens(name):
    curves = {block: {"first_uses": 0.1, "beyond": [0.9, int(block) / 20]} for block in ("1", "16")}
    own = {
        "rows": 10,
        "cols": 9,
        "nnz": 80,
        "longest_row": 40,
        "length_changes": 5,
        "reuse": curves,
    }
    own |= {"stratum_entries": [20, 20, 40, 0], "entries_before": [0, 80], "plan_reuse": None}
    case = Problem.from_record(own | {name: own})
    assert [stratum.share for stratum in case.profile.strata] == [0.25, 0.25, 0.5]
    assert case.profile.locality.blocks.beyond == (0.9, 0.8) and case.profile.length_changes == 0.5
    assert case.analyses == {"reordered_locality": case.profile.locality.to_dict()}


def test_row_bands_trade_gathers_for_loads():
    A = generate("uniform", rows=100_000, per_row=16, seed=0)
    gathered, banded = (counts(A, 1, band=rows) for rows in (None, 4096))
    assert banded["gather_past_l1"] < gathered["gather_past_l1"] / 10
    assert banded["entry_16"] > gathered["entry_16"]


def test_blocks_of_columns_trade_gathers_for_more_passes_over_y():
    A = generate("uniform", rows=65536, per_row=16, seed=0)
    whole, blocked = (counts(A, 16, column_block=block) for block in (None, 4096))
    assert blocked["gather_past_llc"] < whole["gather_past_llc"] / 10
    assert blocked["write_past_llc"] > 5 * whole["write_past_llc"]
