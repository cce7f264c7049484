"""The kernels on SciPy's own arrays that test_formats.py leaves, on every instruction set."""

from functools import partial

import numpy as np
import pytest
from guard_page import guarded
from kernel_operands import EMULATED, dense, matrix, ragged

from spmm_cy.core import _core
from spmm_cy.core._core import Packing, Schedule

pytestmark = pytest.mark.usefixtures("isa")


@pytest.fixture(params=[np.int32, np.int64], ids=["i32", "i64"])
def index(request):
    return request.param


def widths(dtype, index, step=1):
    """Those below, at and above the edge of every tile. 64-bit indices change no tile."""
    lanes = max(step, _core.vector_bytes() // np.dtype(dtype).itemsize)
    edges = [1, 2, 3, 4, 5, 6, 7, 8, 9, 17] if index is np.int32 else [1, 9]
    around = [0, step] if EMULATED else [-step, 0, step]
    return sorted({step, 2 * step, *(e * lanes + d for e in edges for d in around)} - {0})


def storage_of(A, index):
    arrays = A.indptr.astype(index), A.indices.astype(index), A.data
    return _core.CsrStorage(*map(guarded, arrays), A.shape[1])


def schedule(n):
    return Schedule(None, n, Packing.DIRECT, prefetch=n % 3 * 5)


def rows_of_terms(A, X):
    return np.split(A.data[:, None] * X[A.indices], A.indptr[1:-1])


def argmax_of(A, X, sign=1):
    """As PyTorch finds it: the last NaN, or else the first of the largest, but never -Inf."""
    places = np.full((A.shape[0], X.shape[1]), -1, f"i{X.itemsize}")
    for own, terms in zip(places, rows_of_terms(A, X), strict=True):
        if len(terms):
            nan = np.isnan(terms)
            own[:] = np.where((sign * terms).max(0) == -np.inf, -1, (sign * terms).argmax(0))
            own[nan.any(0)] = len(terms) - 1 - nan[::-1].argmax(0)[nan.any(0)]
    return places


def test_a_mean(dtype, index):
    A = ragged(dtype)
    storage, counts = storage_of(A, index), np.diff(A.indptr).clip(1)[:, None]
    for n in widths(dtype, index):
        X, Y = dense(A.shape[1], n, dtype), dense(A.shape[0], n, dtype, seed=2)
        expected = 3 * (A @ X) / counts - Y
        assert storage.multiply(X, Y, 3.0, -1.0, 1, schedule(n), "mean")
        np.testing.assert_allclose(Y, expected, atol=50 * np.finfo(dtype).eps)


@pytest.mark.parametrize(("reduce", "sign"), [("max", 1), ("min", -1)])
def test_an_extremum_and_its_place(dtype, index, reduce, sign):
    A = ragged(dtype)
    A.data[:] = np.sign(A.data) * (1 + (abs(A.data) > 0.5))  # so that there are ties
    storage, rng = storage_of(A, index), np.random.default_rng(0)
    numbers = [*range(-3, 4)] * 9 + [np.nan, np.inf, -np.inf]
    for n in widths(dtype, index):
        X = guarded(rng.choice(numbers, (A.shape[1], n)).astype(dtype))
        Y, argmax = (guarded(np.full((A.shape[0], n), 7, t)) for t in (dtype, f"i{X.itemsize}"))
        assert storage.multiply(X, Y, 1.0, 0.0, 1, schedule(n), reduce, argmax)
        expected = [getattr(t, reduce)(0) if len(t) else np.zeros(n) for t in rows_of_terms(A, X)]
        np.testing.assert_array_equal(Y, expected)
        np.testing.assert_array_equal(argmax, argmax_of(A, X, sign))
        assert not np.signbit(Y[0]).any()  # of an empty row


def test_the_gradients_of_a_maximum(dtype, index):
    A = ragged(dtype)
    for n in (1, 19, 40):
        X, G = dense(A.shape[1], n, dtype), dense(A.shape[0], n, dtype, seed=2)
        argmax, storage = guarded(argmax_of(A, X)), storage_of(A, index)
        row, k = np.nonzero(argmax >= 0)
        entry = A.indptr[row] + argmax[row, k]
        of_x, of_values = np.zeros_like(X), np.zeros_like(A.data)
        np.add.at(of_x, (A.indices[entry], k), A.data[entry] * G[row, k])
        np.add.at(of_values, entry, X[A.indices[entry], k] * G[row, k])

        _core.scatter_winners(storage, G, found := dense(*X.shape, dtype), 1, argmax)
        _core.sddmm(storage, G, X, 1, argmax)
        np.testing.assert_allclose(found, of_x, atol=100 * np.finfo(dtype).eps)
        np.testing.assert_allclose(storage.values, of_values, atol=100 * np.finfo(dtype).eps)


def test_sddmm(dtype, index):
    for A in (ragged(dtype), matrix([5, 0, 30], 70_000, dtype)):  # the second is prefetched
        storage, rows = storage_of(A, index), np.arange(A.shape[0]).repeat(np.diff(A.indptr))
        for n in widths(dtype, np.int64) if A.shape[1] < 100 else [1]:
            U, V = dense(A.shape[0], n, dtype), dense(A.shape[1], n, dtype, seed=2)
            _core.sddmm(storage, U, V, 1)
            expected = (U[rows].astype(np.float64) * V[A.indices]).sum(axis=1)
            np.testing.assert_allclose(storage.values, expected, atol=4 * n * np.finfo(dtype).eps)


def test_complex_values(dtype, index):
    A = ragged(dtype).astype(np.result_type(dtype, 1j))
    A.data.imag = np.linspace(-1, 1, A.nnz)
    storage, columns = storage_of(A, index), A.tocsc()
    as_csc = [guarded(a.astype(index)) for a in (columns.indices, columns.indptr)]
    as_csc += [True, guarded(columns.data)]
    for n in widths(dtype, index, step=2):
        X, Y = dense(A.shape[1], n, dtype), dense(A.shape[0], n, dtype, seed=2)
        expected, scattered = 2 * (A @ X.view(A.dtype)).view(dtype) - Y, guarded(Y)
        assert storage.multiply(X, Y, 2.0, -1.0, 1, schedule(n))
        assert _core.scatter(as_csc, 1, X, scattered, 2.0, -1.0)
        np.testing.assert_allclose([Y, scattered], [expected] * 2, atol=500 * np.finfo(dtype).eps)


def test_long_rows_times_a_vector(dtype, index):
    """They go in passes, also transposed. Among them are short rows and one over the limit."""
    A = matrix([0, 3, *range(170, 500, 9), 2000, 0, 77], 36_000 // np.dtype(dtype).itemsize, dtype)
    indptr, indices, values = map(
        guarded, (A.indptr.astype(index), A.indices.astype(index), A.data)
    )
    close = partial(np.testing.assert_allclose, atol=3000 * np.finfo(dtype).eps)
    x, y = dense(A.shape[1], 1, dtype), dense(A.shape[0], 1, dtype, seed=2)

    storage, found = _core.CsrStorage(indptr, indices, values, A.shape[1], 1999), guarded(y)
    assert storage.multiply(x, found, 2.0, -1.0, 1, schedule(1))
    close(found, 2 * (A @ x) * (np.diff(A.indptr) < 2000)[:, None] - y)
    found = guarded(x)
    assert _core.scatter((indices, indptr, True, values), 1, y, found, 2.0, -1.0)
    close(found, 2 * (A.T @ y) - x)
