"""`update_values` never puts a value in the wrong place."""

import copy
import pickle
from multiprocessing.shared_memory import SharedMemory

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import spmm_cy

x = np.array([1.0, 10, 100])


@pytest.fixture
def B():
    """Its last row is not sorted."""
    return sparse.csr_array(([5.0, 1, 2], [2, 2, 0], [0, 1, 1, 3]), shape=(3, 3))


def pickled(P):
    return pickle.loads(pickle.dumps(P))


@pytest.mark.parametrize("read", [lambda B: B.sum(), abs, lambda B: B.T.max()])
@pytest.mark.parametrize("duplicate", [lambda P: P, copy.copy, copy.deepcopy])
def test_an_array_is_refused_once_scipy_has_sorted_the_matrix(B, read, duplicate):
    P = duplicate(spmm_cy.plan(sparse.csr_array(B), 1))
    P.update_values(B.data)
    read(B)
    if B.indices.tolist() == [2, 2, 0]:  # this SciPy's call left it alone
        B.sort_indices()
    with pytest.raises(ValueError, match="sorted A in place"):
        P.update_values(2 * B.data)
    with pytest.raises(ValueError, match="pass the new matrix"):
        pickled(P).update_values(B.data)
    assert_array_equal(P @ x, [500, 0, 102])


@pytest.mark.filterwarnings("error")
def test_an_array_is_taken_while_the_order_holds(B):
    P, in_order = spmm_cy.plan(B), pickled(spmm_cy.plan(B.sorted_indices()))
    B.sorted_indices().sum()
    for plan, values in ((P, B.data), (in_order, B.sorted_indices().data)):
        plan.update_values(2 * values)
        assert_array_equal(plan @ x, [1000, 0, 204])


def test_a_warning_when_the_order_cannot_be_seen(B):
    P = spmm_cy.plan(B)
    unpickled = pickled(P)
    B.indices = B.indices.copy()
    for plan in (P, unpickled):
        with pytest.warns(UserWarning, match="unsorted rows"):
            plan.update_values([0, 3, 4])
        assert_array_equal(plan @ x, [0, 0, 304])


def test_a_plan_outlives_the_shared_memory_of_its_matrix(B):
    memory = SharedMemory(create=True, size=B.indices.nbytes)
    shared = np.ndarray(B.nnz, B.indices.dtype, memory.buf)
    shared[:], B.indices = B.indices, shared
    P = spmm_cy.plan(B)
    memory.close(), memory.unlink()
    assert_array_equal(pickled(P) @ x, [500, 0, 102])


def test_the_matrix_is_taken_in_any_order(B):
    P = spmm_cy.plan(B)
    for new in (2 * B.sorted_indices(), 3 * B, 4 * B.tocsc()):
        P.update_values(new)
        assert_array_equal(P @ x, new @ x)
        assert_array_equal(P.T @ x, new.T @ x)
        with pytest.raises(ValueError, match="pass the new matrix"):
            P.update_values(B.data)


def test_the_matrix_is_taken_after_its_repeats_were_summed():
    B = sparse.csr_array(([1.0, 2, 3], [2, 0, 2], [0, 3]), shape=(1, 3))
    P = spmm_cy.plan(B)
    B.sum_duplicates()
    P.update_values(2 * B)
    assert P @ x == 804


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickled])
@pytest.mark.filterwarnings("ignore:A was planned with unsorted rows")
def test_a_copy_has_values_of_its_own(B, duplicate):
    P = spmm_cy.plan(B)
    twin = duplicate(P)
    twin.update_values(2 * B.data)
    assert_array_equal(twin @ x, 2 * (B @ x))
    assert_array_equal(P @ x, B @ x)
