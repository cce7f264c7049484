"""The kernel tests on Arm: the A64FX, the shortest and longest SVE, and NEON."""

from concurrent.futures import ThreadPoolExecutor

import cross_build
import pytest
from rebuilding import PYTEST, run

pytestmark = pytest.mark.emulated

# The A64FX gets the compiler that its nodes have. GCC's code is the same at every length.
CPUS = {
    "a64fx": ("sve", 512, "Clang"),
    "max,pauth=off,sve-default-vector-length=16": ("sve", 128, "GCC"),
    "max,pauth=off,sve-default-vector-length=256": ("sve", 2048, "GCC"),
    "cortex-a72": ("neon", 128, "GCC"),
}
# Of the tests that depend on the length, these have the fewest lanes and the most: 2 and 64.
EXTREMES = {128: "sve and (16_bit or not float32)", 2048: "sve and not float64"}

# qemu gives another length in silence if it dislikes an option, so the library is asked.
SCRIPT = """
import os, sys, pytest, spmm_cy
about = spmm_cy.info()
isa, bits, compiler = {expected}
assert (about["isa"], about["vector_bits"]) == (isa, bits) and compiler in about["compiler"], about
os.environ["SPMM_CY_ISA"] = about["isa"]
sys.exit(pytest.main(sys.argv[1:]))
"""


@pytest.fixture(scope="module")
def runs(arm_package, clang_arm_package, tmp_path_factory, request):
    """The selected CPUs' runs, two at a time."""

    def kernel_tests(cpu, folder):
        package = clang_arm_package if "Clang" in CPUS[cpu] else arm_package
        python = cross_build.python(folder / "python", cpu, package)
        arguments = [*PYTEST[2:], f"--basetemp={folder / 'tmp'}", "tests/kernels"]
        if cpu.startswith("max"):
            arguments += ["-k", EXTREMES[CPUS[cpu][1]]]
        script = SCRIPT.format(expected=CPUS[cpu])
        return run(python, "-c", script, *arguments, SPMM_CY_TEST_EMULATED="1", SPMM_CY_ISA="")

    selected = [i.callspec.params["cpu"] for i in request.session.items if i.path == request.path]
    with ThreadPoolExecutor(2) as pool:
        yield {c: pool.submit(kernel_tests, c, tmp_path_factory.mktemp("cpu")) for c in selected}


@pytest.mark.parametrize("cpu", CPUS)
def test_the_kernels(runs, cpu):
    summary = runs[cpu].result().splitlines()[-1]
    assert "passed" in summary and "skipped" not in summary
