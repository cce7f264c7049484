"""Properties: whatever the shapes, types, orders and threads, the result is SciPy's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

import spmm_cy

FLOATS = [np.float32, np.float64]
OTHERS = [np.bool_, np.int8, np.uint16, np.int64, np.complex64, np.complex128, np.longdouble]
types = st.sampled_from(FLOATS) | st.sampled_from(FLOATS + OTHERS)
sizes = st.integers(0, 12) | st.integers(100, 900)
ORDERS = {
    "C": lambda X: X,
    "Fortran": np.asfortranarray,
    "every other row": lambda X: np.repeat(X, 2, axis=0)[::2],
    "every third column": lambda X: np.repeat(X, 3, axis=-1)[..., ::3],
    "backwards": lambda X: np.flip(np.flip(X).copy()),
    "swapped bytes": lambda X: X.astype(X.dtype.newbyteorder()),
    "unaligned": lambda X: np.ndarray(X.shape, X.dtype, bytearray(b" " + X.tobytes()), 1),
}


def numbers(rng, shape, dtype):
    """Small and whole, so that every order of summation gives the same sum."""
    values = rng.integers(0, 4, shape)
    return (
        values + 1j * rng.integers(-1, 2, shape) if np.dtype(dtype).kind == "c" else values
    ).astype(dtype)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    shape=st.tuples(sizes, sizes),
    n=st.none() | st.integers(0, 20) | st.integers(21, 300),
    of_a=types,
    of_x=types,
    form=st.sampled_from(["csr", "csr", "csc", "coo"]),
    order=st.sampled_from(list(ORDERS)),
    threads=st.none() | st.integers(1, 5),
    hint=st.sampled_from([None, 1, 4, 64]),
    seed=st.integers(0, 99),
)
def test_products_are_scipys(shape, n, of_a, of_x, form, order, threads, hint, seed):
    rng = np.random.default_rng(seed)
    nnz = min(shape) and int(rng.integers(30 * shape[0]))
    places = [(size * rng.random(nnz) ** 2).astype(int) for size in shape]
    A = sparse.coo_array((numbers(rng, nnz, of_a), places), shape=shape).asformat(form)
    width = () if n is None else (n,)
    X, Z = (numbers(rng, (size, *width), of_x) for size in shape[::-1])
    expected, P, arrange = A.copy() @ X, spmm_cy.plan(A, hint), ORDERS[order]
    if n is None:  # SciPy's COO makes a scalar of a result with one row
        expected = np.reshape(expected, shape[0])

    assert_array_equal(spmm_cy.spmm(A, arrange(X), threads=threads), expected, strict=True)
    assert_array_equal(P.matmul(arrange(X), threads=threads), expected, strict=True)
    left = np.reshape(A.T @ Z, (shape[1], *width)).T
    assert_array_equal(arrange(Z.T) @ P, left, strict=True)
    if order != "swapped bytes":
        out = arrange(np.ones_like(expected))
        assert P.matmul(X, out=out, beta=1.0, threads=threads) is out
        assert_array_equal(out, expected + np.ones_like(expected))


@pytest.mark.parametrize(
    ("dtype", "alpha", "result"),
    [
        (int, 2, int),
        (np.int8, 100.0, float),
        (int, 0.5, float),
        ("f", np.float64(2), "f"),
        ("f", 1j, np.complex64),
    ],
)
def test_alpha_widens_the_result_only_if_it_has_to(dtype, alpha, result):
    A, x = sparse.csr_array(np.array([[1, 2]], dtype)), np.array([3, 4], dtype)
    assert_array_equal(spmm_cy.spmm(A, x, alpha=alpha), np.array([11 * alpha], result), strict=True)


def test_lists_halves_and_sparse_vectors():
    A = sparse.csr_array(np.float32([[1, 2]]))
    assert_array_equal(spmm_cy.spmm(A, [[3], [4]]), A @ np.array([[3], [4]]), strict=True)
    assert_array_equal(spmm_cy.spmm(A, np.float16([3, 4])), np.float32([11]), strict=True)
    assert_array_equal(spmm_cy.spmm(sparse.coo_array([1.0, 2]), [[3, 0], [4, 1]]), [11, 2])
    assert_array_equal(spmm_cy.spmm(sparse.coo_array([1.0, 2]), np.ones((4, 2, 1))), [[3]] * 4)
