"""The study's jobs as an fx700 node would run them: builds, a calibration and a sweep."""

import json
from concurrent.futures import ThreadPoolExecutor

import cross_build
import pytest
import yaml
from rebuilding import ROOT, run

from spmm_cy.kernels.registry import KERNELS, PAPER_KERNELS
from spmm_cy.machine.record import Machine
from spmm_cy.measure.builds import build_variant
from spmm_cy.study import matrix_jobs

pytestmark = pytest.mark.emulated

VARIANTS = yaml.safe_load((ROOT / "config/builds.yaml").read_text())["builds"]
COMPILERS = {"gcc": cross_build.GCC, "clang": cross_build.CLANG}
BUILDS = {f"{v}_{family}": (v, family) for v in ("native", "novec") for family in COMPILERS}

JOBS = """
import sys
from pathlib import Path
from spmm_cy.kernels.registry import KERNELS
from spmm_cy.study import timing_jobs
from spmm_cy.study.experiment import Experiment

platform, matrix = map(Path, sys.argv[1:])
builds = sorted(platform.glob("builds/*/build.json"))
cell = dict(matrix=["m"], dtype=["float32"], n=[1, 16, 70], threads=["all"], binding=["close"],
            placement=["first_touch"], knobs=[{}])
grids = [
    cell | dict(kernel=name, build=[b.parent.name for b in builds] if kernel.paper else ["package"])
    for name, kernel in KERNELS.items()
]
experiment = Experiment("all", grids, rounds=1, least_seconds=0.0, batch_gib=1, dense_seed=1,
                        repeatability=False)
timing_jobs.calibrate(platform / "machine.json", 48, "tiny")
samples = platform / "samples/all.json"
timing_jobs.measure(experiment, [matrix], builds, 48, samples, platform / "log")
"""


@pytest.fixture(scope="module")
def platform(need, tmp_path_factory):
    """A platform's results folder, with native and novec built by each compiler."""
    need(cross_build.GCC, "clang-19")
    folder = tmp_path_factory.mktemp("results") / "fx700"

    def build(name):
        variant, family = BUILDS[name]
        where = folder / "builds" / name
        build_variant(variant, VARIANTS[variant], ROOT, where, COMPILERS[family], "sve", "a64fx")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(build, BUILDS))
    return folder


@pytest.mark.parametrize("family", COMPILERS)
def test_sve_is_in_native_and_not_in_novec(platform, family):
    native, novec = (
        json.loads((platform / f"builds/{variant}_{family}/build.json").read_text())
        for variant in ("native", "novec")
    )
    assert native["family"] == novec["family"] == family
    assert "-march=armv8.2-a+sve" in native["flags"]
    assert native["sve_instructions"] > 0
    assert novec["vector_instructions"] == 0


def test_a_calibration_and_a_sweep(platform, a64fx_python):
    matrix = platform.parent / "m.json"
    label = {"key": "m", "name": "m", "family": "power_law", "seed": 1, "stratum": None}
    label |= {"parameters": {"rows": 200, "per_row": 12}, "parent": None}
    matrix_jobs.make(label, None, matrix.with_suffix(".npz"), matrix)
    run(a64fx_python, "-c", JOBS, platform, matrix, SPMM_CY_ISA="")

    machine = Machine.load(platform / "machine.json")
    assert (machine.isa, machine.topology.line_bytes) == ("sve", 256)
    assert machine.value("fma_peak") > 0 and machine.value("bandwidth", domain=0) > 0

    # A sweep checks each point against float64 before it times it.
    points = json.loads((platform / "samples/all.json").read_text())["points"]
    points = [point for point in points if not point["control"]]
    assert len(points) == 3 * (len(PAPER_KERNELS) * (len(BUILDS) - 1) + len(KERNELS))
    assert {point["isa"] for point in points} == {"sve"}
    assert all(point["max_abs_error"] < 1e-4 and point["seconds"] for point in points)
