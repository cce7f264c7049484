"""A plan in row-band COO does all that any plan does."""

import pickle

import numpy as np
import pytest
from scipy import sparse

import spmm_cy
from spmm_cy.formats.row_band_coo import RowBandCoo

ROWS, COLS = 20_000, 140_000


@pytest.fixture(autouse=True)
def row_bands_on_any_machine(monkeypatch):
    monkeypatch.setattr(RowBandCoo, "applies", lambda self, problem, *_: problem.n <= 2)
    monkeypatch.setattr(RowBandCoo, "cost", lambda *_: 0)


@pytest.fixture(params=[np.float32, np.float64])
def A(request):
    """Unsorted, with repeats, whole bands of empty rows, and a row too long for a thread."""
    rng = np.random.default_rng(0)
    lengths = rng.integers(30, size=ROWS)
    lengths[:9000], lengths[12_000] = 0, 30_000
    indptr = np.r_[0, np.cumsum(lengths)].astype(np.int32)
    indices = rng.integers(COLS, size=indptr[-1], dtype=np.int32)
    values = rng.uniform(-1, 1, indptr[-1]).astype(request.param)
    return sparse.csr_array((values, indices, indptr), shape=(ROWS, COLS))


def dense(A, n):
    return np.random.default_rng(1).uniform(-1, 1, (COLS, n)).astype(A.dtype)


@pytest.mark.parametrize(("first_width", "sort"), [(1, False), (2, True), (64, False)])
def test_it_does_all_that_a_plan_does(A, first_width, sort):
    A = A.sorted_indices() if sort else A
    X, mine = dense(A, 2), A.copy()
    P = spmm_cy.plan(mine, first_width)
    mine.indices[:], mine.data[:] = 0, np.nan
    assert P.nbytes < (1.2 if sort else 2) * (A.data.nbytes + A.indices.nbytes + A.indptr.nbytes)
    assert "format: row-band COO" in P.explain(2)

    Y = P.matmul(X, threads=1)
    np.testing.assert_allclose(Y, A @ X, atol=1e-3)
    assert np.array_equal(P.matmul(X, threads=3), Y)
    assert np.array_equal(pickle.loads(pickle.dumps(P)) @ X, Y)

    A.data = np.random.default_rng(2).uniform(-1, 1, A.nnz).astype(A.dtype)
    P.update_values(A.data)
    back = P.tocsr()
    assert np.array_equal(back.indices, A.indices) and np.array_equal(back.data, A.data)
    for operand in (X, X[:, 0], np.asfortranarray(X), X[::-1], dense(A, 9)):
        np.testing.assert_allclose(P @ operand, A @ operand, atol=1e-3)
    np.testing.assert_allclose(P.T @ Y, A.T @ Y, atol=1e-2)


@pytest.mark.parametrize("n", [1, 2])
def test_it_writes_only_its_own_columns_of_a_wider_array(A, n):
    X, wide = dense(A, n), np.full((ROWS, 5), 7, A.dtype)
    spmm_cy.plan(A, n).matmul(X, out=wide[:, 1 : 1 + n], alpha=2.0, beta=-1.0)
    np.testing.assert_allclose(wide[:, 1 : 1 + n], 2 * (A @ X) - 7, atol=1e-2)
    assert (np.delete(wide, range(1, 1 + n), axis=1) == 7).all()


def test_tuning_may_try_it(A):
    X = dense(A, 1)
    np.testing.assert_allclose(spmm_cy.plan(A, 1, tune=True) @ X, A @ X, atol=1e-3)
