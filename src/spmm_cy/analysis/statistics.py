"""What the rows of a matrix look like: their lengths, their skew and their strata."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .strata import STRATA


def describe(A: csr_array) -> dict[str, Any]:
    """Returns the matrix's row of matrices.csv, in plain types. Undefined statistics are 0."""
    lengths = np.diff(A.indptr).astype(np.int64)
    nnz = int(lengths.sum())
    mean = nnz / max(lengths.size, 1)
    std = float(lengths.std()) if nnz else 0.0
    members = {name: _members(lengths, name) for name in STRATA}
    return {
        "rows": int(A.shape[0]),
        "cols": int(A.shape[1]),
        "nnz": nnz,
        "row_mean": mean,
        "row_std": std,
        "row_cv": std / mean if nnz else 0.0,
        "row_skewness": float(np.mean((lengths - mean) ** 3)) / std**3 if std else 0.0,
        "row_gini": gini(lengths),
        "row_max": int(lengths.max(initial=0)),
        **{f"share_{name}": int(lengths[m].sum()) / max(nnz, 1) for name, m in members.items()},
        **{f"rows_{name}": int(m.sum()) for name, m in members.items()},
        "rows_empty": int((lengths == 0).sum()),
        "content_hash": content_hash(A),
    }


def gini(lengths: NDArray[np.int64]) -> float:
    """Returns 0 if all rows are equally long, and nearly 1 if one row holds every entry."""
    count = lengths.size
    if count == 0 or lengths.min() == lengths.max():
        return 0.0
    ranks = np.arange(1.0 - count, count, 2)
    return float((ranks * np.sort(lengths)).sum() / count / lengths.sum())


def content_hash(A: csr_array) -> str:
    """Hashes the shape, pattern and values, independently of the widths of their types."""
    digest = hashlib.sha256(repr(tuple(map(int, A.shape))).encode())
    values = "<c16" if A.dtype.kind == "c" else "<f8"
    block = 1 << 18
    for array, widest in ((A.indptr, "<i8"), (A.indices, "<i8"), (A.data, values)):
        for start in range(0, array.size, block):
            digest.update(array[start : start + block].astype(widest))
    return digest.hexdigest()[:16]


def stratum(A: csr_array, name: str) -> csr_array:
    """Returns the rows of one stratum, in their order, with all of A's columns."""
    if name not in STRATA:
        raise ValueError(f"no stratum {name!r}: use {', '.join(STRATA)}")
    lengths = np.diff(A.indptr)
    rows = _members(lengths, name)
    entries = np.repeat(rows, lengths)
    indptr = np.concatenate([[0], np.cumsum(lengths[rows])]).astype(A.indptr.dtype)
    shape = indptr.size - 1, A.shape[1]
    return csr_array((A.data[entries], A.indices[entries], indptr), shape=shape)


def _members(lengths: NDArray[np.int64], name: str) -> NDArray[np.bool_]:
    least, most = STRATA[name]
    return (least <= lengths) & (lengths <= most)
