"""CSC and COO, which spmm multiplies as they lie."""

import tracemalloc

import kernel_operands
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import spmm_cy
from spmm_cy.api import oneshot, scatter

ORDERS = ["csc", "by rows", "by columns", "shuffled"]


def matrix(shape, nnz, order):
    """With repeats, long runs of one row or column, and empty ones. Its sums are exact."""
    rng = np.random.default_rng(0)
    row, col = ((0.9 * size * rng.random(nnz) ** 3).astype(np.int32) for size in shape)
    by = np.argsort({"by rows": row, "shuffled": rng.random(nnz)}.get(order, col), kind="stable")
    row, col, values = row[by], col[by], rng.integers(1, 4, nnz).astype(np.float32)
    if order == "csc":
        indptr = np.searchsorted(col, np.arange(shape[1] + 1)).astype(np.int32)
        return sparse.csc_array((values, row, indptr), shape=shape)
    return sparse.coo_array((values, (row, col)), shape=shape)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("n", [1, 9, 32, 200])
def test_views_of_x_and_out_and_scalars(order, n):
    A, wide = matrix((150, 400), 12_000, order), np.ones((150, n + 2), np.float32)
    X = np.random.default_rng(1).integers(4, size=(400, n + 2)).astype(np.float32)[:, 1:-1]
    spmm_cy.spmm(A, X, out=wide[:, 1:-1], alpha=2.0, beta=-3.0, threads=3)
    assert_array_equal(wide, np.pad(2 * (A @ X) - 3, [(0, 0), (1, 1)], constant_values=1))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("shape", [(300, 20_000), (40_000, 300)], ids=["chunks", "ranges"])
@pytest.mark.parametrize("n", [1, 5, 32, 200])
def test_the_bits_are_the_same_on_any_threads(order, shape, n):
    A, X = matrix(shape, 60_000, order), np.random.default_rng(1).random((shape[1], n), np.float32)
    Y = spmm_cy.spmm(A, X, threads=1)
    np.testing.assert_allclose(Y, A @ X, rtol=1e-3)
    for threads in (2, 7):
        assert np.array_equal(spmm_cy.spmm(A, X, out=np.full_like(Y, np.nan), threads=threads), Y)


@pytest.mark.parametrize("order", ORDERS)
def test_nan_reaches_the_same_entries_as_in_scipy(order):
    A, X = matrix((500, 400), 3000, order), np.ones((400, 9), np.float32)
    X[0, 8], X[200, 0], X[399] = np.nan, np.inf, np.nan
    for x in (X, X[:, 8].copy()):
        assert_array_equal(spmm_cy.spmm(A, x), A @ x)


@pytest.mark.parametrize("order", ["csc", "shuffled"])
def test_the_matrix_is_not_copied(order):
    A, x = matrix((2000, 2000), 400_000, order), np.ones(2000, np.float32)
    tracemalloc.start()
    spmm_cy.spmm(A, x, threads=2), spmm_cy.spmm(A, x, out=x.copy(), beta=1, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < A.data.nbytes / 4


@pytest.mark.parametrize(
    ("order", "name"), [("csc", "indices"), ("shuffled", "row"), ("shuffled", "col")]
)
@pytest.mark.parametrize("wrong", [-1, 900])
@pytest.mark.parametrize("n", [0, 1, 200])
def test_a_wrong_index_late_in_a_large_matrix_is_refused(order, name, wrong, n):
    A, X = matrix((900, 900), 60_000, order), np.ones((900, n), np.float32)
    getattr(A, name)[-2] = wrong
    for out in (None, X.copy(), X.copy("F")):
        with pytest.raises(ValueError, match=f"A is broken: it holds the index {wrong}"):
            spmm_cy.spmm(A, X, out=out)
        assert out is None or out.all()


@pytest.mark.parametrize("format", ["csc", "coo"])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_a_matrix_that_outweighs_x_is_not_converted(monkeypatch, format, dtype):
    A, rng = (
        kernel_operands.matrix([600] * 150, 90, dtype).T.asformat(format),
        np.random.default_rng(0),
    )
    monkeypatch.setattr(oneshot, "to_csr", None)
    monkeypatch.setattr(scatter, "SMALL_COPY", 0)
    for n in (5, 60, 64, 150):
        X, out = rng.random((n, 150)).astype(dtype).T, np.ones((90, n), dtype)
        np.testing.assert_allclose(spmm_cy.spmm(A, X.copy()), A @ X, atol=1e-3)
        spmm_cy.spmm(A, X, out=out, alpha=2.0, beta=-1.0)
        np.testing.assert_allclose(out, 2 * (A @ X) - 1, atol=1e-3)


def test_panels_leave_x_alone_until_it_is_read():
    A, X = (
        kernel_operands.matrix([100] * 150, 150, np.float32).T.tocoo(),
        np.ones((150, 151), np.float32).cumsum(axis=1),
    )
    expected = A @ X[:, :-1]
    np.testing.assert_allclose(spmm_cy.spmm(A, X[:, :-1], out=X[:, 1:]), expected, atol=0.02)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("n", [1, 8, 60])
def test_indices_that_are_validated_on_the_way(transposed, n):
    A = kernel_operands.matrix([400] * 1000, 9000, np.float32)
    A = A.T if transposed else A
    X = np.random.default_rng(0).random((A.shape[1], n), np.float32)
    out = spmm_cy.spmm(A, X, out=np.empty((A.shape[0], n), np.float32), threads=1)
    np.testing.assert_allclose(out, A @ X, atol=1e-4)
    assert all(np.array_equal(spmm_cy.spmm(A, X, threads=threads), out) for threads in (1, 2, 40))
    for at, wrong in [(0, -1), (A.nnz // 2, 2**31 - 1), (-1, 9000)]:
        B, before = A.copy(), out.copy()
        B.indices[at] = wrong
        for options in ({}, {"out": out}):
            with pytest.raises(ValueError, match=f"holds the index {wrong}"):
                spmm_cy.spmm(B, X, **options)
        assert np.array_equal(out, before)
