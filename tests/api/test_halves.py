"""float16 and bfloat16 operands, through `spmm` and plans."""

import pickle
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from scipy import sparse

import spmm_cy
from spmm_cy.generators import generate
from spmm_cy.planner import autotuning

A = generate("power_law", rows=600, per_row=12, seed=0)


@pytest.fixture(params=[np.float16, ml_dtypes.bfloat16])
def half(request):
    return request.param


def operand(shape, half, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(half)


def wide_indices(A):
    B = A.copy()
    B.indices, B.indptr = B.indices.astype(np.int64), B.indptr.astype(np.int64)
    return B


def limited(A):
    return spmm_cy.plan(A.T.tocsr(), max_bytes=spmm_cy.plan(A).nbytes + 100).T


WAYS = {
    "plan": lambda A: spmm_cy.plan(A).matmul,
    "tuned plan": lambda A: spmm_cy.plan(A, tune=True).matmul,
    "transpose with no room": lambda A: limited(A).matmul,
    "CSR": lambda A: lambda X, **options: spmm_cy.spmm(A, X, **options),
    "64-bit CSR": lambda A: WAYS["CSR"](wide_indices(A)),
    "CSC": lambda A: WAYS["CSR"](A.tocsc()),
    "COO": lambda A: WAYS["CSR"](A.tocoo()),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("shape", [(600,), (600, 3), (600, 5), (600, 70), (2, 600, 9), (600, 0)])
def test_the_result_is_float32_unless_out_asks_for_less(way, shape, half):
    product, X = WAYS[way](A), operand(shape, half)
    exact = A.toarray().astype(np.float64) @ X.astype(np.float64)
    for x in (X, X, np.asfortranarray(X)):  # the second takes the fast path
        Y = product(x)
        assert Y.dtype == np.float32
        np.testing.assert_allclose(Y, exact, atol=1e-4)
        for dtype in (np.float16, ml_dtypes.bfloat16):
            out = np.full(Y.shape, np.nan, dtype)
            assert product(x, out=out) is out
            assert np.array_equal(out, Y.astype(dtype))


@pytest.mark.parametrize("way", WAYS)
def test_alpha_and_beta_round_once(way, half):
    product, old = WAYS[way](A), operand((600, 40), half, seed=1)
    for X in (operand((600, 40), half), operand((600, 40), np.float32)):
        expected = product(X, out=old.astype(np.float32), alpha=0.5, beta=-2.0)
        for out in (old.copy(), np.asfortranarray(old)):
            Y = product(X, out=out, alpha=0.5, beta=-2.0).astype(np.float32)
            rounding = float(ml_dtypes.finfo(half).eps) / 2
            np.testing.assert_allclose(Y, expected, rtol=rounding, atol=1e-5)


def test_a_plan_reads_x_in_place(half):
    P, X = spmm_cy.plan(A), operand((600, 64), half)
    P @ X
    assert "n = 64, X in 16 bits" in P.explain()
    np.testing.assert_allclose(X.T @ P, X.T.astype(np.float32) @ A, atol=1e-4)


@pytest.mark.parametrize(
    ("a", "result"),
    [(bool, "float32"), ("int8", "float32"), ("int64", "float64"), ("float64",) * 2, ("F", "F")],
)
def test_promotion_is_that_of_float16(a, result, half):
    B, X = (10 * A).astype(a), operand((600, 8), half)
    for Y in (spmm_cy.spmm(B, X), spmm_cy.plan(B) @ X):
        assert Y.dtype == result
        np.testing.assert_allclose(Y, B @ X.astype(np.float32), atol=1e-3)


def test_float64_is_never_written_to_16_bits(half):
    X, out = operand((600, 8), half), np.zeros((600, 8), half)
    with pytest.raises(ValueError, match="out holds"):
        spmm_cy.spmm(A.astype(np.float64), X, out=out)
    assert not out.any()


def test_a_row_that_is_split_is_summed_in_float32(half):
    B = sparse.csr_array(np.ones((1, 40_000), np.float32))
    X, out = np.ones((40_000, 8), half), np.zeros((1, 8), half)
    for product in (WAYS["plan"](B), WAYS["CSR"](B)):
        assert (product(X) == 40_000).all()
        assert (product(X, out=out) == half(40_000)).all()
        out.fill(2**15)  # twice that is beyond float16
        assert (product(X, out=out, alpha=-1.0, beta=2.0) == half(2**16 - 40_000)).all()


def test_tuning_times_the_16_bit_kernels(monkeypatch):
    timed = set()
    monkeypatch.setattr(autotuning, "warm_seconds", lambda f, _: timed.add(f.args[0].itemsize) or 1)
    spmm_cy.plan(A, tune=True) @ operand((600, 64), np.float16)
    assert timed == {2}


def test_another_byte_order():
    X = operand((600, 8), np.float16)
    assert np.array_equal(spmm_cy.plan(A) @ X.astype(">f2"), spmm_cy.plan(A) @ X)


def test_a_tuned_plan_keeps_its_choice_for_16_bits(half):
    P, X = spmm_cy.plan(A, 64, tune=True), operand((600, 64), half)
    Y, copy = P @ X, pickle.loads(pickle.dumps(P))
    assert np.array_equal(copy @ X, Y) and copy.explain() == P.explain()


def test_the_library_does_not_import_ml_dtypes():
    code = "import sys, numpy, scipy.sparse as s, spmm_cy\n"
    code += "spmm_cy.plan(s.eye(9, dtype='f').tocsr()) @ numpy.ones((9, 9), 'float16')\n"
    code += "assert 'ml_dtypes' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
