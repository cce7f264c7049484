"""The planner's choices follow from the matrix and the machine, for machines that we lack too."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import spmm_cy
from spmm_cy.analysis.problem import Problem
from spmm_cy.core._core import CsrStorage, Packing
from spmm_cy.generators import generate
from spmm_cy.hardware import topology
from spmm_cy.hardware.machine import Machine
from spmm_cy.hardware.topology import Cache, Topology
from spmm_cy.planner.choice import analyse, candidates, choose

MIB = 1 << 20
CACHES = Cache(1, 32768, 1), Cache(2, MIB, 1), Cache(3, 32 * MIB, 2)
DESKTOP = Machine.uncalibrated(
    Topology("x86", "x86_64", 2, 64, 4096, CACHES, ((0, 1),), 1 << 34), "avx2", 32
)
GROUPS = tuple(tuple(range(first, first + 12)) for first in range(0, 48, 12))
A64FX = Machine.uncalibrated(
    Topology("A64FX", "aarch64", 48, 256, 65536, topology.A64FX[1], GROUPS, 1 << 35), "sve", 64
)


GATHERS = "SELL with gathers"


@cache
def analysed(generator, rows, per_row):
    A = generate(generator, rows=rows, per_row=per_row, seed=0)
    return analyse(CsrStorage(A.indptr, A.indices, A.data, rows))


def problem(generator, rows, n, per_row=32):
    return replace(analysed(generator, rows, per_row), n=n)


def format_for(*case, machine=DESKTOP):
    return choose(problem(*case), machine).format.name


@pytest.mark.parametrize(
    ("machine", "formats"),
    [(DESKTOP, [GATHERS, GATHERS, "SELL", "CSR"]), (A64FX, [GATHERS, "SELL", "SELL", "CSR"])],
)
def test_the_format_follows_the_width(machine, formats):
    assert [format_for("banded", 2000, n, machine=machine) for n in (2, 4, 8, 256)] == formats


def test_scattered_columns_get_panels_and_a_band_does_not():
    scattered, band = (choose(problem(g, 100_000, 256), DESKTOP) for g in ("uniform", "banded"))
    assert scattered.panel < 256 and scattered.packing is Packing.SHARED
    assert band.panel == 256 and band.packing is Packing.DIRECT and band.stream


def test_a_xeon_streams_only_if_tuning_finds_that_faster():
    xeon = replace(DESKTOP, topology=replace(DESKTOP.topology, cpu="Intel(R) Xeon(R) Gold 6148"))
    band = problem("banded", 100_000, 256)
    chosen = choose(band, xeon)
    assert not chosen.stream and choose(band, DESKTOP).stream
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


def test_short_rows_with_a_large_result_are_written_in_order():
    assert [format_for("banded", rows, 16, 3) for rows in (5000, 500_000)] == ["SELL", "CSR"]


def test_only_a_product_from_memory_prefetches_into_l2():
    small, large = (choose(problem("banded", rows, 64), DESKTOP) for rows in (2000, 200_000))
    assert not small.prefetch_l2 and large.prefetch_l2 and large.prefetch > 32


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
        replace(A64FX, topology=replace(A64FX.topology, cores=1)),
        problem("uniform", 500, n),
    )
    assert choose(case, narrowed) == choose(case, A64FX)


def test_a_plan_explains_each_width_that_it_has_met():
    P = spmm_cy.plan(generate("uniform", rows=2000, per_row=8, seed=0), n=1)
    assert "n = 1," in P.explain() and f"format: {GATHERS}" in P.explain()
    assert "format: CSR" in P.explain(300) and "n = 300," in P.explain()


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
