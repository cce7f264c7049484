"""The kernels' bodies take the stored types, the accumulator and the reduction as parameters. These
tests compile variants that the library does not build."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest
from rebuilding import NOT_OPTIMISED

import spmm_cy

HERE = Path(__file__).parent
CORE, SELL = (HERE.parents[1] / "src/spmm_cy" / folder for folder in ("core", "formats/sell"))
SOURCES = CORE / "kernels/csr.c", CORE / "kernels/pack.c", SELL / "kernel.c", SELL / "build.c"
ONLY_ADD = [CORE / "kernels/scatter.c", CORE / "kernels/spmv.c", SELL / "gather_kernel.c"]
ONLY_ADD += sorted({*SELL.parent.glob("*/kernel.c")} - {SELL / "kernel.c"})
ISA = ["-DSPMM_ISA_avx2", "-mavx2", "-mfma"] if "avx2" in spmm_cy.info()["isas"] else []
REDUCTIONS = {name: CORE / f"kernels/reductions/{name}.h" for name in ("sum", "max")}


def compile_variant(a, x, y, accumulator, reduction, *arguments):
    flags = f"-DSPMM_A={a} -DSPMM_X={x} -DSPMM_Y={y} -DSPMM_{accumulator.upper()}".split()
    flags += ["-DSPMM_VARIANT=test", f'-DSPMM_REDUCTION="{REDUCTIONS[reduction]}"', *ISA]
    command = [
        "gcc",
        *NOT_OPTIMISED.split(),
        "-fPIC",
        "-Werror",
        f"-I{CORE}",
        f"-I{SELL}",
        *flags,
        *arguments,
    ]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("a", "x", "y", "accumulator", "reduction"),
    [
        ("float32", "float32", "float32", "float64", "sum"),
        ("float64", "float32", "float64", "float32", "max"),
    ],
)
def test_csr_and_sell_in_another_variant(need, tmp_path, a, x, y, accumulator, reduction):
    need("gcc")
    sources = *SOURCES, HERE / "variant.c", "-shared", "-o", tmp_path / "variant.so"
    assert compile_variant(a, x, y, accumulator, reduction, *sources).stderr == ""
    multiply = ctypes.CDLL(tmp_path / "variant.so").multiply

    rng = np.random.default_rng(0)
    indptr = np.r_[0, np.cumsum([*range(1, 20), 200])].astype(np.int32)
    indices = rng.integers(30, size=indptr[-1], dtype=np.int32)
    # All products are negative, so padding would win a maximum. Only float64 sums them exactly.
    values = rng.integers(-4000, 0, indptr[-1]).astype(a)
    for n in (1, 3, 8, 21, 70):
        X = rng.integers(1, 4000, (30, n)).astype(x)
        terms = values[:, None].astype(np.float64) * X[indices]
        reduced = {"sum": np.add, "max": np.maximum}[reduction].reduceat(terms, indptr[:-1])
        for as_sell in (0, 1):
            Y = np.full((20, n), 2, y)
            multiply(as_sell, *(v.ctypes for v in (indptr, indices, values, X, Y)), 20, 30, n)
            np.testing.assert_array_equal(Y, (2 * reduced + 2).astype(y))


@pytest.mark.parametrize("kernel", ONLY_ADD, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_kernel_that_only_adds_is_left_out_of_another_reduction(need, tmp_path, kernel):
    need("gcc")
    symbols = {}
    for reduction in REDUCTIONS:
        compiled = tmp_path / f"{reduction}.o"
        assert not compile_variant(*["float32"] * 4, reduction, "-c", kernel, "-o", compiled).stderr
        symbols[reduction] = subprocess.check_output(["nm", "-g", "--quiet", compiled], text=True)
    assert "_test_" in symbols["sum"] and "_test_" not in symbols["max"]
