"""x86 CPUs that the host is not, under qemu. test_clang.py has AVX-512."""

import json
import platform
import re
import sys

import pytest
from rebuilding import run

from spmm_cy.core import _core
from spmm_cy.formats.register_tiles import _register_tiles

pytestmark = [
    pytest.mark.emulated,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="runs the host's x86 build"),
]

# No guard pages here: qemu 7.2 lets AVX2's masked loads fault on lanes that are masked off.
PRODUCTS = """
import json, numpy, spmm_cy
from spmm_cy.kernels.baselines import Build
from spmm_cy.kernels.registry import PAPER_KERNELS
from spmm_cy.generators import generate
A = generate("power_law", rows=100, per_row=8, seed=0)
for n in (1, 4, 20, 130):
    X = numpy.random.default_rng(n).random((100, n), numpy.float32)
    results = [spmm_cy.spmm(A, X), spmm_cy.plan(A, n=n) @ X]
    for kernel in PAPER_KERNELS:
        results.append(numpy.full_like(X, numpy.nan))
        Build.load().bind(kernel, A, X, results[-1], 1)()
    assert numpy.allclose(results, A @ X, atol=1e-4)
print(json.dumps(spmm_cy.info()["isas"]))
"""


def on_cpu(need, cpu, source, isa="", check=True):
    command = (need("qemu-x86_64"), "-cpu", cpu, sys.executable, "-c", source)
    # Left to itself, NumPy's OpenBLAS picks instructions that qemu's older CPUs lack.
    printed = run(*command, check=check, SPMM_CY_ISA=isa, OPENBLAS_CORETYPE="Nehalem")
    return [line for line in printed.splitlines() if "qemu-x86_64: warning" not in line][-1]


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


def test_streaming_stores_keep_the_order_of_their_addresses():
    bursts = [
        [
            (base, int(offset or "0", 16))
            for offset, base in re.findall(r"movnt\w+ %\w+,(-?\w*)(\(.*\))", block)
        ]
        for block in re.split(r"\sj\w+ ", run("objdump", "-d", _core.__file__))
    ]
    assert max(map(len, bursts)) == 36  # nine vectors of AVX-512, in quarters
    for burst in bursts:
        for base in dict(burst):
            offsets = [offset for register, offset in burst if register == base]
            assert offsets == sorted(offsets)


def test_a_register_tile_loads_each_vector_of_x_once():
    """A compiler may fold the load into the FMA of each row, which undoes the format."""
    blocks = re.split(r"\sj\w+ ", run("objdump", "-d", _register_tiles.__file__))
    assert max(block.count("vfmadd") for block in blocks) >= 24  # the widest tile is among them
    for block in blocks:
        loads = re.findall(r"vfmadd\w+p[sd] +(-?\w*\(%r(?!sp|bp|ip)\w+\)),%[yz]mm", block)
        assert len(loads) == len(set(loads)), block
