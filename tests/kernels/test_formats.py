"""Every registered format and each kind of schedule, on every instruction set, against float64."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from guard_page import guarded
from kernel_operands import EMULATED, dense, matrix, ragged, stacked
from scipy import sparse

import spmm_cy
from spmm_cy.core import _core
from spmm_cy.core._core import Packing, Schedule
from spmm_cy.formats import FORMATS
from spmm_cy.formats.blocked_sell import BlockedSell
from spmm_cy.formats.row_band_coo import RowBandCoo

pytestmark = pytest.mark.usefixtures("isa")

WIDTHS = [*range(1, 131), 255, 256, 257, 511, 512, 513, 600]  # 512: a tile of the longest SVE
BUILDERS = {format.name: format.build for format in FORMATS}
BUILDERS["row-band COO"] = RowBandCoo(band_rows=7).build  # these matrices then have many bands
# Several bands of several blocks, in slices of four rows or two, whatever the vector's length.
BUILDERS["blocked SELL"] = lambda A: BlockedSell(lanes_for(A, 4), 3, 8, band_rows=20).build(A)
BUILDERS["blocked SELL, narrow"] = lambda A: BlockedSell(lanes_for(A, 2), 3, 50).build(A)
BUILDERS["CSR, 64-bit"] = BUILDERS["CSR"]
# What runs CSR's loop again, or has no tiles, needs fewer widths.
FEW_WIDTHS = {"row-band COO": slice(3)}
REPEATS = ["CSR, 64-bit", "reordered CSR", "blocked SELL, narrow"]
FEW_WIDTHS |= dict.fromkeys(REPEATS * EMULATED, slice(None, None, 7))
HALVES = [np.float16, ml_dtypes.bfloat16]
TAKE_HALVES = [format.name for format in FORMATS if format.takes_halves]


def lanes_for(A, vectors):
    return max(16, vectors * _core.vector_bytes()) // A.values.itemsize


def build(A, kind):
    index = np.int64 if "64-bit" in kind else np.int32
    arrays = A.indptr.astype(index), A.indices.astype(index), A.data
    csr = _core.CsrStorage(*map(guarded, arrays), A.shape[1])
    assert csr.check(1) == np.diff(A.indptr).max(initial=0)
    return BUILDERS[kind](csr)


def widths(storage, wanted):
    """Or all that it takes, if those are few."""
    return wanted if storage.max_width >= max(wanted) else range(1, storage.max_width + 1)


def multiply(storage, X, Y, alpha=1.0, beta=0.0, threads=1, **knobs):
    schedule = Schedule(None, **{"panel": X.shape[1], "packing": Packing.DIRECT} | knobs)
    assert storage.multiply(X, Y, alpha, beta, threads, schedule)
    return Y


def nans(A, n):
    return guarded(np.full((A.shape[0], n), np.nan, A.dtype))


def assert_product(Y, A, X, alpha=1.0, plus=0.0):
    terms = np.diff(A.indptr)[:, None] + 3
    # No term is over 1, and each rounding is of a sum no larger than their number.
    bound = terms * np.finfo(A.dtype).eps * (abs(alpha) * terms + np.abs(plus))
    assert (np.abs(Y - (alpha * (A @ X.astype(np.float64)) + plus)) <= bound).all()


@pytest.mark.parametrize("kind", BUILDERS)
def test_every_width(kind, dtype):
    A = ragged(dtype)
    storage = build(A, kind)
    for n in widths(storage, WIDTHS[FEW_WIDTHS.get(kind, slice(None))]):
        X = dense(A.shape[1], n, dtype)
        Y = multiply(storage, X, nans(A, n), prefetch=n % 3 * 5, prefetch_l2=n % 3 == 2)
        assert_product(Y, A, X)


def scatter(A, order, index, X, Y, threads=1):
    """A as CSC, or as COO in that order."""
    coo = A.tocoo()
    keys = {"by rows": coo.row, "shuffled": coo.data}.get(order, coo.col)
    by = np.argsort(keys, kind="stable")
    row, col = coo.row[by], coo.col[by]
    if order == "csc":
        col = np.searchsorted(col, np.arange(A.shape[1] + 1))
    row, col, values = map(guarded, [row.astype(index), col.astype(index), coo.data[by]])
    assert _core.scatter((row, col, order == "csc", values), threads, X, Y, 1.0, 0.0)
    return Y


@pytest.mark.parametrize("order", ["csc", "by rows", "shuffled"])
def test_csc_and_coo_at_each_kind_of_width(order, dtype):
    A, lanes = (
        matrix([0, *range(30), 0, 700, 5], 23, dtype),
        _core.vector_bytes() // dtype().nbytes,
    )
    for n in sorted({1, 2, 3, 5, 7, *(k * lanes + d for k in (1, 2, 4, 8) for d in (0, 1))}):
        X = dense(A.shape[1], n, dtype)
        for index in (np.int32, np.int64):
            assert_product(scatter(A, order, index, X, nans(A, n)), A, X)


@pytest.mark.parametrize("order", ["csc", "by rows"])
def test_csc_and_coo_give_the_same_bits_on_any_threads(order, dtype):
    A, lanes = matrix([14] * 2000, 300, dtype), _core.vector_bytes() // dtype().nbytes
    for n in (1, 7, lanes):
        X = dense(300, n, dtype)
        alone, together = (
            scatter(A, order, np.int32, X, nans(A, n), threads) for threads in (1, 64)
        )
        assert_product(alone, A, X)
        assert np.array_equal(alone, together)


@pytest.mark.parametrize("kind", BUILDERS)
@pytest.mark.parametrize("cols", [50, 70_000], ids=["16-bit columns", "32-bit columns"])
def test_many_windows_and_threads_give_the_same_bits(kind, cols, dtype):
    rng = np.random.default_rng(2)
    A = matrix(np.minimum(rng.zipf(1.5, 2500) - 1, 200), cols, dtype)
    storage = build(A, kind)
    for n in widths(storage, [1, 2, 3] if EMULATED else [1, 2, 3, 8, 20]):
        X = dense(cols, n, dtype)
        Y = multiply(storage, X, nans(A, n))
        assert_product(Y, A, X)
        for threads in (2, 3):
            assert storage.threads(n, threads) == threads
            assert np.array_equal(multiply(storage, X, nans(A, n), threads=threads), Y)


@pytest.mark.parametrize(
    "kind", ["CSR", "SELL", "register tiles"] + ["reordered CSR", "blocked SELL"] * (not EMULATED)
)
@pytest.mark.parametrize("packing", Packing)
def test_panels_packing_and_streaming(kind, packing, dtype):
    A = matrix([0, 1, 2, 9, 30] * (4 if EMULATED else 120), 31, dtype)
    storage = build(A, kind)
    for n, panel in [
        (3, 3),
        (16, 16),
        (17, 16),
        (52, 16),
        (64, 32),
        (100, 100),
        (128, 64),
        (192, 192),
    ]:
        X = dense(31, n, dtype)
        plain = multiply(storage, X, nans(A, n), panel=panel)
        assert_product(plain, A, X)
        for stream, order in itertools.product([False, True], "CF"):
            knobs = {"panel": panel, "packing": packing, "stream": stream, "prefetch": 4}
            knobs["prefetch_l2"] = order == "C"
            Y = multiply(storage, np.asarray(X, order=order), nans(A, n), threads=3, **knobs)
            assert np.array_equal(Y, plain)


@pytest.mark.parametrize("offset", [16] if EMULATED else [8, 16, 32, 48], ids="{} bytes".format)
def test_where_x_lies_changes_no_bit(offset, dtype):
    A, lanes = ragged(dtype), 64 // np.dtype(dtype).itemsize
    storage = build(A, "CSR")
    for n, gap in itertools.product(lanes * np.array([*range(1, 11), 16]), [0, lanes]):
        X, old = dense(A.shape[1], n, dtype), dense(A.shape[0], n, dtype, seed=5)
        poison = np.full((len(X) + 2) * (n + gap) + lanes, np.nan, dtype)
        start = (offset - poison.ctypes.data) % 64 // poison.itemsize + n + gap
        misaligned = poison[start:][: len(X) * (n + gap)].reshape(len(X), -1)[:, :n]
        misaligned[:] = X
        scaled = {"alpha": 0.5, "beta": 2.0, "prefetch": 3, "prefetch_l2": True}
        for knobs in ({}, {"prefetch": 3, "stream": True}, scaled):
            results = [multiply(storage, x, guarded(old), **knobs) for x in (X, misaligned)]
            assert np.array_equal(*results)


@pytest.mark.parametrize("kind", BUILDERS)
def test_the_stride_of_a_vector_changes_no_bit(kind, dtype):
    A = ragged(dtype)
    storage, column = build(A, kind), dense(A.shape[1], 3, dtype)[::-1, 1:2]
    assert np.array_equal(*(multiply(storage, x, nans(A, 1)) for x in (column, column.copy())))


@pytest.mark.parametrize("kind", BUILDERS)
def test_alpha_and_beta(kind, dtype):
    A = ragged(dtype)
    storage = build(A, kind)
    for n in widths(storage, [1, 3, 16, 37, 140]):
        X, old = dense(A.shape[1], n, dtype), dense(A.shape[0], n, dtype, seed=5)
        assert_product(multiply(storage, X, nans(A, n), alpha=-2.0), A, X, -2.0)
        Y = multiply(storage, X, guarded(old), alpha=0.5, beta=3.0, stream=True)
        assert_product(Y, A, X, 0.5, 3.0 * old.astype(np.float64))


@pytest.mark.parametrize("kind", BUILDERS)
@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_nan_and_inf_reach_only_the_rows_that_use_them(kind, poison, dtype):
    A = ragged(dtype, cols=9)
    A.data[::7], A.data[3::7] = 0.0, -0.0  # a stored zero times Inf is NaN; padding is not
    storage = build(A, kind)
    for n, column in itertools.product(widths(storage, [1, 3, 20]), [0, 4, 8]):
        X = dense(9, n, dtype)
        X[column, 0] = poison
        Y = multiply(storage, X, nans(A, n))
        np.testing.assert_allclose(Y, A @ X, atol=1e-3, equal_nan=True)


@pytest.mark.parametrize("kind", BUILDERS)
@pytest.mark.parametrize("shape", [(0, 0), (0, 4), (4, 0), (1, 1), (70, 5)])
def test_a_matrix_without_entries(kind, shape, dtype):
    storage = build(sparse.csr_array(shape, dtype=dtype), kind)
    for n in widths(storage, [1, 5, 40]):
        X, Y = np.full((shape[1], n), np.nan, dtype), np.full((shape[0], n), np.nan, dtype)
        assert (multiply(storage, X, Y) == 0).all()


@pytest.mark.parametrize("kind", BUILDERS)
def test_a_storage_gives_back_its_arrays_and_takes_new_values(kind, dtype):
    A = matrix(np.random.default_rng(3).geometric(0.2, 1500) - 1, 80_000, dtype)
    for B in (A, A.sorted_indices(), ragged(dtype), ragged(dtype).sorted_indices()):
        assert_round_trip(B, kind)


def assert_round_trip(A, kind):
    storage, values = build(A, kind), A.data[::-1].copy()
    renewed = storage.with_values(values)
    assert all(map(np.array_equal, storage.arrays(), (A.indptr, A.indices, A.data)))
    assert all(map(np.array_equal, renewed.arrays(), (A.indptr, A.indices, values)))
    X, B = dense(A.shape[1], 1, A.dtype), sparse.csr_array((values, A.indices, A.indptr), A.shape)
    assert_product(multiply(renewed, X, nans(A, 1)), B, X)


def stencil(dtype):
    """Long runs of equal rows whose columns move on by one, between rows that break them."""
    height = 5 * _core.vector_bytes() // 8
    A = sparse.csr_array(sparse.diags([0.5] * 5, [0, 1, 3, 9, 70_000], (height, 70_000 + height)))
    A = stacked(
        A.astype(dtype), matrix([5, 4, 0, 300], A.shape[1], dtype), A.astype(dtype)[:, ::-1]
    )
    A.data[:] = np.random.default_rng(4).uniform(-1, 1, A.nnz)
    return A


@pytest.mark.parametrize("pattern", [ragged, stencil])
def test_rows_of_one_value_give_the_bits_that_stored_values_do(pattern, dtype):
    A = pattern(dtype)
    general = build(A, "SELL with gathers")
    assert_round_trip(A, "SELL with gathers")
    A.data[:] = np.repeat(np.linspace(-1, 1, A.shape[0]), np.diff(A.indptr))
    A.data[-1] = 0.25  # one slice needs all its values
    shared, stored = build(A, "SELL with gathers"), general.with_values(A.data)
    assert shared.nbytes < stored.nbytes
    assert_round_trip(A, "SELL with gathers")
    for n, poison in itertools.product(range(1, shared.max_width + 1), [0.5, np.inf]):
        X = dense(A.shape[1], n, dtype)
        X[0] = poison
        Y = multiply(shared, X, nans(A, n), prefetch=n % 2)
        np.testing.assert_allclose(Y, A @ X, atol=1e-4)
        np.testing.assert_array_equal(Y, multiply(stored, X, nans(A, n)))


def test_a_stencil_stores_few_indices(dtype):
    lanes = _core.vector_bytes() // dtype().nbytes
    A = sparse.csr_array(
        sparse.diags([0.5] * 30, range(30), (4 * lanes, 4 * lanes + 30)), dtype=dtype
    )
    A.data[::2] = 0.25
    regular, reversed = (build(B, "SELL with gathers").nbytes for B in (A, A[::-1]))
    assert reversed - regular == 30 * 4 * max(0, 2 * lanes - 4)


@pytest.mark.parametrize("kind", TAKE_HALVES)
@pytest.mark.parametrize("half", HALVES)
def test_a_16_bit_x_gives_the_bits_of_float32(kind, half):
    A, lanes = ragged(np.float32), _core.vector_bytes() // 4
    storage = build(A, kind)
    edges = {k * lanes + d for k in (1, 2, 3, 4, 8, 9, 12, 16) for d in (-1, 0, 1)}
    for n in sorted(edges - {0, 1} | {2, 5, 6}) if EMULATED else [*range(2, 140), *edges - {0, 1}]:
        X, old = (guarded(dense(rows, n, np.float32).astype(half)) for rows in A.shape[::-1])
        knobs = {"prefetch": n % 2 * 4, "stream": n % 3 > 0}
        knobs |= {"packing": Packing.SHARED if n % 5 == 0 else Packing.DIRECT}
        knobs |= {"alpha": 0.5, "beta": 2.0} if n % 7 < 2 else {}
        expected = multiply(storage, X.astype(np.float32), old.astype(np.float32), **knobs)
        Y = multiply(storage, X, guarded(old.astype(np.float32)), **knobs)
        assert np.array_equal(Y, expected)
        assert np.array_equal(multiply(storage, X, old, **knobs), expected.astype(half))


@pytest.mark.parametrize("half", HALVES)
def test_every_16_bit_number_is_widened_exactly_and_rounded_to_even(half):
    X = np.arange(1 << 16, dtype=np.uint16).view(half).reshape(1, -1)
    # Halfway to the next number, around it, past the largest, and a NaN that could carry.
    eps, carrying = float(ml_dtypes.finfo(half).eps), np.uint32(0x7FFFFFFF).view(np.float32)
    factors = np.array([1, 1 + eps / 2, 1.5, 1 - eps / 4, 0.3, 2.0**-12, carrying], np.float32)
    storage = build(sparse.csr_array(factors[:, None]), "CSR")
    with np.errstate(all="ignore"):
        exact = factors[:, None] * X.astype(np.float32)
        for dtype in (np.float32, half):
            Y = multiply(storage, X, np.zeros(exact.shape, dtype))
            np.testing.assert_array_equal(*(M.astype(dtype).astype(np.float32) for M in (Y, exact)))


@pytest.mark.parametrize("kind", sorted(BUILDERS.keys() - {*TAKE_HALVES, "blocked SELL, narrow"}))
def test_a_kernel_without_a_16_bit_variant_refuses_it(kind):
    A = ragged(np.float32)
    X, Y = np.ones((A.shape[1], 1), np.float16), nans(A, 1)
    assert not build(A, kind).multiply(X, Y, 1.0, 0.0, 1, Schedule(None, 1, Packing.DIRECT))
    assert np.isnan(Y).all()


@pytest.mark.parametrize("kind", [format.name for format in FORMATS])
def test_a_row_over_the_limit_is_left_to_the_plan(kind, dtype):
    A = ragged(dtype)
    storage = BUILDERS[kind](_core.CsrStorage(A.indptr, A.indices, A.data, A.shape[1], 100))
    X = dense(A.shape[1], 1, dtype)
    Y = multiply(storage, X, nans(A, 1))
    A.data[np.repeat(np.diff(A.indptr) > 100, np.diff(A.indptr))] *= not storage.skips_long_rows
    assert_product(Y, A, X)


@pytest.mark.parametrize("other", [np.complex64, np.int64, ">f8"])
def test_a_type_is_not_mistaken_for_another_of_its_size(other):
    A, schedule = ragged(np.float64), Schedule(None, 2, Packing.DIRECT)
    X, Y = dense(A.shape[1], 2, np.float64), nans(A, 2)
    for types in set(itertools.product([np.float64, other], repeat=3)) - {(np.float64,) * 3}:
        values, x, y = map(np.ndarray.view, (A.data, X, Y), types)
        storage = _core.CsrStorage(A.indptr, A.indices, values, A.shape[1])
        assert not storage.multiply(x, y, 1.0, 0.0, 1, schedule)
    assert np.isnan(Y).all()


def test_a_huge_row_is_shared_out_and_keeps_its_bits(dtype):
    A = matrix([2, 20_000, 0, 1, 17_000, *[1] * 300], 40, dtype)
    for n in (1, 3, 20):
        X, P = dense(40, n, dtype), spmm_cy.plan(A, n)
        for product in (P.matmul, lambda X, threads: spmm_cy.spmm(A, X, threads=threads)):
            Y = product(X, threads=1)
            np.testing.assert_allclose(Y, A.astype(np.float64) @ X, atol=1e-2)
            assert np.array_equal(product(X, threads=3), Y)
