"""Operands for the kernel tests."""

import os

import numpy as np
from guard_page import guarded
from scipy import sparse

EMULATED = os.environ.get("SPMM_CY_TEST_EMULATED") == "1"


def matrix(lengths, cols, dtype, seed=0):
    """Its columns are unsorted and may repeat, and the last is used."""
    rng = np.random.default_rng(seed)
    indptr = np.r_[0, np.cumsum(lengths)].astype(np.int32)
    indices = rng.integers(cols, size=indptr[-1], dtype=np.int32)
    indices[-1:] = cols - 1
    values = rng.uniform(-1, 1, indptr[-1]).astype(dtype)
    return sparse.csr_array((values, indices, indptr), shape=(len(lengths), cols))


def ragged(dtype, cols=23):
    """Rows of each small length, runs of equal ones, empty ones, and one far longer. Then come
    sorted rows that share columns in every pattern of three, and some that share all."""
    A = matrix([0, *range(18), 0, 0, *[3] * 9, 150, 0, 5], cols, dtype)
    used = np.arange(1, cols + 1) >> np.arange(3)[:, None] & 1
    shared = sparse.csr_array(np.r_[used, used[[0, 0, 0, 1, 1]]].astype(dtype))
    shared.data *= np.linspace(-1, 1, shared.nnz)
    return stacked(A, shared)


def stacked(*parts):
    """Unlike SciPy's vstack, it leaves the entries as they are."""
    values, indices = (np.concatenate([getattr(A, k) for A in parts]) for k in ("data", "indices"))
    indptr = np.cumsum(np.concatenate([[0], *(np.diff(A.indptr) for A in parts)]), dtype=np.int32)
    return sparse.csr_array((values, indices, indptr), shape=(len(indptr) - 1, parts[0].shape[1]))


def dense(rows, n, dtype, seed=1):
    return guarded(np.random.default_rng(seed).uniform(-1, 1, (rows, n)).astype(dtype))
