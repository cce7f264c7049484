"""The study's jobs as an fx700 node would run them: builds, a calibration and a sweep."""

import json
import re

import cross_build
import pytest
import yaml
from execution_log import executed
from rebuilding import ROOT, compiler_wrapper, run

from spmm_cy.hardware.machine import Machine
from spmm_cy.kernels.registry import KERNELS, PAPER_KERNELS, PUBLISHED
from spmm_study.jobs import matrix_jobs

pytestmark = pytest.mark.emulated

VARIANTS = yaml.safe_load((ROOT / "config/builds.yaml").read_text())["builds"]
VARIANTS["tails"] = {"any": {"any": VARIANTS["native"]["a64fx"]["any"]}}  # without clang's flag
COMPILERS = {"gcc": cross_build.GCC, "clang": cross_build.CLANG}
SIMD = ["native_gcc", "strict_gcc", "native_clang", "strict_clang"]
BUILDS = [*SIMD, "novec_gcc", "novec_clang", "tails_clang"]
TIMED = ["native_gcc", "native_clang", "novec_gcc"]

BUILD = """
import json, sys
from concurrent.futures import ThreadPoolExecutor
from spmm_study.bench.builds import build_variant

with ThreadPoolExecutor(2) as pool:
    list(pool.map(lambda arguments: build_variant(*arguments), json.loads(sys.argv[1])))
"""

# With nothing of ours between the test and the kernel: a row of one entry, and 16 columns.
PRODUCTS = """
from ctypes import CFUNCTYPE, Structure, addressof, c_float, c_int, c_int64, c_void_p, cast

class Share(Structure):
    _fields_ = [("words", c_int64 * 14)]

wait = CFUNCTYPE(None)(lambda: None)
for library in libraries:
    for kernel, (function, codes) in KERNELS.items():
        indices = [(c_int * 8)(*values) for values in ([0, 1], [0], codes)]
        numbers = [(c_float * 16)() for _ in range(4)]
        row_start, column, knobs, value, x, y, scratch = map(addressof, indices + numbers)
        words = row_start, column, value, x, y, 1, 16, knobs, scratch, 0, 1, 0, 1
        share = Share((*words, cast(wait, c_void_p).value))
        traced([library.split("/")[-2], kernel], lambda: ctypes.CDLL(library)[function](share))
"""

JOBS = """
import sys
from pathlib import Path
from spmm_cy.kernels.registry import KERNELS
from spmm_study.jobs import timing_jobs
from spmm_study.config.experiment import Experiment

platform, matrix, *timed = map(Path, sys.argv[1:])
builds = [platform / "builds" / name / "build.json" for name in timed]
cell = dict(matrix=["m"], dtype=["float32"], n=[1, 16, 70], threads=["all"], binding=["close"],
            placement=["first_touch"], knobs=[{}])
grids = [
    cell | dict(kernel=name, build=[b.parent.name for b in builds] if kernel.paper else ["package"])
    for name, kernel in KERNELS.items()
]
experiment = Experiment("all", grids, rounds=1, least_seconds=0.0, batch_gib=1, dense_seed=1,
                        repeatability=False)
timing_jobs.write_machine_file(platform / "machine.json", 48, "tiny")
samples = platform / "samples/all.json"
timing_jobs.write_samples(experiment, [matrix], builds, 48, samples, platform / "log")
"""


@pytest.fixture(scope="module")
def platform(fx700_python, tmp_path_factory):
    """A platform's results folder, with the builds, made on the emulated node."""
    folder = tmp_path_factory.mktemp("results") / "fx700"
    compilers = {
        family: compiler_wrapper(folder.parent / family, compiler, cross_build.BELOW_SVE)
        for family, compiler in COMPILERS.items()
    }

    def arguments(name):
        variant, family = name.split("_")
        return variant, VARIANTS[variant], ROOT, folder / "builds" / name, compilers[family], "sve"

    jobs = json.dumps([arguments(name) for name in BUILDS], default=str)
    run(fx700_python, "-c", BUILD, jobs, SPMM_CY_ISA="")
    return folder


def record(platform, name):
    return json.loads((platform / "builds" / name / "build.json").read_text())


def arithmetic(platform, name, n=16):
    kernels = record(platform, name)["kernels"]
    return {kernel: kernels[kernel]["arithmetic"][str(n)] for kernel in PUBLISHED}


@pytest.mark.parametrize("family", COMPILERS)
def test_sve_is_in_native_and_not_in_novec(platform, family):
    native, novec = (record(platform, f"{variant}_{family}") for variant in ("native", "novec"))
    assert native["family"] == novec["family"] == family
    assert native["target"] == "a64fx" and "-march=armv8.2-a+sve" in native["flags"]
    assert ("-mllvm" in native["flags"]) == (family == "clang")
    assert native["sve_instructions"] > 0
    assert novec["vector_instructions"] == 0


@pytest.mark.parametrize("name", SIMD)
def test_every_kernel_of_a_simd_build_runs_vectors_at_16_columns(platform, name):
    classes = arithmetic(platform, name)
    assert {classes.pop("v1"), classes.pop("v3")} <= {"sve", "neon"}
    assert set(classes.values()) == {"sve"}


def test_without_its_flag_clang_runs_scalar_and_the_record_says_so(platform):
    assert record(platform, "tails_clang")["sve_instructions"] > 0
    assert arithmetic(platform, "tails_clang", n=16)["reference"] == "scalar"
    assert arithmetic(platform, "tails_clang", n=256)["reference"] == "sve"


def test_the_records_name_the_fmas_that_qemu_executes(need, platform, fx700_python, tmp_path):
    need("llvm-objdump-19")
    by_register = {"s": "scalar", "v": "neon", "z": "sve"}
    libraries = [platform / "builds" / name / "kernels.so" for name in BUILDS]
    logged = {name: {} for name in BUILDS}
    kernels = {
        name: (
            f"spmm_{name}{'_sve' * KERNELS[name].uses_simd}",
            [knob.code(knob.default) for knob in KERNELS[name].knobs.values()],
        )
        for name in PUBLISHED
    }
    script = f"KERNELS = {kernels}{PRODUCTS}"
    for (name, kernel), blocks in executed(fx700_python, libraries, script, tmp_path):
        code = "\n".join(line for _, lines in blocks for line in lines)
        (register,) = set(re.findall(r"fm(?:la|add?)\s+(\w)", code))
        logged[name][kernel] = by_register[register]
    assert logged == {name: arithmetic(platform, name) for name in BUILDS}


def test_a_calibration_and_a_sweep(platform, fx700_python):
    matrix = platform.parent / "m.json"
    label = {"key": "m", "name": "m", "family": "power_law", "seed": 1, "stratum": None}
    label |= {"parameters": {"rows": 200, "per_row": 12}, "parent": None}
    matrix_jobs.write_matrix(label, None, matrix.with_suffix(".npz"), matrix)
    run(fx700_python, "-c", JOBS, platform, matrix, *TIMED, SPMM_CY_ISA="")

    machine = Machine.load(platform / "machine.json")
    assert (machine.isa, machine.topology.line_bytes) == ("sve", 256)
    assert machine.value("fma_peak") > 0 and machine.value("bandwidth", domain=0) > 0

    # A sweep checks each point against float64 before it times it.
    points = json.loads((platform / "samples/all.json").read_text())["points"]
    points = [point for point in points if not point["control"]]
    assert len(points) == 3 * (len(PAPER_KERNELS) * (len(TIMED) - 1) + len(KERNELS))
    assert {point["isa"] for point in points} == {"sve"}
    assert all(point["max_abs_error"] < 1e-4 and point["seconds"] for point in points)
    at_16 = {(p["build"], p["kernel"]): p["arithmetic"] for p in points if p["n"] == 16}
    for name in TIMED:
        assert {kernel: at_16[name, kernel] for kernel in PUBLISHED} == arithmetic(platform, name)
