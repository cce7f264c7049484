"""A plan sorts rows that are shuffled, and nothing shows it but the time and `explain`."""

import pickle

import numpy as np
import pytest
from scipy import sparse

import spmm_cy
from spmm_cy.analysis.reordering import by_middle_column, is_shuffled
from spmm_cy.generators import generate

WIDTH = 64


def shuffled(A):
    return A[np.random.default_rng(0).permutation(A.shape[0])]


@pytest.fixture(scope="module")
def A():
    """With empty rows at both ends, and one too long for a thread."""
    band = shuffled(generate("banded", rows=60_000, per_row=12, seed=0, half_width=30))
    empty, full = sparse.csr_array((3, 60_000)), sparse.csr_array(np.full((1, 60_000), 0.01))
    return sparse.csr_array(sparse.vstack([empty, band, full, empty]), dtype=np.float32)


def test_only_shuffled_rows_are_sorted():
    band, anywhere = (generate(g, rows=50_000, per_row=8, seed=0) for g in ("banded", "uniform"))
    selection = shuffled(sparse.csr_array(sparse.identity(50_000)))
    for B in (band, anywhere, selection, sparse.csr_array((5000, 5000))):
        assert not is_shuffled(B.indptr, B.indices)

    mixed = shuffled(generate("banded", rows=200_000, per_row=4, seed=0, half_width=9))
    assert is_shuffled(mixed.indptr, mixed.indices)
    order = by_middle_column(mixed.indptr, mixed.indices)
    assert np.array_equal(np.sort(order), np.arange(200_000))
    assert np.abs(mixed.indices[mixed.indptr[order]] - np.arange(200_000)).max() < 50


@pytest.mark.parametrize("first_width", [1, WIDTH])
def test_a_sorted_plan_does_all_that_a_plan_does(A, first_width):
    X = np.random.default_rng(1).uniform(-1, 1, (A.shape[1], WIDTH)).astype(np.float32)
    P, expected = spmm_cy.plan(A, first_width), A @ X
    assert P.nbytes < 2 * (A.data.nbytes + A.indices.nbytes + A.indptr.nbytes)
    assert "format: reordered CSR" in P.explain(WIDTH)

    Y = P.matmul(X, threads=1)
    np.testing.assert_allclose(Y, expected, atol=1e-3)
    assert np.array_equal(P.matmul(X, threads=3), Y)
    assert np.array_equal(pickle.loads(pickle.dumps(P)) @ X, Y)

    B = A.copy()
    B.data = np.random.default_rng(2).uniform(-1, 1, A.nnz).astype(np.float32)
    P.update_values(B.data)
    for operand in (X, X[:, 0], X[:, :9]):
        np.testing.assert_allclose(P @ operand, B @ operand, atol=1e-2)
    np.testing.assert_allclose(P.T @ Y, B.T @ Y, atol=1e-2)
