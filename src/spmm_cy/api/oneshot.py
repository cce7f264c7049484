"""The product of a matrix that is seen once: straight from the caller's arrays."""

from copy import deepcopy
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np

from ..core import _core, runtime
from ..planner.choice import choose
from ..planner.schedule import Problem, Schedule
from .long_rows import LongRows, longest_whole_row
from .operands import (
    TUNED_TYPES,
    DType,
    as_dense,
    product_type,
    run_tuned,
    scale_into,
    stacked,
    thread_count,
    width_of,
)
from .sparse import Array, Csr, Entries, as_row, checked_csr, shape_of, to_csr, to_entries

Arrays = TypeVar("Arrays", Csr, Entries)


def spmm(
    A: Any,
    X: Any,
    *,
    out: Array | None = None,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    threads: int | None = None,
) -> Array:
    """`alpha * (A @ X) + beta * out`, with SciPy's shapes and types.

    Parameters
    ----------
    A : SciPy sparse array or matrix
        CSR, CSC and COO are read in place. Others are converted at every call, which `plan` does
        once.
    X : array_like
        A vector, a matrix in any order, or a stack of matrices.
    out : ndarray, optional
        Receives the result, and is returned. It has the result's shape and type.
    alpha, beta : number
        With `beta=0`, what `out` held is not read, so it may be NaN.
    threads : int, optional
        The most to use; by default `info()["threads"]`. It changes no bit of the result.

    Raises
    ------
    ValueError, TypeError
        If the operands do not fit, or A's arrays are broken. Nothing has been written then.
    """
    if out is None and type(beta) is float and beta == 0:
        Y = _core.multiply_scipy(A, X, alpha, threads, _schedule)
        if Y is not None:
            return Y
    if getattr(A, "ndim", None) == 1 and hasattr(A, "tocoo"):  # a sparse vector is one row
        Y = spmm(as_row(A), X, threads=threads)
        return scale_into(out, Y.take(0, axis=max(Y.ndim - 2, 0)), alpha, beta)

    rows, cols = shape_of(A)
    X, team = as_dense(X, cols), thread_count(threads)
    if X.ndim > 2:
        return scale_into(out, stacked(partial(spmm, A, threads=threads), X), alpha, beta)
    dtype = product_type(A.dtype, X.dtype)
    if dtype not in TUNED_TYPES:
        return scale_into(out, checked_csr(A).to_scipy() @ X, alpha, beta)

    row_bytes = width_of(X)[0] * dtype.itemsize
    if A.format in ("csc", "coo") and _core.scatter_pays(np.size(A.data), row_bytes):
        multiply = partial(_multiply_or_refuse, A, _apart(to_entries(A), dtype, out), team)
    else:
        multiply = partial(multiply_csr, _apart(to_csr(A, team), dtype, out), team)
    return run_tuned(multiply, rows, X, dtype, out, alpha, beta)


def multiply_csr(csr: Csr, threads: int, X: Array, Y: Array, alpha: float, beta: float) -> int:
    layout, nnz = _core.Rows(*csr), len(csr.indices)
    longest = layout.check(threads)
    if longest < 0:
        csr.refuse()
    n, strided = width_of(X)
    schedule, limit = _schedule(len(Y), csr.cols, nnz, n, X.itemsize, strided)
    layout.skip_rows_over(limit)
    used = layout.multiply(X, Y, alpha, beta, threads, schedule)
    if used and longest > limit:
        LongRows.of(csr, limit).add_to(Y, X, alpha, threads, schedule)
    return used


def multiply_entries(
    entries: Entries, threads: int, X: Array, Y: Array, alpha: float, beta: float
) -> int:
    X = np.ascontiguousarray(X) if width_of(X)[1] else X
    return _core.scatter(*entries, X, Y, alpha, beta, threads)


def _multiply_or_refuse(
    A: Any, entries: Entries, threads: int, X: Array, Y: Array, alpha: float, beta: float
) -> int:
    used = multiply_entries(entries, threads, X, Y, alpha, beta)
    if not used and Y.flags.c_contiguous:
        to_csr(A, threads).check()  # which says what is broken, if anything is
    return used


def _apart(A: Arrays, dtype: DType, out: Any) -> Arrays:
    """In the product's type, and with no array that writing `out` would change."""
    A = A._replace(values=A.values.astype(dtype, copy=False))
    overlap = out is not None and any(np.may_share_memory(out, field) for field in A)
    return deepcopy(A) if overlap else A


@lru_cache(maxsize=1024)
def _schedule(
    rows: int, cols: int, nnz: int, n: int, itemsize: int, strided: bool = False
) -> tuple[Schedule, int]:
    """And the longest row that runs whole."""
    problem = Problem(rows, cols, nnz, max(n, 1), itemsize, reuse=None, strided=strided)
    return choose(problem, runtime.target()), longest_whole_row(nnz)
