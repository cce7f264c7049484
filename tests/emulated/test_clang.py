"""The library as clang builds it, with libomp. Its AVX-512 is SIMDe's, so that any x86 runs it."""

import platform

import pytest
from rebuilding import PYTEST, clang_build, run

pytestmark = [
    pytest.mark.emulated,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="builds for x86"),
]


@pytest.fixture(scope="module")
def built(need):
    need("clang-19")
    return clang_build()


def test_it_is_by_clang_and_needs_no_avx512(built):
    package, python = built
    modules = list(package.rglob("*.so"))
    assert "zmm" not in run("objdump", "-d", *modules)
    libraries = run("objdump", "-p", *modules)
    assert "libomp" in libraries and "libgomp" not in libraries
    ask = "import spmm_cy as s; print(s.__file__, s.info()['vector_bits'], s.info()['compiler'])"
    where, bits, compiler = run(python, "-c", ask, SPMM_CY_ISA="").split(maxsplit=2)
    assert (where, bits) == (f"{package}/spmm_cy/__init__.py", "512") and "Clang" in compiler


def test_the_kernels_in_each_instruction_set(built):
    """This tests the 16-lane code. tests/kernels runs the instructions, where the host has them."""
    report = run(built[1], *PYTEST, "tests/kernels", SPMM_CY_ISA="", SPMM_CY_TEST_EMULATED="1")
    assert "passed" in report


def test_threads_and_forks(built):
    """Less the cases in which the OpenMP runtime plays no part."""
    tests = "tests/api/test_processes.py", "-k=not (reading or forced or importing or ctrl_c)"
    assert "passed" in run(built[1], *PYTEST, *tests, SPMM_CY_ISA="avx2")
