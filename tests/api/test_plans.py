import gc
import pickle
import sys
import threading
import tracemalloc
import weakref
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse import linalg

import spmm_cy
from spmm_cy.core import _core
from spmm_cy.generators import generate


@pytest.fixture
def A():
    return generate("power_law", rows=3000, per_row=12, seed=1).astype(np.float64)


@pytest.fixture
def X():
    return np.random.default_rng(0).random((3000, 40))


@pytest.fixture
def definite():
    return sparse.csr_array(sparse.diags([-1.0, np.arange(3.0, 203), -1.0], [-1, 0, 1], (200, 200)))


@pytest.mark.parametrize("hint", [None, 1, 4, 64])
def test_a_plan_is_a_snapshot_and_keeps_nothing_of_x(A, X, hint):
    P, expected = spmm_cy.plan(A, hint), A @ X
    A.data[:], A.indices[:], A.indptr[:] = 7, -1, 0
    operand = X.copy()
    assert_allclose(P @ operand, expected, atol=1e-9)
    operand *= 2
    assert_allclose(P @ operand, 2 * expected, atol=1e-9)
    watch = weakref.ref(operand)
    del operand
    gc.collect()
    assert watch() is None


@pytest.mark.parametrize("n", [1, 5, 40])
def test_untuned_plans_agree_to_the_bit_wherever_x_lies(A, X, n):
    expected = spmm_cy.plan(A) @ X[:, :n].copy()
    for hint, offset in [(1, 0), (4, 1), (64, 2), (n, 5)]:
        moved = np.empty(3000 * n + offset)[offset:].reshape(3000, n)
        moved[:] = X[:, :n]
        assert_array_equal(spmm_cy.plan(A, hint).matmul(moved, threads=1 + offset), expected)


@pytest.mark.parametrize("n", [1, 4, 40])
def test_a_tuned_plan_is_right_and_its_pickle_keeps_its_bits(A, X, n):
    P, x = spmm_cy.plan(A, n, tune=True), X[:, :n].copy()
    assert_allclose(P @ x, A @ x, atol=1e-9)
    assert "timed" in P.explain()
    assert_array_equal(pickle.loads(pickle.dumps(P)) @ x, P @ x)
    assert_allclose(pickle.loads(pickle.dumps(P.T)) @ x, A.T @ x, atol=1e-9)


@pytest.mark.parametrize("hint", [None, 1, 4])
@pytest.mark.parametrize("long_row", [False, True])
def test_new_values_reach_every_width_and_the_transpose(A, X, hint, long_row):
    if long_row:
        row = sparse.csr_array((np.ones(20_000), np.arange(20_000) % 3000, [0, 20_000]))
        A = sparse.csr_array(sparse.vstack([row, A[1:]]))
    P = spmm_cy.plan(A, hint)
    transpose = P.T
    transpose @ X
    A.data = np.cos(np.arange(A.nnz))
    P.update_values(A.data)
    for x in (X, X[:, 0], X[:, :3]):
        assert_allclose(P @ x, A @ x, atol=1e-9)
        assert_allclose(transpose @ x, A.T @ x, atol=1e-9)
    transpose.update_values((A * 2).T)
    assert_allclose(P @ X, 2 * (A @ X), atol=1e-9)


def test_new_values_that_do_not_fit_change_nothing(A, X):
    P = spmm_cy.plan(A)
    for values, error in [(A.data[1:], ValueError), (A.T, ValueError), (A.data * 1j, TypeError)]:
        with pytest.raises(error):
            P.update_values(values)
    with pytest.raises(ValueError, match="pass the new matrix"):
        spmm_cy.plan(A.tocsc()).update_values(A.data)
    assert_allclose(P @ X, A @ X, atol=1e-9)


def test_scipys_solvers(definite):
    P, b = spmm_cy.plan(definite), np.ones(200)
    eigenvalues = np.linalg.eigvalsh(definite.toarray())
    assert_allclose(definite @ linalg.cg(P, b)[0], b, atol=1e-3)
    assert_allclose(np.sort(linalg.svds(P, 3, v0=b)[1]), eigenvalues[-3:])
    start = np.random.default_rng(0).random((200, 3))
    assert_allclose(np.sort(linalg.lobpcg(P, start, maxiter=500, tol=1e-5)[0]), eigenvalues[-3:])
    assert_allclose((linalg.aslinearoperator(P) @ P + 2 * P) @ b, definite @ (definite @ b + 2 * b))


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_a_multiple_keeps_the_type(dtype):
    dense = np.array([[1, 0, 2], [0, 3, 4]], dtype) * (1j if dtype is np.complex64 else 1)
    P = spmm_cy.plan(sparse.csr_array(dense))
    multiples = [(-P, -dense), (2 * P, 2 * dense), (P * 0.5, dense / 2), (P / 4, dense / 4)]
    multiples += [(-(2 * P).T, -2 * dense.T), ((1j * P).H * 2, (2j * dense).conj().T)]
    multiples += [(P - 3 * P, -2 * dense)]
    for operator, expected in multiples:
        assert operator.dtype == expected.dtype
        identity = np.eye(operator.shape[1], dtype=dtype)
        assert_array_equal(operator @ identity, expected, strict=True)
        assert_array_equal(operator.rmatvec(np.ones(len(expected))), expected.conj().sum(axis=0))


def test_multiples_of_an_integer_matrix_and_by_a_fraction():
    A, x = sparse.csr_array(np.array([[1, 2], [0, 4]], np.uint8)), np.ones(2, np.uint8)
    assert_array_equal(spmm_cy.plan(A) / 2 @ x, [1.5, 2])
    assert_array_equal(Fraction(1, 2) * spmm_cy.plan(A.astype(float)) @ x, [1.5, 2])
    assert (-spmm_cy.plan(A)).dtype == (-linalg.aslinearoperator(A)).dtype


@pytest.mark.parametrize("hint", [None, 1, 4])
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_a_plan_gives_its_matrix_back(A, X, hint, dtype):
    A = (100 * A[:2000]).astype(dtype)
    P = spmm_cy.plan(A, hint)
    for planned, matrix in [(P, A), (P.T, A.T)]:
        back = planned.tocsr()
        assert type(back) is sparse.csr_array and back.dtype == dtype
        assert planned.nnz == back.nnz == A.nnz and (back != matrix).nnz == 0
        for k in (0, 7, -3):
            assert_array_equal(planned.diagonal(k), matrix.diagonal(k), strict=True)
        back.data[:], back.indices[:], back.indptr[:] = 0, 0, 0
    assert_allclose(P @ X, A @ X, atol=1e-9)


def test_a_product_does_no_more_after_many_widths():
    def calls_in_a_product():
        calls, _ = [], P @ x
        gc.disable()  # or the calls of its callbacks would be counted
        sys.setprofile(lambda *event: calls.append(event))
        sys.settrace(trace := lambda *event: calls.append(event) or trace)
        P @ x
        sys.settrace(None), sys.setprofile(None)
        gc.enable()
        return len(calls)

    P, x = spmm_cy.plan(sparse.csr_array(np.eye(3))), np.ones((3, 2), order="F")
    at_first = calls_in_a_product()
    for n in range(1, 200):
        P @ np.ones((3, n))
    assert calls_in_a_product() == at_first


def test_the_adjoint_of_a_complex_plan():
    A, x = sparse.csr_array([[1 + 2j, 0, 3], [0, 4j, 0]]), np.array([1j, 2])
    assert_allclose(spmm_cy.plan(A).H @ x, A.conj().T @ x)


def test_the_gil_is_released(A):
    P, x, progress, done = spmm_cy.plan(A, 64), np.ones((3000, 64)), [], threading.Event()
    out, interval = P @ x, sys.getswitchinterval()
    other = threading.Thread(target=lambda: (done.wait(), progress.append(1)))
    other.start()
    sys.setswitchinterval(1000)  # now only a release lets the other thread run
    try:
        done.set()
        for _ in range(5000):
            if not progress:
                P.matmul(x, out=out, threads=1)
        assert progress
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize("hint", [None, 1, 4, 64])
@pytest.mark.parametrize(("generator", "per_row"), [("uniform", 1), ("power_law", 9)])
def test_a_plan_holds_at_most_twice_the_matrix(generator, per_row, hint):
    A = generate(generator, rows=100_000, per_row=per_row, seed=0)
    tracemalloc.start()
    P = spmm_cy.plan(A, hint)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held <= 2 * (A.data.nbytes + A.indices.nbytes + A.indptr.nbytes)
    assert P.nbytes == pytest.approx(held, rel=0.1)


def test_a_fortran_operand_is_not_copied_whole():
    A = generate("banded", rows=100_000, per_row=4, seed=0)
    X, out = np.ones((100_000, 256), np.float32, order="F"), np.empty((100_000, 256), np.float32)
    P = spmm_cy.plan(A)
    tracemalloc.start()
    P.matmul(X, out=out), spmm_cy.spmm(A, X, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert_allclose(out[:, -1], A @ X[:, -1], atol=1e-5)


@pytest.mark.parametrize(("n", "error"), [(0, ValueError), (2.5, TypeError)])
def test_a_wrong_hint(A, n, error):
    with pytest.raises(error, match="n must"):
        spmm_cy.plan(A, n)


def test_a_tuned_plan_loads_on_a_cpu_that_lacks_its_schedule(A, X):
    x = X[:, :2].copy()
    pickled, isa = pickle.dumps(spmm_cy.plan(A, 2, tune=True)), _core.current_isa()
    _core.use_isa("scalar")
    try:
        assert_allclose(pickle.loads(pickled) @ x, A @ x, atol=1e-9)
    finally:
        _core.use_isa(isa)


def test_a_plan_of_integers_takes_new_values():
    P = spmm_cy.plan(sparse.csr_array([[1, 2]]))
    assert P @ [1.0, 1.0] == 3
    P.update_values([3, 4])
    assert P @ [1, 1] == P @ [1.0, 1.0] == 7


def test_tuning_stored_without_the_reach_of_its_prefetch_is_kept(A):
    P = spmm_cy.plan(A, 64, tune=True)
    load, (*head, tuned, from_csr) = P._state.__reduce__()
    stored = ("rows", 32, 1, 0, False)  # a poor choice, which tuning anew would not make
    state = load(*head, {form: {(64, False): stored} for form in tuned}, from_csr)
    (packed,) = state.cache.copies.values()
    assert packed.choices()[64, False] == (*stored, False)
