"""What a user wrote by the first release's manual: a program, settings and a kernel."""

import shutil
import sys
from pathlib import Path

import pytest
import scipy.io
from checkout import Checkout
from compatibility.write_plans import matrix
from rebuilding import compiler_wrapper, install, python_with, run

HERE = Path(__file__).parent
FIGURES = """peers width scaling roofline kblocked operating_points prefetch tile prefetch_distance
simd strata placement calibration model_error collapse"""
RULES = "all", "build", "sweep", "calibrate"

REGISTRY_ENTRY = 'Kernel("mine", "SR", {"tile": TILE}, uses_vocabulary=True),'
USE_THE_KERNEL = """
import numpy, scipy.sparse
from spmm_cy.kernels.baselines import Build
A = scipy.sparse.random(50, 40, 0.2, "csr", numpy.float32)
X, Y = numpy.random.rand(40, 21).astype(numpy.float32), numpy.ones((50, 21), numpy.float32)
for build in (Build.load(), Build.load("results/smoke/local/builds/native")):
    Y[:] = numpy.nan
    build.bind("mine", A, X, Y, threads=2, tile=5)()
    assert numpy.allclose(Y, A @ X)
"""


def test_a_program_that_uses_every_name(tmp_path):
    printed = run(sys.executable, HERE / "first_manual.py", cwd=tmp_path)
    assert "All is as the manual says." in printed


@pytest.mark.workflow
def test_every_setting_and_target(tmp_path):
    checkout = Checkout.create(tmp_path)
    scipy.io.mmwrite(tmp_path / "web.mtx", matrix())
    figures = [f"fig_{name}" for name in FIGURES.split()]
    settings = HERE / "first_settings.yaml"
    jobs = checkout.pending("all", *figures, "--forcerun", *RULES, "--configfile", settings)
    assert {*figures, *RULES} <= set(checkout.output().split())
    assert {"my_tiles", "my_peers", "my_seeds"} <= {job["experiment"] for job in jobs["sweep"]}


@pytest.mark.installs
def test_a_kernel_of_the_users_own(tmp_path):
    checkout = Checkout.create(tmp_path / "checkout")
    shutil.copy(HERE / "mine.c", checkout.root / "src/spmm_cy/kernels/papers")
    first = 'Kernel("reference",'
    checkout.edit("src/spmm_cy/kernels/registry.py", first, f"{REGISTRY_ENTRY} {first}")

    compiler = str(compiler_wrapper(tmp_path / "cc", "cc"))
    package, _ = install(checkout.root / "build/objects", source=checkout.root, CC=compiler)
    python = python_with(package)
    build = "results/smoke/local/builds/native/build.json"
    run(python, "-m", "snakemake", build, "--config", "study=smoke", cwd=checkout.root)
    run(python, "-c", USE_THE_KERNEL, cwd=checkout.root)
