"""`reduce`, `sddmm` and complex products, through the public functions."""

import pickle
import runpy
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from kernel_operands import dense, matrix, ragged
from scipy import sparse

import spmm_cy
from spmm_cy.generators import generate

REDUCTIONS = ["mean", "max", "min"]
LONG_ROWS = [2, 20_000, 0, 1, 17_000, *[1] * 300]


def reduced(A, X, reduce):
    rows = np.split((A.data * X[A.indices].T).T, A.indptr[1:-1])
    return np.array([getattr(t, reduce)(0) if len(t) else np.zeros(X.shape[1:]) for t in rows])


def products(A):
    return spmm_cy.plan(A).matmul, lambda X, **options: spmm_cy.spmm(A, X, **options)


def waves(shape, dtype):
    return (np.exp(1j * np.arange(np.prod(shape))) * 0.7).reshape(shape).astype(dtype)


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("A", [ragged("f4"), matrix(LONG_ROWS, 40, "f4")], ids=["ragged", "long"])
def test_a_reduction_of_any_x(A, reduce):
    X = dense(A.shape[1], 150, np.float32)
    for product in products(A):
        for x in (X[:, 0], X[:, :20], X[:, ::2], np.asfortranarray(X), X.astype(np.float64)):
            np.testing.assert_allclose(product(x, reduce=reduce), reduced(A, x, reduce), atol=1e-6)
        for half in (np.float16, ml_dtypes.bfloat16):
            expected = reduced(A, X.astype(half).astype(np.float32), reduce)
            np.testing.assert_allclose(product(X.astype(half), reduce=reduce), expected, atol=1e-6)
        stack, expected = product([X, -X], reduce=reduce), reduced(A, -X, reduce)
        np.testing.assert_allclose(stack[1], expected, atol=1e-6)
        out = np.ones_like(expected, np.float32)
        product(-X, out=out, alpha=-2.0, beta=3.0, reduce=reduce)
        np.testing.assert_allclose(out, 3 - 2 * expected, atol=1e-5)


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_a_reduction_of_other_formats_and_of_a_transpose(reduce):
    A = generate("power_law", rows=3000, per_row=12, seed=0)
    X, small = dense(3000, 8, np.float32), spmm_cy.plan(A, max_bytes=10 * A.nnz)
    results = [spmm_cy.spmm(B, X, reduce=reduce) for B in (A.T, A.T.tocoo(), A.T.tolil())]
    results += [P.T.matmul(X, reduce=reduce) for P in (spmm_cy.plan(A), small)]
    np.testing.assert_allclose(results, [reduced(A.T.tocsr(), X, reduce)] * 5, atol=1e-5)


def test_a_plan_keeps_its_reductions_apart():
    A = generate("uniform", rows=3000, per_row=6, seed=0)
    X, P = dense(3000, 4, np.float32), spmm_cy.plan(A, 4, tune=True)
    for _ in range(2):
        for reduce in ("sum", "max", "sum", "mean"):
            np.testing.assert_allclose(P.matmul(X, reduce=reduce), reduced(A, X, reduce), atol=1e-5)
        assert P.explain().count("n = 4,") == 2 and P.explain().count("not a sum") == 1
        P = pickle.loads(pickle.dumps(P))
    assert np.array_equal(*(P.matmul(X, reduce="min", threads=threads) for threads in (1, 3)))


def test_the_mean_of_ones_is_one():
    A = sparse.csr_array(np.tri(100, dtype=np.float32))
    assert (spmm_cy.spmm(A, np.ones((100, 80), np.float32), reduce="mean") == 1).all()


def test_the_types_of_a_reduction():
    A, X = sparse.csr_array([[1, 2], [0, 0]]), np.array([1, 2])
    for product in products(A):
        assert product(X, reduce="mean").tolist() == [2.5, 0]
        assert product(1j * X, reduce="mean").tolist() == [2.5j, 0]
        with pytest.raises(TypeError, match="does not take products of complex128"):
            product(1j * X, reduce="max")
        for wrong in ("prod", None, np.max):
            with pytest.raises(ValueError, match="reduce must be one of 'sum', 'mean'"):
                product(X, reduce=wrong)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
@pytest.mark.parametrize("real", ["A", "X", None])
@pytest.mark.parametrize("lengths", [LONG_ROWS, range(30)], ids=["long", "short"])
def test_a_complex_product_runs_on_the_kernels(monkeypatch, dtype, format, real, lengths):
    A = matrix(lengths, 40, dtype)
    A.data = waves(A.nnz, dtype)
    A, X = A.asformat(format), waves((40, 12), dtype)
    A, X = A.real if real == "A" else A, X.real if real == "X" else X
    cases = [(x, A @ x) for x in (X, X[:, 0], X[:, :1], X[:, ::3], np.asfortranarray(X))]
    for kind in (sparse.csr_array, sparse.csc_array, sparse.coo_array):
        monkeypatch.setattr(kind, "__matmul__", None)
    for product in products(A):
        for x, expected in cases:
            Y, out = product(x), np.ones_like(expected, order="F")
            assert (Y.dtype, Y.shape) == (dtype, expected.shape)
            assert np.array_equal(product(x), Y)  # a plan now takes its fast path
            product(x, out=out, alpha=2.0, beta=1.0)
            np.testing.assert_allclose(
                [Y, (out - 1) / 2], [expected] * 2, atol=1e4 * np.finfo(dtype).eps
            )


def test_a_complex_plan_does_not_take_a_real_x_for_pairs():
    A = generate("uniform", rows=500, per_row=6, seed=0) * np.complex64(1j)
    P, X = spmm_cy.plan(A, 2, tune=True), waves((500, 2), np.complex64)
    for x in (X, X.view(np.float32), X, X.view(np.float32)):
        np.testing.assert_allclose([P @ x, P.T @ x], [A @ x, A.T @ x], atol=1e-5)
    with pytest.raises(ValueError, match="out holds float32"):
        P.matmul(x, out=np.empty_like(x))
    P.update_values(2 * A.data)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(P)) @ X, 2 * A @ X, atol=1e-5)
    assert "format: CSR" in P.explain(2) and P.team(2) >= 1


@pytest.mark.parametrize("dtype", [bool, np.int16, np.float16, "f4", "f8", "c8", "c16"])
def test_sddmm_in_each_type(dtype):
    A = ragged(np.float32)
    rows, is_complex = A.tocoo().row, np.dtype(dtype).kind == "c"
    for k in (0, 1, 21):
        U, V = (5 * waves((size, k), complex) for size in A.shape)
        U, V = ((M if is_complex else M.real.round()).astype(dtype, order="F") for M in (U, V))
        for pattern in (A, spmm_cy.plan(A)):
            S = spmm_cy.sddmm(pattern, U, V)
            assert type(S) is sparse.csr_array and S.dtype == (
                "f4" if dtype is np.float16 else dtype
            )
            assert np.array_equal(S.indices, A.indices) and np.array_equal(S.indptr, A.indptr)
            np.testing.assert_allclose(S.data, (U @ V.T)[rows, A.indices], atol=1e-3)


def test_sddmm_gives_a_matrix_of_its_own_on_any_threads():
    A = generate("power_law", rows=5000, per_row=20, seed=0)
    U = dense(5000, 33, np.float32)
    S, T = (spmm_cy.sddmm(A, U, U, threads=threads) for threads in (1, 3))
    assert np.array_equal(S.data, T.data)
    assert not any(np.shares_memory(getattr(S, k), getattr(A, k)) for k in ("indptr", "indices"))
    twice = sparse.coo_array(([1, 1], ([0, 0], [1, 1])), shape=(1, 2))
    assert spmm_cy.sddmm(twice, [[2.0]], [[0.0], [3.0]]).toarray().tolist() == [[0, 6]]


def test_sddmm_refuses_bad_operands():
    A, U = sparse.csr_array(np.eye(3, 2)), np.ones((3, 4))
    for V in (U, np.ones((2, 5)), np.ones(2)):
        with pytest.raises(ValueError, match=r"U must be \(3, k\) and V \(2, k\)"):
            spmm_cy.sddmm(A, U, V)
    with pytest.raises(TypeError, match="must be dense"):
        spmm_cy.sddmm(A, A, U[:2, :2])
    A.indices[0] = 2
    with pytest.raises(ValueError, match="A is broken"):
        spmm_cy.sddmm(A, U, U[:2])


def test_the_example():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/kernels.py"))
    np.testing.assert_allclose(example["cosines"].data, np.cos(np.pi / 500))
    np.testing.assert_allclose(example["energies"], 2 * np.cos(0.3 + np.arange(4) * np.pi / 10))
