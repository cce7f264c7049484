"""Any SciPy sparse matrix as checked CSR arrays.

SciPy's own conversions trust the indices, and read out of bounds if they are wrong. So each format
is checked before it is converted.
"""

from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..kernels import _tuned

Array = NDArray[Any]
INT32, INT64 = np.dtype(np.int32), np.dtype(np.int64)


class Csr(NamedTuple):
    """Contiguous, aligned arrays with one type of index. They may be the caller's own."""

    indptr: Array
    indices: Array
    values: Array
    cols: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.cols

    def to_scipy(self) -> sparse.csr_array:
        first, end = self.indptr[0], self.indptr[-1]
        arrays = self.values[first:end], self.indices[first:end], self.indptr - first
        return sparse.csr_array(arrays, shape=self.shape)

    def check(self) -> None:
        if _tuned.Rows(*self).check(0) < 0:
            self.refuse()

    def refuse(self) -> NoReturn:
        """Says what is wrong with arrays that failed their check."""
        indptr, stored = self.indptr, min(len(self.indices), len(self.values))
        if indptr[0] < 0 or (indptr[1:] < indptr[:-1]).any():
            raise ValueError("A is broken: its index pointers are negative or go down")
        if indptr[-1] > stored:
            raise ValueError(
                f"A is broken: its index pointers reach {indptr[-1]}, past its {stored} entries"
            )
        used = self.indices[indptr[0] : indptr[-1]]
        wrong = used.min() if used.min() < 0 else used.max()
        raise ValueError(f"A is broken: it holds the index {wrong}, outside 0 to {self.cols - 1}")


def to_csr(A: Any) -> Csr:
    """The pointers and indices of a matrix that is CSR already are left for the caller to check."""
    if not sparse.issparse(A):
        raise TypeError(f"A must be a SciPy sparse array or matrix, not {type(A).__name__}")
    if len(A.shape) != 2:
        raise ValueError(f"A must have two dimensions, not the shape {A.shape}")
    if A.format == "coo":
        return _from_coordinates(A)
    if A.format != "csr":
        _check_other(A)
        A = A.tocsr()
    return _compressed(A.indptr, A.indices, A.data, *A.shape)


def _compressed(indptr: Any, indices: Any, values: Any, rows: int, cols: int) -> Csr:
    indptr, indices = _integers(indptr), _integers(indices)
    if indptr.dtype != indices.dtype:
        indptr, indices = indptr.astype(INT64, copy=False), indices.astype(INT64, copy=False)
    if len(indptr) != rows + 1:
        raise ValueError(f"A is broken: it has {len(indptr)} index pointers, not {rows + 1}")
    return Csr(indptr, indices, _plain(values), cols)


def _plain(array: Any) -> Array:
    plain = np.asarray(array)
    if plain.ndim != 1:
        raise ValueError(f"A is broken: one of its arrays has the shape {plain.shape}")
    if plain.flags.carray:
        return plain
    return np.require(plain, requirements=["C", "A"])


def _integers(array: Any) -> Array:
    plain = _plain(array)
    if plain.dtype is INT32 or plain.dtype is INT64:
        return plain
    if plain.dtype.kind not in "iu":
        raise ValueError(f"A is broken: its indices are {plain.dtype}, not integers")
    return plain.astype(INT32 if np.can_cast(plain.dtype, INT32) else INT64, copy=False)


def _from_coordinates(A: Any) -> Csr:
    """Repeated entries stay apart: summed in a narrow type, they would not give SciPy's product."""
    (rows, cols), row, col, values = A.shape, _integers(A.row), _integers(A.col), _plain(A.data)
    if not len(row) == len(col) == len(values):
        raise ValueError("A is broken: its rows, columns and values differ in number")
    one_a_column = np.arange(len(row) + 1, dtype=row.dtype if len(row) < 2**31 - 1 else INT64)
    _compressed(one_a_column, row, values, len(row), rows).check()
    # With each entry in a column of its own, turning CSC into CSR is a counting sort by row.
    by_row = sparse.csc_array((values, row, one_a_column), shape=(rows, len(row))).tocsr()
    return _compressed(by_row.indptr, col[by_row.indices], by_row.data, rows, cols)


def _check_other(A: Any) -> None:
    rows, cols = A.shape
    if A.format in ("csc", "bsr"):
        if A.format == "csc":
            compressed = _compressed(A.indptr, A.indices, A.data, cols, rows)
        elif A.data.ndim == 3 and all(A.blocksize) and not np.mod(A.shape, A.blocksize).any():
            blocks = (int(size) for size in np.floor_divide(A.shape, A.blocksize))
            compressed = _compressed(A.indptr, A.indices, A.data[:, 0, 0], *blocks)
        else:
            raise ValueError("A is broken: its blocks do not tile its shape")
        compressed.check()
        if compressed.indptr[0] != 0:
            raise ValueError("A is broken: its index pointers do not start at 0")
    elif A.format == "lil":
        lengths = [len(row) for row in A.rows]
        if len(lengths) != rows or lengths != [len(row) for row in A.data]:
            raise ValueError("A is broken: its lists of columns and of values differ in length")
    elif A.format == "dia":
        offsets = _integers(A.offsets)
        if A.data.ndim != 2 or not len(A.data) == len(offsets) == len(np.unique(offsets)):
            raise ValueError("A is broken: its diagonals and offsets do not match")
