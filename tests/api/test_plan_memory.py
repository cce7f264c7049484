"""How many copies of A a plan holds: by default, and under `max_bytes`."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse import linalg

import spmm_cy
from spmm_cy.api.packed_matrix import ROUND_TRIP
from spmm_cy.generators import generate

ROWS = 3000


@pytest.fixture(params=["short rows", "a long row"])
def A(request):
    A = abs(generate("uniform", rows=ROWS, per_row=60, seed=0))
    if request.param == "a long row":
        row = sparse.csr_array((np.ones(20_000, "f"), np.arange(20_000) % ROWS, [0, 20_000]))
        A = sparse.csr_array(sparse.vstack([row, A[1:]]))
    A.indices, A.indptr = A.indices.astype(np.int32), A.indptr.astype(np.int32)
    return A


def size(A):
    return A.data.nbytes + A.indices.nbytes + A.indptr.nbytes


def dense(n, dtype=np.float32):
    return np.random.default_rng(n).random((ROWS, n)).astype(dtype)


def test_one_copy_in_each_direction_after_svds(A):
    tracemalloc.start()
    P = spmm_cy.plan(A)
    linalg.svds(P, 6, tol=0.1, v0=np.ones(ROWS, np.float32))
    P.T @ dense(64), P @ dense(64)
    held = tracemalloc.get_traced_memory()[0]
    del P
    freed = held - tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert size(A) < freed <= 2.2 * size(A)


def test_a_second_format_stays_only_where_widths_alternate(A):
    P, narrow, wide = spmm_cy.plan(A), dense(1), dense(64)
    first = P @ narrow
    for _ in range(ROUND_TRIP):
        P @ narrow
    P @ wide
    one = P.nbytes
    assert_array_equal(P @ narrow, first)
    assert P.nbytes <= one < 1.2 * size(A)
    assert_allclose(P @ wide, A @ wide, rtol=1e-4)
    both = P.nbytes
    P.update_values(A.data)
    P @ narrow, P @ wide
    assert 1.2 * size(A) < P.nbytes <= both


def test_new_values_keep_the_transpose_and_the_other_precision(A):
    P, operands = spmm_cy.plan(A), [dense(1), dense(3, np.float64)]
    for X in operands:
        P @ X, P.T @ X
    before = P.nbytes
    A.data = np.arange(A.nnz, dtype=np.float32)
    P.update_values(A.data)
    assert P.nbytes == before
    for X in operands:
        assert_allclose(P.T @ X, A.T @ X, rtol=1e-4)
        assert_allclose(P @ X, A @ X, rtol=1e-4)


@pytest.mark.parametrize(
    ("copies", "hint", "tune"),
    [(1.01, 1, False), (1.9, 4, True), (2.1, None, False), (4, 1, False)],
)
@pytest.mark.filterwarnings("ignore:A was planned with unsorted rows")
def test_max_bytes_is_never_exceeded(A, copies, hint, tune):
    limit = int(copies * size(A))
    P = spmm_cy.plan(A, hint, tune=tune, max_bytes=limit)
    operands = [dense(1), np.asfortranarray(dense(9)), dense(2, np.float64)]
    for plan in (P, pickle.loads(pickle.dumps(P))):
        for X in operands:
            for side, matrix in [(plan.T, A.T), (plan, A)]:
                Y = side.matmul(X, threads=1)
                assert_allclose(Y, matrix @ X, rtol=1e-4)
                plan.update_values(A.data)
                assert_array_equal(side.matmul(X, threads=3), Y)
                assert plan.nbytes <= limit
        assert plan.nbytes > limit - 1.6 * size(A)


def test_a_plan_says_what_did_not_fit(A):
    P = spmm_cy.plan(A, 1, max_bytes=size(A) + 1000)
    assert "no room for: SELL with gathers" in P.explain() and "format: CSR" in P.explain()
    assert "no room" in P.T.explain() and P.T.team(64, threads=2) == 2


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_a_limit_that_cannot_be_met(A, dtype):
    with pytest.raises(ValueError, match=r"max_bytes is 1,000, but .* takes 1,\d{3},\d{3} bytes"):
        spmm_cy.plan(A.astype(dtype), max_bytes=1000)
    with pytest.raises(TypeError, match="max_bytes must be an integer"):
        spmm_cy.plan(A, max_bytes="1 GB")
