"""`spmm`: a one-shot product, computed directly from the caller's arrays."""

from collections.abc import Callable
from copy import deepcopy
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np

from ..analysis.problem import Problem
from ..core import _core
from ..core._core import KERNEL_TYPES, Schedule
from ..core.sparse import Array, Coo, Csr, max_row_length
from ..hardware.topology import detect
from ..perfmodel.defaults import this_machine
from ..planner.choice import choose
from .conversion import as_row, checked_csr, shape_of, to_coo, to_csr
from .long_rows import LongRows
from .operands import (
    DType,
    Width,
    as_dense,
    check_reduce,
    for_scipy,
    product_type,
    reduced_type,
    run_kernels,
    scale_into,
    stacked,
    thread_count,
    values_type,
    width_of,
)
from .scatter import multiply_coo, scatters

Arrays = TypeVar("Arrays", Csr, Coo)


def spmm(
    A: Any,
    X: Any,
    *,
    out: Array | None = None,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    threads: int | None = None,
    reduce: str = "sum",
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
    reduce : {"sum", "mean", "max", "min"}
        How the terms `A[i, j] * X[j]` of a row's stored entries are combined. As in PyTorch, an
        empty row gives 0, and a NaN among the terms gives NaN.

    Raises
    ------
    ValueError, TypeError
        If the operands do not fit, or A's arrays are broken. Nothing has been written then.
    """
    if reduce != "sum":
        check_reduce(reduce)
    elif out is None and type(beta) is float and beta == 0:
        Y = _core.multiply_scipy(A, X, alpha, threads, _schedule)
        if Y is not None:
            return Y
    if getattr(A, "ndim", None) == 1 and hasattr(A, "tocoo"):  # a sparse vector is one row
        Y = spmm(as_row(A), X, threads=threads, reduce=reduce)
        return scale_into(out, Y.take(0, axis=max(Y.ndim - 2, 0)), alpha, beta)

    rows, cols = shape_of(A)
    X, max_threads = as_dense(X, cols), thread_count(threads)
    if X.ndim > 2:
        product = partial(spmm, A, threads=threads, reduce=reduce)
        return scale_into(out, stacked(product, X), alpha, beta)
    dtype = reduced_type(product_type(A.dtype, X.dtype), reduce)
    if dtype not in KERNEL_TYPES:
        return scale_into(out, checked_csr(A).to_scipy() @ for_scipy(X), alpha, beta)

    own = partial(_unaliased, dtype=values_type(A.dtype, dtype), out=out)
    row_bytes = width_of(X).n * dtype.itemsize
    if A.format in ("csc", "coo") and reduce == "sum" and scatters(A, row_bytes):
        multiply = partial(_multiply_or_refuse, A, own(to_coo(A)), max_threads)
    else:
        multiply = partial(multiply_csr, own(to_csr(A, max_threads)), max_threads, reduce=reduce)
    return run_kernels(multiply, rows, X, dtype, out, alpha, beta)


def multiply_csr(
    csr: Csr,
    threads: int,
    X: Array,
    Y: Array,
    alpha: float,
    beta: float,
    reduce: str = "sum",
    argmax: Array | None = None,
) -> int:
    if X.itemsize == 2 and csr.indices.itemsize == 8:  # no such kernel is compiled
        return 0
    n, strided, half, _ = width_of(X)
    dtype = csr.values.real.dtype
    schedule, limit = _schedule(*csr.shape, len(csr.indices), n, dtype, strided, half)
    storage = _core.CsrStorage(*csr, limit)
    longest = storage.check(threads)
    if longest < 0:
        csr.refuse()
    run: Callable[..., int] = storage.multiply
    if longest > limit:
        run = partial(LongRows.of(csr, limit).multiply, storage)
    return run(X, Y, alpha, beta, threads, schedule, reduce, argmax)


def _multiply_or_refuse(
    A: Any, coo: Coo, threads: int, X: Array, Y: Array, alpha: float, beta: float
) -> int:
    used = multiply_coo(coo, threads, X, Y, alpha, beta)
    if not used and X.dtype == Y.dtype == coo.values.real.dtype and Y.flags.c_contiguous:
        to_csr(A, threads).check()  # raises an error that names the fault, if A has one
    return used


def _unaliased(A: Arrays, dtype: DType, out: Any) -> Arrays:
    """Casts A to the product's type, and copies it if writing `out` would change its arrays."""
    A = A._replace(values=A.values.astype(dtype, copy=False))
    overlap = out is not None and any(np.may_share_memory(out, field) for field in A)
    return deepcopy(A) if overlap else A


@lru_cache(maxsize=1024)
def _schedule(
    rows: int, cols: int, nnz: int, n: int, dtype: DType, strided: bool = False, half: bool = False
) -> tuple[Schedule, int]:
    """Returns the schedule, and the length above which a row is split."""
    size, width = map(_rounded, (rows, cols, nnz)), Width(max(n, 1), strided, half)
    return _chosen(*size, dtype, width), max_row_length(rows, nnz, detect().all_cpus)


def _rounded(count: int) -> int:
    """Keeps three bits, so that matrices of similar size, as in minibatches, share one choice."""
    dropped = max(0, count.bit_length() - 3)
    return -(-count >> dropped) << dropped


@lru_cache(maxsize=1024)
def _chosen(rows: int, cols: int, nnz: int, dtype: DType, width: Width) -> Schedule:
    problem = Problem(rows, cols, nnz, width.n, dtype, width.strided, half=width.half)
    return choose(problem, this_machine())
