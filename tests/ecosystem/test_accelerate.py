"""`accelerate` against SciPy. This file needs nothing else, so the oldest SciPy can run it too."""

import copy
import operator
import pickle
import warnings

import numpy as np
import pytest
import scipy
from numpy.testing import assert_allclose, assert_array_equal
from scipy import io, sparse
from scipy.sparse import linalg

from spmm_cy import accelerate
from spmm_cy.api.accelerated import Accelerated

pytestmark = pytest.mark.filterwarnings(
    "ignore::PendingDeprecationWarning", "ignore::scipy.sparse.SparseEfficiencyWarning"
)

NAMES = [f"{format}_{kind}" for format in ("csr", "csc", "coo") for kind in ("array", "matrix")]
SCIPY = tuple(map(int, scipy.__version__.split(".")[:2]))
ROWS, COLS = 13, 9


def dense(*shape, dtype=np.float64):
    """Small whole numbers, of which half are zero. Their sums are exact in any order."""
    return np.random.default_rng(shape).integers(-4, 6, shape).clip(0).astype(dtype)


@pytest.fixture(params=NAMES)
def cls(request):
    return getattr(sparse, request.param)


@pytest.fixture
def A(cls):
    return cls(dense(ROWS, COLS))


def outcome(function, *operands):
    """All that a caller can see of a result or an error, and of the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*operands)
        except Exception as error:
            return type(error), str(error)
    values = result.toarray() if sparse.issparse(result) else np.asarray(result)
    messages = [str(warning.message) for warning in caught]
    return type(result).__name__, values.dtype, values.shape, repr(values.tolist()), messages


def assert_as_scipy(function, A, *operands):
    ours, theirs = accelerate(A.copy()), A.copy()
    assert outcome(function, ours, *operands) == outcome(function, theirs, *operands)


def test_it_is_a_scipy_object_on_the_same_memory(A):
    B = accelerate(A)
    assert isinstance(B, type(A)) and sparse.issparse(B) and not isinstance(A, Accelerated)
    assert sparse.isspmatrix(B) == sparse.isspmatrix(A)
    assert (repr(B), str(B)) == (repr(A), str(A))
    for name in ("data", "row", "col") if A.format == "coo" else ("data", "indices", "indptr"):
        assert getattr(B, name) is getattr(A, name)
    assert np.shares_memory(B.T.data, A.data)
    assert accelerate(B) is B


def test_products_leave_nothing_behind(A):
    B, before = accelerate(A), dict(vars(A))
    assert (B.T @ (B @ dense(COLS, 3))).shape == (COLS, 3)
    assert vars(B).keys() == before.keys()
    assert all(vars(B)[name] is value for name, value in before.items())


class Tagged(np.ndarray):
    pass


OPERANDS = {
    "matrix": lambda k: dense(k, 5),
    "wide": lambda k: dense(k, 150),
    "vector": lambda k: dense(k),
    "column": lambda k: dense(k, 1),
    "no columns": lambda k: dense(k, 0),
    "Fortran": lambda k: np.asfortranarray(dense(k, 5)),
    "strided": lambda k: dense(2 * k, 10)[::-2, ::2],
    "broadcast": lambda k: np.broadcast_to(2.0, (k, 5)),
    "big-endian": lambda k: dense(k, 5, dtype=">f8"),
    "np.matrix": lambda k: np.asmatrix(dense(k, 5)),
    "np.matrix column": lambda k: np.asmatrix(dense(k, 1)),
    "subclass": lambda k: dense(k, 5).view(Tagged),
    "subclass vector": lambda k: dense(k).view(Tagged),
    "list": lambda k: dense(k).tolist(),
    "lists": lambda k: dense(k, 5).tolist(),
}


@pytest.mark.parametrize("operand", OPERANDS)
def test_dense_products_are_ours_with_scipys_results(A, operand, products):
    right, left = OPERANDS[operand](COLS), OPERANDS[operand](ROWS)
    left_t = np.transpose(left).tolist() if isinstance(left, list) else left.T
    calls = [lambda A: A @ right, lambda A: A.dot(right), lambda A: A.T @ left]
    calls += [lambda A: left_t @ A]
    if sparse.isspmatrix(A):
        calls += [lambda A: A * right, lambda A: left_t * A]
    for call in calls:
        products.clear()
        assert_as_scipy(call, A)
        assert len(products) == 1


def test_other_operands_give_scipys_results_and_errors(A):
    operands = [2.0, np.array(2.0), None, "text", object(), [], [[1, 2], [3]], A, A.T, A.T.tolil()]
    operands += [dense(4), dense(4, 4), dense(ROWS, COLS), dense(2, COLS, 3), dense(2, 3, ROWS)]
    for k in (ROWS, COLS):
        operands += [np.full((k, k), "a"), np.ma.masked_equal(dense(k, k), 1)]
        operands += [np.ma.masked_equal(dense(k), 1), linalg.aslinearoperator(dense(k, k))]
    for X in operands:
        for multiply in (operator.matmul, operator.mul):
            if isinstance(X, linalg.LinearOperator):  # products of operators have no values
                assert_as_scipy(lambda A, X=X, f=multiply: type(f(X, A)).__name__, A)
                continue
            assert_as_scipy(multiply, A, X)
            assert_as_scipy(lambda A, X=X, f=multiply: f(X, A), A)


@pytest.mark.parametrize("a_type", "?bilfdgFD")
def test_types_are_scipys_and_only_floats_are_ours(cls, a_type, products):
    A = cls(dense(ROWS, COLS, dtype=a_type))
    for x_type in "?BilefdgFDGO":
        for X in (dense(COLS, dtype=x_type), dense(COLS, 6, dtype=x_type)):
            products.clear()
            assert_as_scipy(operator.matmul, A, X)
            assert len(products) == (np.result_type(a_type, x_type).char in "efdFD")


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (1, 1), (1, 3), (3, 1)], ids=str)
def test_degenerate_shapes(cls, shape):
    A = cls(np.ones(shape))
    for width in ((), (1,), (2,)):
        assert_as_scipy(operator.matmul, A, np.ones((shape[1], *width)))
        assert_as_scipy(lambda A, X: X @ A, A, np.ones((*width, shape[0])))


@pytest.mark.skipif(SCIPY < (1, 15), reason="this SciPy's arrays have two dimensions")
@pytest.mark.parametrize("shape", [(COLS,), (2, 3, COLS)], ids=str)
def test_other_dimensions_are_left_to_scipy(shape, products):
    A = sparse.coo_array(dense(*shape))
    for form in (A, A.tocsr()) if A.ndim == 1 else (A,):
        for X in (dense(COLS), dense(COLS, 1), dense(COLS, 4), dense(2, COLS, 4), dense(2)):
            assert_as_scipy(operator.matmul, form, X)
    assert products == []


DERIVED = {
    "T": lambda A: A.T,
    "adjoint": lambda A: A.T.conj(),
    "copy": lambda A: A.copy(),
    "copy.copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda A: pickle.loads(pickle.dumps(A)),
    "astype": lambda A: A.astype(np.float32),
    "tocsr": lambda A: A.tocsr(),
    "tocsc": lambda A: A.asformat("csc"),
    "tocoo": lambda A: A.tocoo(),
    "reshape": lambda A: A.reshape(COLS, ROWS),
    "rows": lambda A: A.tocsr()[2:7],
    "columns": lambda A: A.tocsc()[:, [4, 1, 1]],
    "mask": lambda A: A.tocsr()[:, np.arange(COLS) % 2 == 0],
    "block": lambda A: A.tocsr()[np.ix_([1, 5], [0, 2, 3])],
    "scaled": lambda A: -2 * A / 4,
    "power": lambda A: A.power(2),
    "sum": lambda A: A + A,
    "weighted": lambda A: A.multiply(dense(ROWS, 1)),
    "Gram": lambda A: A.T @ A,
}


@pytest.mark.parametrize("derive", DERIVED)
def test_derived_matrices_stay_accelerated(A, derive, products):
    assert_as_scipy(DERIVED[derive], A)
    B = DERIVED[derive](accelerate(A))
    X = dense(B.shape[1], 3)
    assert_array_equal(B @ X, B.toarray() @ X)
    assert products == [B.shape]


def test_other_methods_are_scipys(A):
    for method in ("tolil", "todok", "todia", "tobsr", "todense", "diagonal", "nonzero", "trace"):
        assert_as_scipy(operator.methodcaller(method), A)
    for method in ("sum", "max", "argmax"):
        for axis in (None, 0, 1):
            assert_as_scipy(operator.methodcaller(method, axis=axis), A)
    assert_as_scipy(lambda A: sparse.vstack([A, A]), A)
    assert_as_scipy(lambda A: A[3], A)
    assert_as_scipy(lambda A: A > 2, A)
    assert_as_scipy(lambda A: setattr(A, "dtype", np.int64) or A, A)


def test_a_copy_is_independent(A):
    B = accelerate(A)
    for other in (B.copy(), copy.deepcopy(B), B.conj(), B.astype(B.dtype)):
        other.data[:] = 0
    assert_array_equal(A.toarray(), dense(ROWS, COLS))


def test_scipys_constructor_undoes_it(A):
    plain = type(A)(accelerate(A))
    assert type(plain) is type(A) and np.shares_memory(plain.data, A.data)


def test_files_hold_plain_matrices(A, tmp_path):
    sparse.save_npz(tmp_path / "ours.npz", accelerate(A))
    sparse.save_npz(tmp_path / "theirs.npz", A)
    ours, theirs = (sparse.load_npz(tmp_path / name) for name in ("ours.npz", "theirs.npz"))
    assert type(ours) is type(theirs)
    io.mmwrite(tmp_path / "ours.mtx", accelerate(A))
    for loaded in (ours, io.mmread(tmp_path / "ours.mtx")):
        assert_array_equal(loaded.toarray(), A.toarray())


def drop_entries(A):
    A.data[::2] = 0
    A.eliminate_zeros()


def insert_entries(A):
    if A.format == "coo":
        A.setdiag(7)
    else:
        A[:, 2] = 7


EDITS = {
    "values": lambda A: A.data.fill(3),
    "scale": lambda A: operator.imul(A, 2),
    "new values": lambda A: setattr(A, "data", A.data.astype(np.float32) + 1),
    "indices": lambda A: (A.col if A.format == "coo" else A.indices).fill(0),
    "drop": drop_entries,
    "insert": insert_entries,
    "resize": lambda A: A.resize(ROWS - 4, COLS + 2),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("through", ["original", "accelerated"])
def test_an_edit_of_either_shows_in_both(A, edit, through):
    B, expected = accelerate(A), A.copy()
    assert_array_equal(B.T @ (B @ dense(COLS, 3)), A.T @ (A @ dense(COLS, 3)))
    EDITS[edit](A if through == "original" else B)
    EDITS[edit](expected)
    X, Z = dense(expected.shape[1], 3), dense(3, expected.shape[0])
    for edited in (A, B):
        assert_array_equal(edited @ X, expected @ X)
        assert_array_equal(Z @ edited, Z @ expected)


def test_an_index_out_of_range_is_an_error(A):
    B = accelerate(A)
    (A.col if A.format == "coo" else A.indices)[-1] = 1000
    with pytest.raises(ValueError, match="A is broken"):
        B @ dense(COLS, 3)


@pytest.mark.parametrize("solver", ["arpack", "lobpcg"])
def test_svds(cls, solver, products, scipy_products):
    M = dense(60, 40)
    values = linalg.svds(accelerate(cls(M)), 2, solver=solver, maxiter=200, random_state=0)[1]
    assert_allclose(values[::-1], np.linalg.svd(M, compute_uv=False)[:2])
    assert set(products) == {(60, 40), (40, 60)} and scipy_products == []


def test_the_spy_sees_scipys_products(A, scipy_products):
    for X in (dense(COLS), dense(COLS, 3)):
        scipy_products.clear()
        A @ X
        assert scipy_products


def test_a_subclass_shares_its_arrays_but_not_its_state(cls):
    A = type("Labelled", (cls,), {})(dense(ROWS, COLS))
    A.label = "counts"
    B = accelerate(A)
    assert isinstance(B, Accelerated) and not hasattr(B, "label")
    assert np.shares_memory(B.data, A.data)


@pytest.mark.parametrize("format", ["lil", "dok", "dia", "bsr"])
def test_other_formats_are_refused(format):
    with pytest.raises(TypeError, match=rf"not {format}_array: use accelerate\(A.tocsr\(\)\)"):
        accelerate(sparse.csr_array(np.eye(3)).asformat(format))


@pytest.mark.parametrize("A", [np.eye(3), [[1.0]], None, linalg.aslinearoperator(np.eye(3))])
def test_what_is_not_sparse_is_refused(A):
    with pytest.raises(TypeError, match="must be a SciPy sparse array or matrix"):
        accelerate(A)
