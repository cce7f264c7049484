"""Operands that are legal but rare, and broken ones that SciPy's conversions would crash on."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import spmm_cy


@pytest.fixture
def long_rows():
    return sparse.csr_array(np.ones((2, 20_000)))


@pytest.mark.parametrize("form", ["bsr", "lil"])
def test_a_broken_matrix_is_refused_as_new_values_of_a_transpose(form):
    A = sparse.csr_array(np.eye(4)).asformat(form)
    P = spmm_cy.plan(A)
    (A.rows[0] if form == "lil" else A.indices)[0] = 10**9
    with pytest.raises(ValueError, match="A is broken"):
        P.T.update_values(A)


@pytest.mark.parametrize(("place", "value"), [(0, -(10**8)), (1, -5), (1, 10**8)])
def test_a_broken_sparse_vector_is_refused(place, value):
    a = sparse.csr_array(np.array([1.0, 0, 2, 0]))
    a.indptr[place] = value
    with pytest.raises(ValueError, match="A is broken"):
        spmm_cy.spmm(a, np.ones((4, 2)))


def test_diagonals_keep_their_zeros_and_may_lie_outside_the_matrix():
    A = sparse.dia_array((np.array([[1.0, 0, 1, 9], [2, 3, 4, 5]]), [0, -1]), shape=(4, 3))
    x = np.array([1, np.inf, 1])
    assert_array_equal(spmm_cy.spmm(A, x), A @ x)
    A.offsets = np.array([2**32, -(2**63)])
    assert_array_equal(spmm_cy.spmm(A, x), np.zeros(4))


def test_long_rows_reach_a_masked_out_and_take_an_infinite_alpha(long_rows):
    X, out = np.ones((20_000, 2)), np.ma.masked_all((2, 2))
    assert spmm_cy.spmm(long_rows, X, out=out) is out
    assert (out.data == 20_000).all()
    assert np.isposinf(spmm_cy.spmm(long_rows, X, alpha=np.inf)).all()


def test_integers_neither_wrap_nor_are_refused_without_cause():
    P = spmm_cy.plan(sparse.csr_array(np.uint8([[1, 2]])))
    P.update_values([3, 4])
    with pytest.raises(ValueError, match="cannot hold 300"):
        P.update_values([300, 4])
    x = np.uint8([1, 1])
    for alpha in (1.0, 0.5, -300.0):
        assert P.matmul(x, out=np.ones(1), alpha=alpha, beta=2.0) == 7 * alpha + 2
    assert P.matmul(x, out=np.uint8([1]), alpha=2.0, beta=1.0) == 15
    with pytest.raises(ValueError, match="cannot be scaled"):
        P.matmul(x, out=np.uint8([1]), alpha=0.5)


def test_a_panel_too_large_to_count_is_refused():
    cols = 2**58 + 5
    A = sparse.csr_array((np.float32([2]), [5], [0, 1]), shape=(1, cols))
    with pytest.raises(MemoryError):
        spmm_cy.spmm(A, np.broadcast_to(np.float32(1), (cols, 5)))


def test_a_copy_of_a_plan_and_its_transpose_stay_a_pair():
    P = spmm_cy.plan(sparse.csr_array([[1.0, 2]]))
    twin, transpose = copy.deepcopy((P, P.T))
    twin.update_values([3.0, 4])
    assert_array_equal(transpose @ [1.0], [3, 4])
    assert_array_equal(P.T @ [1.0], [1, 2])


def test_dates_are_refused_by_name():
    with pytest.raises(TypeError, match="datetime64"):
        spmm_cy.spmm(sparse.csr_array([[1.0]]), np.array(["2000"], "M8[Y]"))


def test_a_dtype_that_equals_float32_but_hashes_differently():
    A, X = sparse.csr_array(np.float32([[1, 2], [0, 3]])), np.ones(2, np.float32)
    A.data = A.data.view(np.dtype((np.float32, [("a", "f4")])))
    assert spmm_cy.spmm(A, X).tolist() == [3, 3]
    assert (spmm_cy.plan(A).T @ X).tolist() == [1, 5]


def test_an_empty_x_at_an_odd_address():
    X = np.ndarray(0, np.float32, np.zeros(8, np.uint8), offset=1)
    for kind in sparse.csc_array, sparse.coo_array, sparse.csr_array:
        assert spmm_cy.spmm(kind((2, 0), dtype=np.float32), X).tolist() == [0, 0]
