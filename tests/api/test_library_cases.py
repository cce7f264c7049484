"""Faults that users of other sparse libraries met. Each case holds for spmm and for a plan."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import spmm_cy

DENSE = np.array([[1.0, 0, 2], [0, 0, 0], [0, 3, 4]])
X = np.array([[1.0, 2], [3, 4], [5, 6]])
Y = np.array([[11.0, 14], [0, 0], [29, 36]])
COPIES = 100_000


@pytest.fixture(params=["spmm", "plan", "hinted", "pickled"])
def bind(request):
    """bind(A) multiplies as spmm does, with A filled in."""
    return {
        "spmm": lambda A: partial(spmm_cy.spmm, A),
        "plan": lambda A: spmm_cy.plan(A).matmul,
        "hinted": lambda A: spmm_cy.plan(A, n=1).matmul,
        "pickled": lambda A: pickle.loads(pickle.dumps(spmm_cy.plan(A, n=2))).matmul,
    }[request.param]


@pytest.fixture
def A():
    return sparse.csr_array(DENSE)


@pytest.fixture(params=[1, COPIES], ids=["small", "big"])
def case(request):
    copies = request.param
    A = sparse.kron(sparse.identity(copies), sparse.csr_array(DENSE), format="csr")
    return A, np.tile(X, (copies, 1)), np.tile(Y, (copies, 1))


def test_stale_output_is_overwritten(bind, case):
    A, X, Y = case
    out = np.full_like(Y, np.nan)
    assert bind(A)(X, out=out) is out
    assert_array_equal(out, Y)


def test_accumulation(bind, case):
    A, X, Y = case
    assert_array_equal(bind(A)(X, out=np.ones_like(Y), beta=1), Y + 1)
    assert_array_equal(bind(A)(X, out=np.ones_like(Y), alpha=2.0, beta=-3.0), 2 * Y - 3)


def test_an_empty_matrix_still_scales_the_output(bind):
    assert (bind(sparse.csr_array((3, 3)))(X, out=np.full((3, 2), 7.0), beta=2) == 14).all()


def test_empty_shapes(bind, A):
    assert bind(A)(X[:, :0]).shape == (3, 0)
    assert_array_equal(np.ones(3) @ spmm_cy.plan(sparse.csr_array((3, 5))), np.zeros(5))


def test_one_column(bind, case):
    A, X, Y = case
    assert_array_equal(bind(A)(X[:, :1]), Y[:, :1], strict=True)
    assert_array_equal(bind(A)(X[:, 0]), Y[:, 0], strict=True)


def test_other_side_and_other_order(bind, A):
    P, left = spmm_cy.plan(A), np.array([[1.0, 15, 22], [2, 18, 28]])
    assert_array_equal(X.T @ P, left)
    assert_array_equal(P.T @ X, left.T)
    assert_array_equal(bind(A)(np.asfortranarray(X)), Y)
    assert_array_equal(bind(A)(X, out=np.ones((3, 2), order="F"), beta=1.0), Y + 1)


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
def test_scipys_classes(bind, form, kind):
    result = bind(getattr(sparse, f"{form}_{kind}")(DENSE))(X)
    assert type(result) is np.ndarray
    assert_array_equal(result, Y)


@pytest.mark.parametrize("dtype", [">f4", ">f8", ">i4", ">c16"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia"])
def test_big_endian_values(bind, A, form, dtype):
    native, swapped = (A.astype(dtype[1:]).asformat(form) for _ in range(2))
    swapped.data = swapped.data.astype(dtype)
    x = X.astype(dtype[1:])
    assert_array_equal(bind(swapped)(x), native @ x, strict=True)


@pytest.mark.parametrize("stack", [(4,), (2, 1), (0,)])
@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_a_stack_of_matrices(bind, stack, dtype):
    dense = DENSE[1:].astype(dtype)
    A, Xs = sparse.csr_array(dense), np.arange(np.prod(stack) * 6).reshape(*stack, 3, 2)
    Xs, out = Xs.astype(dtype), np.ones((*stack, 2, 2), dtype)
    assert_array_equal(bind(A)(Xs), dense @ Xs, strict=True)
    assert bind(A)(Xs, out=out, alpha=2, beta=3) is out
    assert_array_equal(out, 2 * dense @ Xs + 3)
    assert_array_equal(Xs @ spmm_cy.plan(A), Xs @ dense, strict=True)


def test_unsorted_and_repeated_columns(bind):
    A = sparse.csr_array((np.ones(3), [2, 0, 2], [0, 3]), shape=(1, 3))
    assert_array_equal(bind(A)(X), [[11, 14]])
    assert (A.indices.tolist(), A.data.tolist()) == ([2, 0, 2], [1, 1, 1])


def test_repeated_coordinates_are_not_summed_in_a_narrow_type(bind):
    A = sparse.coo_array(([True, True], ([0, 0], [1, 1])), shape=(1, 3))
    assert_array_equal(bind(A)(X), [[6, 8]])


def test_64_bit_indices(bind, case):
    A, X, Y = case
    A.indices, A.indptr = A.indices.astype(np.int64), A.indptr.astype(np.int64)
    assert_array_equal(bind(A)(X), Y)
    assert A.indices.dtype == A.indptr.dtype == np.int64


@pytest.mark.parametrize(("rows", "n"), [(2**21 + 1, 1024), (2**31 + 5, 1)])
def test_offsets_past_2_to_the_31(bind, tmp_path, rows, n):
    huge = np.memmap(tmp_path / "x", np.float32, "w+", shape=(rows, n))
    huge[-1] = 3
    A = sparse.csr_array((np.float32([2]), [rows - 1], [0, 1]), shape=(1, rows))
    assert_array_equal(bind(A)(huge), np.full((1, n), 6))


def test_read_only_input(bind, A):
    frozen, out = X.copy(), np.zeros((3, 2))
    for array in (A.data, A.indices, A.indptr, frozen, out):
        array.flags.writeable = False
    assert_array_equal(bind(A)(frozen), Y)
    with pytest.raises(ValueError, match="read-only"):
        bind(A)(frozen, out=out)


def test_memory_mapped_input(bind, A, tmp_path):
    def mapped(name, array):
        np.save(tmp_path / name, array)
        return np.load(tmp_path / f"{name}.npy", mmap_mode="r")

    for name in ("data", "indices", "indptr"):
        setattr(A, name, mapped(name, getattr(A, name)))
    assert_array_equal(bind(A)(mapped("X", X)), Y)


def test_out_may_overlap_x(bind, case):
    A, X, Y = case
    assert_array_equal(bind(A)(X, out=X), Y)


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_out_may_overlap_the_matrix(A, form):
    A = A.asformat(form)
    assert_array_equal(spmm_cy.spmm(A, X[:, 0].copy(), out=A.data[:3]), Y[:, 0])


@pytest.mark.parametrize("form", ["csr", "csc", "bsr"])
@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("indices", 1, 3),
        ("indices", 1, -1),
        ("indptr", 1, 4),
        ("indptr", 3, 5),
        ("indptr", 0, -1),
        ("indptr", 1, -(2**31)),
    ],
)
@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_a_broken_matrix_is_refused(bind, A, form, name, place, value, dtype):
    broken, out = A.astype(dtype).asformat(form), np.ones((3, 2), dtype)
    getattr(broken, name)[place] = value
    for arguments in ({}, {"out": out}):
        with pytest.raises(ValueError, match="A is broken"):
            bind(broken)(X.astype(dtype), **arguments)
    assert (out == 1).all()


@pytest.mark.parametrize(
    ("form", "name", "array"),
    [
        ("csr", "indptr", np.int32([0, 2])),
        ("csr", "data", np.ones(2)),
        ("csr", "data", np.ones((2, 2))),
        ("csr", "indices", np.ones(4)),
        ("coo", "row", np.int32([0, 0, 2, 3])),
        ("coo", "col", np.int32([0, -1, 2, 2])),
        ("coo", "data", np.ones(3)),
        ("dia", "offsets", np.int32([0])),
        ("bsr", "data", np.ones((4, 2, 2))),
    ],
)
def test_arrays_that_do_not_match_are_refused(bind, A, form, name, array):
    broken = A.asformat(form)
    setattr(broken, name, array)
    with pytest.raises(ValueError, match="A is broken"):
        bind(broken)(X)


def test_nan_does_not_spread(bind, case):
    A, X, _ = case
    X[1, 0] = np.nan
    assert np.argwhere(np.isnan(bind(A)(X))).tolist() == [[2, 0]]


def test_subnormals_are_left_on(bind, A):
    assert np.float64(1e-308) / 4 > 0
    assert bind(A)(X * 1e-310)[0, 0] > 0


def test_python_threads_share_a_plan(bind, case):
    A, X, Y = case
    product = bind(A)
    widths = [1, 9, 1, 2, 9, 20, 2, 20]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda k: product(np.tile(X.T, (k, 1)).T), widths)
        for k, result in zip(widths, results, strict=True):
            assert_array_equal(result, np.tile(Y, k))


def test_one_huge_row(bind):
    columns = np.r_[np.arange(10**6), np.arange(10**5)]
    A = sparse.csr_array((np.ones(len(columns), "f"), columns, np.r_[0, 10**6 : len(columns) + 1]))
    x = np.random.default_rng(0).random((10**6, 2), np.float32)
    product = bind(A)
    results = [product(x, threads=threads) for threads in (1, 2, 5)]
    np.testing.assert_allclose(results[0], A.astype(np.float64) @ x, rtol=1e-5)
    assert all(np.array_equal(result, results[0]) for result in results)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"X": np.ones((4, 2))}, ValueError, "3 columns, and X has 4 rows"),
        ({"X": np.ones((3, 2, 2))}, ValueError, "3 columns, and X has 2 rows"),
        ({"X": np.array(2.0)}, ValueError, "vector or a matrix"),
        ({"X": sparse.csr_array(X)}, TypeError, "dense"),
        ({"X": X.astype(str)}, TypeError, "cannot multiply"),
        ({"out": np.ones((2, 3))}, ValueError, "shape"),
        ({"X": X[:, 0], "out": np.ones((3, 1))}, ValueError, "shape"),
        ({"out": np.ones((3, 2), "f")}, ValueError, "float32"),
        ({"out": Y.tolist()}, TypeError, "NumPy array"),
        ({"beta": 1.0}, ValueError, "needs one"),
        ({"alpha": "2"}, TypeError, "alpha"),
        ({"threads": 0}, ValueError, "at least 1"),
        ({"threads": 1.5}, TypeError, "integer"),
    ],
)
def test_wrong_arguments_are_named(bind, A, arguments, error, message):
    with pytest.raises(error, match=message):
        bind(A)(**{"X": X} | arguments)


def test_an_absurd_thread_count_is_harmless(bind, case):
    A, X, Y = case
    assert_array_equal(bind(A)(X, threads=10**30), Y)
