"""The kernel tests on Arm: the A64FX, the shortest and longest SVE, and NEON."""

from concurrent.futures import ThreadPoolExecutor

import cross_build
import pytest
from rebuilding import PYTEST, run

pytestmark = pytest.mark.emulated

CPUS = {
    "a64fx": ("sve", 512),
    "max,sve-default-vector-length=16": ("sve", 128),
    "max,sve-default-vector-length=32": ("sve", 256),
    "max,sve-default-vector-length=256": ("sve", 2048),
    "cortex-a72": ("neon", 128),
}

# qemu gives another length in silence if it dislikes an option, so the library is asked.
SCRIPT = """
import os, sys, pytest, spmm_cy
about = spmm_cy.info()
assert (about["isa"], about["vector_bits"]) == {expected}, about
os.environ["SPMM_CY_ISA"] = about["isa"]
sys.exit(pytest.main(sys.argv[1:]))
"""


@pytest.fixture(scope="module")
def runs(arm_package, tmp_path_factory, request):
    """The selected CPUs' runs, two at a time."""

    def kernel_tests(cpu, folder):
        python = cross_build.python(folder / "python", cpu, arm_package)
        arguments = [*PYTEST[2:], f"--basetemp={folder / 'tmp'}", "tests/kernels"]
        script = SCRIPT.format(expected=CPUS[cpu])
        return run(python, "-c", script, *arguments, SPMM_CY_TEST_EMULATED="1", SPMM_CY_ISA="")

    selected = [i.callspec.params["cpu"] for i in request.session.items if "runs" in i.fixturenames]
    with ThreadPoolExecutor(2) as pool:
        yield {c: pool.submit(kernel_tests, c, tmp_path_factory.mktemp("cpu")) for c in selected}


@pytest.mark.parametrize("cpu", CPUS)
def test_the_kernels(runs, cpu):
    summary = runs[cpu].result().splitlines()[-1]
    assert "passed" in summary and "skipped" not in summary
