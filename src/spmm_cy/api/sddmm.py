"""`sddmm`: the sampled dense-dense product."""

from typing import Any

import numpy as np
from scipy import sparse

from ..core import _core
from ..core._core import KERNEL_TYPES, as_reals
from ..core.sparse import Array, Csr
from .conversion import checked_csr
from .operands import for_scipy, product_type, thread_count
from .plans import Plan


def sddmm(A: Any, U: Any, V: Any, *, threads: int | None = None) -> sparse.csr_array:
    """`U @ V.T` at the entries of `A`, as a new CSR array. A's values play no part.

    Parameters
    ----------
    A : SciPy sparse array or matrix, or Plan
        If it is CSR or a plan, the result's entries are in its order, duplicates included.
    U, V : array_like
        Matrices of one width. U has a row for each row of A, and V for each column.
    threads : int, optional
        The most to use, as in `spmm`.
    """
    A = A.tocsr() if isinstance(A, Plan) else A
    result, max_threads = checked_csr(A).to_scipy(), thread_count(threads)
    if sparse.issparse(U) or sparse.issparse(V):
        raise TypeError("U and V must be dense: use toarray()")
    U, V = for_scipy(np.asarray(U)), for_scipy(np.asarray(V))
    if not (U.ndim == V.ndim == 2 and (len(U), len(V), U.shape[1]) == (*A.shape, V.shape[1])):
        raise ValueError(
            f"dimension mismatch: for an A of the shape {A.shape}, U must be ({A.shape[0]}, k) "
            f"and V ({A.shape[1]}, k), but they are {U.shape} and {V.shape}"
        )
    dtype = product_type(U.dtype, V.dtype)
    U, V = (np.require(M, dtype, ["C", "A"]) for M in (U, V))
    result.data, result.indices = np.zeros(result.nnz, dtype), _core.copy(result.indices)
    if A.format != "csr":
        result.sum_duplicates()

    csr = Csr(result.indptr, result.indices, result.data, len(V))
    if dtype not in KERNEL_TYPES:
        for u, v in zip(U.T, V.T, strict=True):
            result.data += u.repeat(np.diff(csr.indptr)) * v[csr.indices]
    elif dtype.kind == "c":  # Re(uv) and Im(uv) are the real dot products of u* and iu* with v
        part = csr._replace(values=np.empty(result.nnz, U.real.dtype))
        result.data.real = _sampled(part, as_reals(U.conj()), as_reals(V), max_threads)
        swapped = np.stack([U.imag, U.real], axis=2).reshape(len(U), 2 * U.shape[1])
        result.data.imag = _sampled(part, swapped, as_reals(V), max_threads)
    else:
        _sampled(csr, U, V, max_threads)
    return result


def _sampled(csr: Csr, U: Array, V: Array, threads: int) -> Array:
    _core.sddmm(_core.CsrStorage(*csr), U, V, threads)
    return csr.values
