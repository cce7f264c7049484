"""Converts any SciPy sparse matrix to validated arrays.

SciPy's own conversions trust the indices, and read out of bounds if they are wrong. So each format
is checked before it is converted."""

from typing import Any

import numpy as np
from scipy import sparse

from ..core import _core
from ..core.sparse import Array, Coo, Csr

INT32, INT64 = np.dtype(np.int32), np.dtype(np.int64)


def shape_of(A: Any) -> tuple[int, int]:
    if not sparse.issparse(A):
        raise TypeError(f"A must be a SciPy sparse array or matrix, not {type(A).__name__}")
    if len(A.shape) != 2:
        raise ValueError(f"A must have two dimensions, not the shape {A.shape}")
    return A.shape  # type: ignore[no-any-return]


def to_coo(A: Any) -> Coo:
    """Returns the arrays of a CSC or COO matrix. The caller must validate pointers and indices."""
    if A.format == "csc":
        indptr, row, values, _ = compressed(A.indptr, A.indices, A.data, *A.shape[::-1])
        return Coo(row, indptr, True, values)
    row, col, values = _coordinates(A.row, A.col, A.data)
    return Coo(*_same_dtype(row, col), False, values)


def to_csr(A: Any, threads: int = 0) -> Csr:
    """Converts A to CSR. If it is CSR already, the caller must validate pointers and indices."""
    rows, cols = shape_of(A)
    if A.format == "csc":
        return transposed(_checked_compressed(A.indptr, A.indices, A.data, cols, rows), threads)
    if A.format == "coo":
        return _from_coordinates(A.row, A.col, A.data, *A.shape)
    if A.format == "dia":
        return _from_diagonals(_integers(A.offsets), np.asarray(A.data), *A.shape)
    if A.format != "csr":
        A = _checked(A).tocsr()
    return compressed(A.indptr, A.indices, A.data, *A.shape)


def transposed(csr: Csr, threads: int = 0) -> Csr:
    """Returns the transpose as CSR. The arrays must have been validated."""
    csr = compact(csr)
    if csr.indices.dtype == INT32 and csr.values.dtype in _core.KERNEL_TYPES:
        return Csr(*_core.transpose(_core.CsrStorage(*csr), threads), csr.shape[0])
    return compact(to_csr(csr.to_scipy().T.tocsr()))


def compact(csr: Csr) -> Csr:
    """Drops unused entries, and narrows the indices to 32 bits if they fit."""
    first, end = int(csr.indptr[0]), int(csr.indptr[-1])
    index = INT32 if max(end, *csr.shape) <= np.iinfo(INT32).max else INT64
    indptr = (csr.indptr - first if first else csr.indptr).astype(index, copy=False)
    indices = csr.indices[first:end].astype(index, copy=False)
    return Csr(indptr, indices, csr.values[first:end], csr.cols)


def checked_csr(A: Any) -> Csr:
    csr = to_csr(A)
    csr.check()
    if csr.values.dtype.kind not in "biufc":
        raise TypeError(f"a matrix of {csr.values.dtype} cannot be multiplied")
    return compact(csr)


def as_row(vector: Any) -> Any:
    """Converts a one-dimensional sparse array to a matrix of one row."""
    if vector.format == "csr":
        csr = compressed(vector.indptr, vector.indices, vector.data, 1, *vector.shape)
    else:
        vector = vector.tocoo()
        (col,) = vector.coords
        csr = _from_coordinates(np.zeros_like(col), col, vector.data, 1, *vector.shape)
    csr.check()
    return csr.to_scipy()


def compressed(indptr: Any, indices: Any, values: Any, rows: int, cols: int) -> Csr:
    """Gives the arrays the types and layout of `Csr`. The caller must validate their contents."""
    indptr, indices = _same_dtype(_integers(indptr), _integers(indices))
    if len(indptr) != rows + 1:
        raise ValueError(f"A is broken: it has {len(indptr)} index pointers, not {rows + 1}")
    return Csr(indptr, indices, _as_vector(values), cols)


def _coordinates(row: Any, col: Any, values: Any) -> tuple[Array, Array, Array]:
    row, col, values = _integers(row), _integers(col), _as_vector(values)
    if not len(row) == len(col) == len(values):
        raise ValueError("A is broken: its rows, columns and values differ in number")
    return row, col, values


def _same_dtype(first: Array, second: Array) -> tuple[Array, Array]:
    if first.dtype == second.dtype:
        return first, second
    return first.astype(INT64, copy=False), second.astype(INT64, copy=False)


def _as_vector(array: Any) -> Array:
    plain = np.asarray(array)
    if plain.ndim != 1:
        raise ValueError(f"A is broken: one of its arrays has the shape {plain.shape}")
    if plain.flags.carray and plain.dtype.isnative:
        return plain
    return np.require(plain, plain.dtype.newbyteorder("="), ["C", "A"])


def _integers(array: Any) -> Array:
    plain = _as_vector(array)
    if plain.dtype is INT32 or plain.dtype is INT64:
        return plain
    if plain.dtype.kind not in "iu":
        raise ValueError(f"A is broken: its indices are {plain.dtype}, not integers")
    return plain.astype(INT32 if np.can_cast(plain.dtype, INT32) else INT64, copy=False)


def _from_coordinates(row: Any, col: Any, values: Any, rows: int, cols: int) -> Csr:
    """Keeps duplicate entries: summed in a narrow type, they would not give SciPy's product."""
    row, col, values = _coordinates(row, col, values)
    one_per_column = np.arange(len(row) + 1, dtype=row.dtype if len(row) < 2**31 - 1 else INT64)
    compressed(one_per_column, row, values, len(row), rows).check()
    # With each entry in a column of its own, turning CSC into CSR is a counting sort by row.
    by_row = sparse.csc_array((values, row, one_per_column), shape=(rows, len(row))).tocsr()
    return compressed(by_row.indptr, col[by_row.indices], by_row.data, rows, cols)


def _from_diagonals(offsets: Array, diagonals: Array, rows: int, cols: int) -> Csr:
    """Keeps stored zeros, as SciPy's product does but its conversion does not: 0 * Inf is NaN."""
    if diagonals.ndim != 2 or len(diagonals) != len(offsets):
        raise ValueError("A is broken: its diagonals and offsets do not match")
    col = np.arange(min(cols, diagonals.shape[1]))
    row = col - np.clip(offsets.astype(INT64), -rows, cols)[:, None]
    inside = (row >= 0) & (row < rows)
    values = diagonals[:, : len(col)][inside]
    return _from_coordinates(
        row[inside], np.broadcast_to(col, row.shape)[inside], values, rows, cols
    )


def _checked(A: Any) -> Any:
    """Validates a BSR, LIL or DOK matrix, and returns one that SciPy can safely convert."""
    rows, cols = A.shape
    if A.format == "bsr":
        blocks = np.asarray(A.data)
        if blocks.ndim != 3 or not all(blocks.shape[1:]) or np.mod(A.shape, blocks.shape[1:]).any():
            raise ValueError("A is broken: its blocks do not tile its shape")
        down, across = rows // blocks.shape[1], cols // blocks.shape[2]
        indptr, indices, _, _ = _checked_compressed(
            A.indptr, A.indices, blocks[:, 0, 0], down, across
        )
        blocks = blocks[: indptr[-1]].astype(blocks.dtype.newbyteorder("="), copy=False)
        return sparse.bsr_array((blocks, indices[: indptr[-1]], indptr), shape=A.shape)
    if A.format == "lil":
        lengths = [len(row) for row in A.rows]
        if len(lengths) != rows or lengths != [len(row) for row in A.data]:
            raise ValueError("A is broken: its lists of columns and of values differ in length")
        if any(min(row) < 0 or max(row) >= cols for row in A.rows if len(row)):
            raise ValueError(f"A is broken: it holds an index outside 0 to {cols - 1}")
    return A


def _checked_compressed(indptr: Any, indices: Any, values: Any, rows: int, cols: int) -> Csr:
    csr = compressed(indptr, indices, values, rows, cols)
    csr.check()
    if csr.indptr[0] != 0:
        raise ValueError("A is broken: its index pointers do not start at 0")
    return csr
