"""The product of a matrix that is seen once: straight from the caller's arrays."""

from functools import lru_cache
from typing import Any

import numpy as np

from ..kernels import _tuned
from ..planning.planner import choose
from ..planning.schedule import Problem, Schedule
from . import runtime
from .long_rows import LongRows, longest_whole_row
from .operands import TUNED_TYPES, as_dense, product_type, run_tuned, scale_into, thread_count
from .sparse import Array, Csr, as_row, to_csr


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
        CSR is read in place. Other formats are converted at every call: `plan` does that once.
    X : array_like
        A vector or a matrix, in any order.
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
        Y = _tuned.multiply_scipy(A, X, alpha, threads, _schedule)
        if Y is not None:
            return Y
    if getattr(A, "ndim", None) == 1 and hasattr(A, "tocoo"):  # a sparse vector is one row
        return scale_into(out, spmm(as_row(A), X, threads=threads)[0], alpha, beta)

    csr = to_csr(A)
    X, team = as_dense(X, csr.cols), thread_count(threads)
    dtype = product_type(csr.values.dtype, X.dtype)
    if dtype not in TUNED_TYPES:
        csr.check()
        return scale_into(out, csr.to_scipy() @ X, alpha, beta)

    if csr.values.dtype != dtype:
        csr = csr._replace(values=csr.values.astype(dtype))
    if out is not None and any(np.may_share_memory(out, array) for array in csr[:3]):
        csr = Csr(csr.indptr.copy(), csr.indices.copy(), csr.values.copy(), csr.cols)
    layout = _tuned.Rows(*csr)
    longest, nnz = layout.check(team), len(csr.indices)
    if longest < 0:
        csr.refuse()
    limit = longest_whole_row(nnz)
    layout.skip_rows_over(limit)

    def multiply(X: Array, Y: Array, alpha: float, beta: float) -> int:
        n = X.shape[1] if X.ndim == 2 else 1
        strided = n > 1 and X.strides[1] != X.itemsize
        schedule, _ = _schedule(len(Y), csr.cols, nnz, n, X.itemsize, strided)
        used = layout.multiply(X, Y, alpha, beta, team, schedule)
        if used and longest > limit:
            LongRows.of(csr, limit).add_to(Y, X, alpha, team, schedule)
        return used

    return run_tuned(multiply, len(csr.indptr) - 1, X, dtype, out, alpha, beta)


@lru_cache(maxsize=1024)
def _schedule(
    rows: int, cols: int, nnz: int, n: int, itemsize: int, strided: bool = False
) -> tuple[Schedule, int]:
    """And the longest row that runs whole."""
    problem = Problem(rows, cols, nnz, max(n, 1), itemsize, reuse=None, strided=strided)
    return choose(problem, runtime.target()), longest_whole_row(nnz)
