"""x86 CPUs that the host is not: older ones under qemu, and AVX-512 through SIMDe."""

import json
import platform
import sys
from pathlib import Path

import pytest
from rebuilding import PYTEST, QUICKLY, install, python_with, run, script

pytestmark = [
    pytest.mark.emulated,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="runs the host's x86 build"),
]

PRODUCTS = """
import json, numpy, spmm_cy
from paper_checks import check, ragged
from spmm_cy.kernels.baselines import Build
from spmm_cy.kernels.registry import PAPER_KERNELS
A = ragged()
for n in (1, 4, 20, 130):
    X = numpy.ones((23, n), numpy.float32)
    for Y in (spmm_cy.spmm(A, X), spmm_cy.plan(A, n=n) @ X):
        assert numpy.allclose(Y, A @ X, atol=1e-5)
    for kernel in PAPER_KERNELS:
        check(Build.load(), kernel, A, n)
print(json.dumps(spmm_cy.info()["isas"]))
"""


def on_cpu(need, cpu, source, isa="", check=True):
    command = (need("qemu-x86_64"), "-cpu", cpu, sys.executable, "-c", source)
    tests = str(Path(__file__).parents[1])
    return run(*command, check=check, PYTHONPATH=tests, SPMM_CY_ISA=isa).splitlines()[-1]


@pytest.mark.parametrize(
    ("cpu", "isas"),
    [
        ("Nehalem", ["scalar"]),  # the oldest that NumPy's wheels run on
        ("Haswell", ["scalar", "avx2"]),
        ("Haswell,-xsave", ["scalar"]),  # has AVX2, but the system does not save its registers
    ],
)
def test_the_installed_package_on_an_older_cpu(need, cpu, isas):
    assert json.loads(on_cpu(need, cpu, PRODUCTS)) == isas


def test_forcing_what_the_cpu_lacks_is_an_error(need):
    last_line = on_cpu(need, "Nehalem", PRODUCTS, isa="avx2", check=False)
    assert "SPMM_CY_ISA is 'avx2'" in last_line


# The real build, but AVX-512's flags are swapped for SIMDe's plain C, and every CPU "has" it.
SIMDE_COMPILER = """
case "$*" in *-mavx512f*) set -- "$@" -mno-avx512f -mavx2 -Wno-psabi -I{headers} ;; esac
exec cc '-D__builtin_cpu_supports(feature)=1' "$@"
"""


def test_the_avx512_kernels_through_simde(tmp_path):
    """This tests the 16-lane code. tests/kernels runs the instructions, where the host has them."""
    headers = Path(__file__).parent / "simde"
    compiler = script(tmp_path / "simde-cc", SIMDE_COMPILER.format(headers=headers))
    package, _ = install(tmp_path, *QUICKLY, CC=str(compiler))
    for module in package.glob("spmm_cy/kernels/*.so"):
        assert "zmm" not in run("objdump", "-d", module)

    python, environment = python_with(package)
    environment |= {"SPMM_CY_ISA": "avx512", "SPMM_CY_TEST_EMULATED": "1"}
    ask = "import spmm_cy; print(spmm_cy.__file__, spmm_cy.info()['vector_bits'])"
    assert run(*python, "-c", ask, **environment) == f"{package}/spmm_cy/__init__.py 512\n"
    run(*python, *PYTEST, "tests/kernels", **environment)
