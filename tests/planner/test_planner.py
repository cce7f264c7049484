"""The planner's choices follow from the matrix and the machine, for machines that we lack too."""

from dataclasses import replace

import pytest

import spmm_cy
from spmm_cy.analysis.reuse import Reuse, line_reuse
from spmm_cy.generators import generate
from spmm_cy.hardware import topology
from spmm_cy.hardware.topology import Cache, Topology
from spmm_cy.perfmodel.profile import Profile
from spmm_cy.planner.choice import candidates, choose
from spmm_cy.planner.schedule import Layout, Packing, Problem, Target

MIB = 1 << 20
CACHES = Cache(1, 32768, 1), Cache(2, MIB, 1), Cache(3, 32 * MIB, 2)
DESKTOP = Target(Topology("x86", "x86_64", 2, 64, 4096, CACHES, ((0, 1),), 1 << 34), "avx2", 32)
GROUPS = tuple(tuple(range(first, first + 12)) for first in range(0, 48, 12))
A64FX = Target(
    Topology("A64FX", "aarch64", 48, 256, 65536, topology.A64FX[1], GROUPS, 1 << 35), "sve", 64
)


def problem(generator, rows, n, **changes):
    A = generate(generator, rows=rows, per_row=32, seed=0)
    reuse = Reuse.of(A.indices, rows, samples=4096)
    return replace(Problem(rows, rows, A.nnz, n, 4, reuse), **changes)


@pytest.mark.parametrize(
    ("target", "layouts"),
    [
        (DESKTOP, ["gathers", "gathers", "slices", "rows"]),
        (A64FX, ["gathers", "slices", "slices", "rows"]),
    ],
)
def test_the_layout_follows_the_width(target, layouts):
    assert [choose(problem("banded", 2000, n), target).layout for n in (2, 4, 8, 256)] == layouts


def test_scattered_columns_get_panels_and_a_band_does_not():
    scattered, band = (choose(problem(g, 100_000, 256), DESKTOP) for g in ("uniform", "banded"))
    assert scattered.panel < 256 and scattered.packing is Packing.SHARED
    assert band.panel == 256 and band.packing is Packing.DIRECT and band.stream


def test_a_xeon_streams_only_if_tuning_finds_that_faster():
    xeon = replace(DESKTOP, topology=replace(DESKTOP.topology, cpu="Intel(R) Xeon(R) Gold 6148"))
    band = problem("banded", 100_000, 256)
    chosen = choose(band, xeon)
    assert not chosen.stream and choose(band, DESKTOP).stream
    assert chosen._replace(stream=True) in list(candidates(band, xeon))


@pytest.mark.parametrize("target", [DESKTOP, A64FX])
def test_shuffled_rows_are_sorted_for_a_wide_product(target):
    profile = Profile.of(generate("clustered", rows=100_000, per_row=16, seed=0), blocks=[])
    sizes = profile.rows, profile.cols, profile.nnz
    layouts = [
        choose(Problem(*sizes, n, 4, profile.plan_reuse, False, profile.sorted.plan_reuse), target)
        for n in (1, 64)
    ]
    assert [schedule.layout for schedule in layouts] == ["gathers", "sorted"]


def test_only_a_narrow_product_with_scattered_columns_is_swept():
    def swept(generator, rows, per_row, n=1, target=DESKTOP):
        A = generate(generator, rows=rows, per_row=per_row, seed=0)
        reuse, lines = Reuse.of(A.indices, rows, samples=4096), line_reuse(A.indices, rows)
        return choose(Problem(rows, rows, A.nnz, n, 4, reuse, line_reuse=lines), target).layout

    assert swept("uniform", 200_000, 16) is Layout.SWEEPS
    assert swept("uniform", 200_000, 16, n=4) is Layout.GATHERS
    assert swept("banded", 200_000, 16) is Layout.GATHERS
    assert swept("uniform", 35_000, 16) is Layout.GATHERS  # X stays near
    assert swept("uniform", 600_000, 2) is Layout.GATHERS  # a band would use little of X
    assert swept("uniform", 200_000, 16, target=A64FX) is Layout.GATHERS  # too few bands for all


def test_short_rows_with_a_large_result_are_written_in_order():
    def layout(rows):
        A = generate("banded", rows=rows, per_row=3, seed=0)
        reuse = Reuse.of(A.indices, rows, samples=4096)
        return choose(Problem(rows, rows, A.nnz, 16, 4, reuse), DESKTOP).layout

    assert [layout(5000), layout(500_000)] == ["slices", "rows"]


def test_only_a_product_from_memory_prefetches_far():
    small, large = (choose(problem("banded", rows, 64), DESKTOP) for rows in (2000, 200_000))
    assert not small.far and large.far and large.prefetch > 32


def test_panels_are_whole_lines_on_the_a64fx():
    assert {s.panel for s in candidates(problem("uniform", 2000, 200), A64FX)} == {64, 128, 200}


@pytest.mark.parametrize("target", [DESKTOP, A64FX])
@pytest.mark.parametrize("n", [2, 16, 100, 1000])
def test_strided_x_is_always_packed_and_a_one_shot_product_stays_in_csr(target, n):
    huge = Problem(10**7, 10**7, 10**8, n, 8, reuse=None, strided=True)
    schedules = list(candidates(huge, target))
    assert schedules
    assert all(s.packing is not Packing.DIRECT and s.layout is Layout.ROWS for s in schedules)


@pytest.mark.parametrize("n", [16, 64, 256])
def test_an_affinity_mask_changes_no_choice(n):
    narrowed, case = (
        replace(A64FX, topology=replace(A64FX.topology, cores=1)),
        problem("uniform", 500, n),
    )
    assert choose(case, narrowed) == choose(case, A64FX)


def test_a_plan_explains_each_width_that_it_has_met():
    P = spmm_cy.plan(generate("uniform", rows=2000, per_row=8, seed=0), n=1)
    assert "n = 1," in P.explain() and "layout: gathers" in P.explain()
    assert "layout: rows" in P.explain(300) and "n = 300," in P.explain()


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
