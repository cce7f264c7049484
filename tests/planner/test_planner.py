"""The planner's choices follow from the matrix and the machine, for machines that we lack too."""

import json
import pickle
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from machines import A64FX, DESKTOP, FX700, ZEN, loop, machine_with

import spmm_cy
from spmm_cy.analysis.problem import Problem
from spmm_cy.analysis.reuse import Locality
from spmm_cy.core._core import CsrStorage, Packing
from spmm_cy.core.sparse import max_row_length
from spmm_cy.generators import generate
from spmm_cy.hardware import topology
from spmm_cy.hardware.topology import Cache
from spmm_cy.perfmodel import defaults
from spmm_cy.perfmodel.defaults import uncalibrated
from spmm_cy.perfmodel.features import ENTRIES, TERMS
from spmm_cy.planner import autotuning, choice
from spmm_cy.planner.choice import analyse, candidates, choose, choose_within
from spmm_cy.prediction.predict import problem_of

MIB = 1 << 20
GATHERS = "SELL with gathers"


@cache
def analysed(generator, rows, per_row):
    A = generate(generator, rows=rows, per_row=per_row, seed=0)
    return analyse(CsrStorage(A.indptr, A.indices, A.data, rows))


def problem(generator, rows, n, per_row=32):
    return replace(analysed(generator, rows, per_row), n=n)


def as_csr(problem, machine=DESKTOP):
    return choose_within("CSR", problem, machine)


def format_for(*case, machine=DESKTOP):
    return choose(problem(*case), machine).format.name


@pytest.mark.parametrize(
    ("machine", "formats"),
    [(DESKTOP, [GATHERS, GATHERS, "SELL", "CSR"]), (A64FX, [GATHERS, "SELL", "SELL", "CSR"])],
)
def test_the_format_follows_the_width(machine, formats):
    assert [format_for("uniform", 2000, n, 3, machine=machine) for n in (2, 4, 8, 256)] == formats


def test_a_formats_margin_holds_where_every_schedule_is_risky(monkeypatch):
    strided = replace(problem("uniform", 2000, 2, 3), strided=True)
    schedule = next(s for s in candidates(strided, DESKTOP) if s.packing is Packing.SHARED)
    plain = choice._risk(schedule, strided, DESKTOP)
    monkeypatch.setattr(type(schedule.format), "margin", lambda *_: 2)
    assert choice._risk(schedule, strided, DESKTOP) == 2 * plain > 2


def test_scattered_columns_get_panels_and_a_band_does_not():
    scattered, band = (as_csr(problem(g, 100_000, 256)) for g in ("uniform", "banded"))
    assert scattered.panel < 256 and scattered.packing is Packing.SHARED
    assert band.panel == 256 and band.packing is Packing.DIRECT and band.stream


def test_a_xeon_streams_only_if_tuning_finds_that_faster():
    xeon = uncalibrated(replace(ZEN, cpu_id="GenuineIntel-6-85"), "avx2", 32)
    band = problem("banded", 100_000, 256)
    chosen = as_csr(band, xeon)
    assert not chosen.stream and as_csr(band).stream
    assert replace(chosen, stream=True) in list(candidates(band, xeon))


@pytest.mark.parametrize("machine", [DESKTOP, A64FX])
def test_shuffled_rows_are_reordered_for_a_wide_product(machine):
    formats = [format_for("clustered", 100_000, n, 16, machine=machine) for n in (1, 64)]
    assert formats == [GATHERS, "reordered CSR"]


def test_only_a_narrow_product_with_scattered_columns_gets_row_bands():
    assert format_for("uniform", 200_000, 1, 16) == "row-band COO"
    assert format_for("uniform", 200_000, 4, 16) == GATHERS
    assert format_for("banded", 200_000, 1, 16) == GATHERS
    assert format_for("uniform", 35_000, 1, 16) == GATHERS  # X stays in cache
    assert format_for("uniform", 600_000, 1, 2) == GATHERS  # a band would use little of X
    assert format_for("uniform", 200_000, 1, 16, machine=A64FX) == GATHERS  # too few bands for all


def test_no_calibration_gives_row_bands_to_rows_whose_entries_lie_close_together():
    free = machine_with({loop("sweeps"): {"row": 0.1}, loop("gathers"): {"row": 1}})
    formats = [format_for(g, 200_000, 1, 16, machine=free) for g in ("uniform", "clustered")]
    assert formats == ["row-band COO", GATHERS]


def test_short_rows_with_a_large_result_are_written_in_order():
    assert [format_for("banded", rows, 16, 3) for rows in (5000, 500_000)] == ["SELL", "CSR"]


def test_only_a_product_from_memory_prefetches_into_l2():
    small, large = (choose(problem("clustered", r, 64, 16), DESKTOP) for r in (2000, 200_000))
    assert not small.prefetch_l2 and large.prefetch_l2 and large.prefetch > 32


@pytest.mark.parametrize(("rows", "chosen"), [(20_000, False), (200_000, True)])
def test_a_small_gain_from_prefetching_into_l2_counts_only_beyond_the_llc(rows, chosen):
    costs = {loop("rows", prefetch): dict.fromkeys(ENTRIES, 1) for prefetch in (0, 1)}
    machine = machine_with(costs | {loop("rows", 2): dict.fromkeys(ENTRIES, 0.9)}, on=ZEN)
    case = problem("uniform", rows, 64, 8)
    assert any(s.prefetch_l2 for s in candidates(case, machine))
    assert as_csr(case, machine).prefetch_l2 == chosen


@pytest.mark.parametrize("cpu_id", ["AuthenticAMD-25-1", "AuthenticAMD-25-17", "GenuineIntel-6-85"])
def test_small_dense_blocks_take_register_tiles_for_one_vector(cpu_id):
    isa = ("avx2", 32) if cpu_id == ZEN.cpu_id else ("avx512", 64)
    A = generate("mesh", rows=46875, per_row=81, seed=1, unknowns=3)
    case = analyse(CsrStorage(A.indptr, A.indices, A.data, A.shape[1]))
    machine = uncalibrated(replace(ZEN, cpu_id=cpu_id), *isa)
    assert choose(case, machine).format.name == "register tiles"


def test_panels_are_whole_lines_on_the_a64fx():
    assert {s.panel for s in candidates(problem("uniform", 2000, 200), A64FX)} == {64, 128, 200}


@pytest.mark.parametrize("machine", [DESKTOP, A64FX])
@pytest.mark.parametrize("n", [2, 16, 100, 1000])
def test_strided_x_is_always_packed_and_a_one_shot_product_stays_in_csr(machine, n):
    huge = Problem(10**7, 10**7, 10**8, n, np.dtype(np.float64), strided=True)
    schedules = list(candidates(huge, machine))
    assert schedules
    assert all(s.packing is not Packing.DIRECT and s.format.name == "CSR" for s in schedules)


@pytest.mark.parametrize("n", [16, 64, 256])
def test_an_affinity_mask_changes_no_choice(n):
    narrowed, case = (
        uncalibrated(replace(FX700, cores=1), "sve", 64),
        problem("uniform", 500, n),
    )
    assert choose(case, narrowed) == choose(case, A64FX)


def test_a_plan_explains_each_width_that_it_has_met():
    P = spmm_cy.plan(generate("uniform", rows=2000, per_row=8, seed=0), n=1)
    assert "n = 1," in P.explain() and f"format: {GATHERS}" in P.explain()
    assert "format: CSR" in P.explain(300) and "n = 300," in P.explain()


@pytest.mark.parametrize(
    ("arch", "cpu_id", "file", "words"),
    [
        ("x86_64", "AuthenticAMD-25-1", "AuthenticAMD-25-1", "measured on 2 cores"),
        ("x86_64", "AuthenticAMD-25-17", "AuthenticAMD-25-17", "measured on 2 cores"),
        ("x86_64", "AuthenticAMD-25-33", "AuthenticAMD-25-1", "has no file of its own"),
        ("x86_64", "GenuineIntel-6-143", "GenuineIntel-6-85", "not measured"),
        ("x86_64", "", "AuthenticAMD-25-1", "has no file of its own"),
        ("aarch64", "0x46-0x001", "0x46-0x001", "Microarchitecture Manual and llvm-mca"),
        ("aarch64", "0x46-0x003", "generic", "not measured"),
        ("riscv64", "", "generic", "not measured"),
    ],
)
def test_default_coefficients_follow_the_microarchitecture_and_not_the_name(
    arch, cpu_id, file, words
):
    cpu = replace(ZEN, cpu="Intel Xeon A64FX", arch=arch, cpu_id=cpu_id)
    assert defaults.data_file(cpu, "avx2").stem == file
    assert words in defaults.source_of(uncalibrated(cpu, "avx2", 32))


@pytest.mark.parametrize("cpu_id", ["AuthenticAMD-25-160", "AuthenticAMD-26-2"])
def test_a_newer_zen_borrows_the_coefficients_of_avx512(cpu_id):
    assert defaults.data_file(replace(ZEN, cpu_id=cpu_id), "avx512").stem == "AuthenticAMD-25-17"


@pytest.mark.parametrize("cheap", ["rows", "slices"])
def test_a_plan_follows_its_calibration_also_from_a_file_and_a_pickle(cheap, tmp_path):
    layouts = "rows", "slices", "gathers"
    costs = {loop(key): dict.fromkeys(ENTRIES, 1 if key == cheap else 2) for key in layouts}
    machine_with(costs).save(tmp_path / "machine.json")
    A = generate("uniform", rows=4000, per_row=8, seed=0)
    X = np.ones((4000, 16), np.float32)
    P = spmm_cy.plan(A, machine=tmp_path / "machine.json")
    for each in P, P.T, pickle.loads(pickle.dumps(P)):
        assert f"format: {'CSR' if cheap == 'rows' else 'SELL'} " in each.explain(16)
        assert "the calibration of made up" in each.explain(16)
    np.testing.assert_allclose(P @ X, A @ X, atol=1e-4)
    assert ".json" in spmm_cy.plan(A).explain(16)


@pytest.mark.parametrize("n", [1, 2, 4, 8, 32, 300])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_plan_for_another_machine_runs_here(n, dtype):
    A = generate("clustered", rows=20_000, per_row=8, seed=0).astype(dtype)
    X = np.random.default_rng(0).random((20_000, n), dtype)
    np.testing.assert_allclose(spmm_cy.plan(A, n, machine=A64FX) @ X, A @ X, atol=1e-4)


@pytest.mark.parametrize(
    ("machine", "error"),
    [
        (3, TypeError),
        ("absent.json", FileNotFoundError),
        (replace(DESKTOP, kernels={}), ValueError),
    ],
)
def test_a_plan_refuses_what_is_no_calibration(machine, error):
    with pytest.raises(error):
        spmm_cy.plan(generate("uniform", rows=20, per_row=2, seed=0), machine=machine)


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file["kernels"].pop("settings"),
        lambda file: file["topology"].update(caches=[]),
        lambda file: file["topology"].update(numa=[]),
        lambda file: file["topology"].update(cores=0),
        lambda file: file["kernels"]["settings"][0].update(ns={"float32": [["1 2"]]}),
        lambda file: file["kernels"]["settings"][0].update(ns={"float32": [["nan " * len(TERMS)]]}),
    ],
)
def test_a_damaged_calibration_says_to_calibrate_again(damage, tmp_path):
    file = machine_with({loop("rows"): {"row": 1}}).to_dict()
    damage(file)
    (tmp_path / "m.json").write_text(json.dumps(file))
    with pytest.raises(ValueError, match="Calibrate again"):
        spmm_cy.plan(
            generate("uniform", rows=999, per_row=9, seed=0), 64, machine=tmp_path / "m.json"
        )


def test_a_format_without_coefficients_is_passed_over():
    only_csr = machine_with({loop("rows"): {"row": 1}})
    assert format_for("banded", 2000, 16, machine=only_csr) == "CSR"


def test_many_cpus_split_a_hub_but_not_rows_that_are_all_long():
    assert max_row_length(100_000, 1_200_000, 48) < 5000 < max_row_length(240, 1_200_000, 48)
    assert max_row_length(100_000, 1_200_000, 2) == 1_200_000 // 64


def test_reordering_is_costed_as_each_domain_will_sort_its_own_rows():
    A = generate("clustered", rows=100_000, per_row=16, seed=0).astype(np.int8)
    one, four = (
        Locality.from_dict(problem_of(A, machine).analyses["reordered_locality"])
        for machine in (DESKTOP, A64FX)
    )
    assert one.rows.misses(30_000) < 0.01 and four.rows.misses(30_000) > 0.1


def test_one_stall_does_not_drop_the_expected_winner_from_tuning(monkeypatch):
    times = {
        name: iter([seconds] * 99) for name, seconds in zip("bcdefg", range(2, 8), strict=True)
    }
    times["a"] = iter([9] + [1] * 99)
    monkeypatch.setattr(autotuning, "warm_seconds", lambda call, _: next(times[call.args[-1]]))
    trials = dict.fromkeys(times, SimpleNamespace(multiply=print))
    assert autotuning.fastest(trials, Problem(1, 1, 1), "a") == "a"


def test_x_is_copied_to_each_domain_only_where_its_rows_would_come_from_afar():
    far, near = (choose(problem(g, 400_000, 64), A64FX) for g in ("uniform", "banded"))
    assert (far.packing, near.packing) == (Packing.REPLICATED, Packing.DIRECT)
    assert all(
        s.packing is not Packing.REPLICATED
        for s in candidates(problem("uniform", 2000, 64), DESKTOP)
    )


def test_the_hardware_record_states_each_caches_role():
    zen, a64fx = ZEN.to_dict(), FX700.to_dict()
    assert (zen["private_cache"]["level"], zen["shared_cache"]["level"], zen["domains"]) == (
        2,
        3,
        1,
    )
    assert (a64fx["private_cache"], a64fx["shared_cache"]["level"], a64fx["domains"]) == (
        None,
        2,
        4,
    )
    assert type(ZEN).from_dict(zen) == ZEN


def test_the_topology_is_read_from_the_system(tmp_path):
    for index, fields in enumerate(
        ["Data 1 48K 0", "Instruction 1 32K 0", "Unified 2 2048K 0-2,8"]
    ):
        folder = tmp_path / f"cache/index{index}"
        folder.mkdir(parents=True)
        names = "type", "level", "size", "shared_cpu_list", "coherency_line_size"
        for name, text in zip(names, [*fields.split(), "64"], strict=True):
            (folder / name).write_text(text + "\n")
    assert topology.read_caches(tmp_path) == (64, (Cache(1, 49152, 1), Cache(2, 2 * MIB, 4)))
    assert topology.read_caches(tmp_path / "absent") is None
    assert topology.cpu_name("CPU implementer\t: 0x46\nCPU part\t: 0x001\n") == "Fujitsu A64FX"
