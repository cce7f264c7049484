"""Plans in the formats that load a row of X once for several entries."""

import pickle

import numpy as np
import pytest
from machines import DESKTOP
from scipy import sparse

import spmm_cy
from spmm_cy.analysis.reuse import Locality
from spmm_cy.generators import generate
from spmm_cy.planner.choice import candidates
from spmm_cy.prediction.predict import analyser

WIDTH = 64
MATRICES = {
    "register tiles": lambda: generate("mesh", rows=3000, per_row=81, seed=0, unknowns=3),
    "blocked SELL": lambda: generate("wide", rows=512, per_row=1000, seed=0, cols=4096),
}


def with_long_row(A):
    """Its duplicates make it too long for one thread."""
    columns = np.arange(20_000, dtype=np.int32) * A.shape[1] // 20_000
    arrays = np.r_[A.data, np.full(20_000, 0.01, np.float32)], np.r_[A.indices, columns]
    indptr = np.append(A.indptr, np.int32(A.nnz + 20_000))
    return sparse.csr_array((*arrays, indptr), shape=(A.shape[0] + 1, A.shape[1]))


def reversed_rows(A):
    return sparse.csr_array((A.data[::-1], A.indices[::-1], A.nnz - A.indptr[::-1]), shape=A.shape)


@pytest.mark.parametrize("change", [sparse.csr_array, with_long_row, reversed_rows])
@pytest.mark.parametrize("name", MATRICES)
def test_a_plan_chooses_it_and_does_all_that_a_plan_does(name, change):
    A = change(MATRICES[name]())
    X = np.random.default_rng(1).uniform(-1, 1, (A.shape[1], WIDTH)).astype(np.float32)
    P = spmm_cy.plan(A, WIDTH, machine=DESKTOP)
    assert f"format: {name}" in P.explain()
    assert P.nbytes < 1.4 * (A.data.nbytes + A.indices.nbytes)

    Y = P.matmul(X, threads=1)
    np.testing.assert_allclose(Y, A @ X, atol=1e-3)
    assert np.array_equal(P.matmul(X, threads=3), Y)
    assert np.array_equal(pickle.loads(pickle.dumps(P)) @ X, Y)
    assert np.array_equal(P.tocsr().indices, A.indices) and np.array_equal(P.tocsr().data, A.data)

    A.data = np.random.default_rng(2).uniform(-1, 1, A.nnz).astype(np.float32)
    P.update_values(A.data)
    for operand in (X, np.asfortranarray(X), X[:, 0], X[:, :9], X):
        np.testing.assert_allclose(P @ operand, A @ operand, atol=1e-2)
    np.testing.assert_allclose(P.T @ Y, A.T @ Y, atol=1e-1)


def test_neither_is_a_candidate_where_nothing_is_shared():
    problem = analyser(generate("uniform", rows=100_000, per_row=8, seed=0), DESKTOP)(32, "float32")
    assert not {schedule.format.name for schedule in candidates(problem, DESKTOP)} & MATRICES.keys()


@pytest.mark.parametrize("family", ["uniform", "banded", "mesh"])
def test_the_footprint_of_a_band_is_estimated_from_reuse_distances(family):
    A = generate(family, rows=60_000, per_row=20, seed=0)
    reuse = Locality.of(A.indices, A.shape[1]).rows
    for entries in (5000, 80_000):
        used = len(np.unique(A.indices[400_000:][:entries]))
        assert reuse.footprint(entries) == pytest.approx(used, rel=0.25)


def test_a_graph_without_weights_holds_few_values_and_takes_any():
    A = generate("uniform", rows=5000, per_row=30, seed=0)
    ones, x = sparse.csr_array(A != 0, dtype=np.float32), np.linspace(0, 1, 5000, dtype=np.float32)
    P, weighted = spmm_cy.plan(ones, 1), spmm_cy.plan(A, 1)
    assert P.nbytes < 0.6 * weighted.nbytes
    np.testing.assert_allclose(P @ x, ones @ x, rtol=1e-5)
    P.update_values(A.data)
    assert np.array_equal(P @ x, weighted @ x)


def test_new_values_that_cannot_be_shared_stay_within_max_bytes():
    A = generate("uniform", rows=5000, per_row=30, seed=0)
    ones, x = sparse.csr_array(A != 0, dtype=np.float32), np.linspace(0, 1, 5000, dtype=np.float32)
    limit = spmm_cy.plan(A).nbytes + 4 * A.nnz
    P = spmm_cy.plan(ones, 1, max_bytes=limit)
    assert "format: SELL with gathers" in P.explain()
    P.update_values(A.data)
    np.testing.assert_allclose(P @ x, A @ x, atol=1e-4)
    assert P.nbytes <= limit
