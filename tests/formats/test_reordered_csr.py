"""A plan sorts rows that are shuffled, and nothing shows it but the time and `explain`."""

import pickle

import numpy as np
import pytest
from machines import DESKTOP
from scipy import sparse

import spmm_cy
from spmm_cy.analysis.reordering import by_middle_column, by_shared_columns, is_shuffled
from spmm_cy.analysis.reuse import Locality
from spmm_cy.core._core import CsrStorage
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


def clustered_order(A):
    return by_shared_columns(CsrStorage(A.indptr, A.indices, A.data, A.shape[1]))


def test_growing_clusters_restores_the_locality_of_a_mesh():
    A = generate("mesh", rows=64_000, per_row=19, seed=0, numbering="random")
    before, after = (Locality.of(B.indices, 64_000).rows for B in (A, A[clustered_order(A)]))
    assert before.misses(2048) > 0.85 and after.misses(2048) < 0.2


@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (50, 1), (3, 40_000), (30_000, 20)])
@pytest.mark.parametrize("density", [0, 0.3, 1])
def test_any_matrix_gets_a_permutation(shape, density):
    A = sparse.csr_array(np.random.default_rng(0).random(shape) < density, dtype=np.float32)
    assert np.array_equal(np.sort(clustered_order(A)), np.arange(shape[0]))


def test_only_a_wide_product_pays_for_clusters_whatever_came_before():
    A = generate("mesh", rows=125_000, per_row=19, seed=0, numbering="random")
    X = np.random.default_rng(1).uniform(-1, 1, (125_000, 256)).astype(np.float32)
    P = spmm_cy.plan(A, 256, machine=DESKTOP)
    assert "format: reordered CSR" in P.explain(256)
    np.testing.assert_allclose(P @ X, A @ X, atol=1e-4)
    assert np.array_equal(P.tocsr().indices, A.indices)
    assert "reordered" not in P.explain(16)
    assert P.explain(16) == spmm_cy.plan(A, machine=DESKTOP).explain(16)

    random = generate("uniform", rows=125_000, per_row=19, seed=0)
    assert "reordered" not in spmm_cy.plan(random, machine=DESKTOP).explain(256)
