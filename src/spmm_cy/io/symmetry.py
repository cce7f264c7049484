"""Expands the triangle that a Matrix Market file stores to the whole matrix."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from .assembly import Shape, from_entries
from .errors import Refusal
from .table import Array, Table

# Maps a value to the value of its mirror image across the diagonal.
MIRRORS: dict[str, Callable[[Array], Array]] = {
    "symmetric": np.asarray,
    "skew-symmetric": np.negative,
    "hermitian": np.conjugate,
}


def expand(table: Table, shape: Shape, symmetry: str, file: str) -> csr_array:
    """Takes either triangle, a mixture of the two, or both in full where they agree."""
    rows, cols, values = table.finish()
    if symmetry == "general":
        return from_entries(rows, cols, values, shape)
    if symmetry != "symmetric":
        _check_mirrors(table, rows == cols, values, shape, symmetry, file)

    mirror = MIRRORS[symmetry]
    if np.any(rows < cols) and np.any(rows > cols):
        if _has_both_triangles(A := from_entries(rows, cols, values, shape), mirror):
            return A
        del A
        if (twice := _first_stored_twice(rows, cols)) is not None:
            i, j = rows[twice] + 1, cols[twice] + 1
            raise Refusal(
                f"entries ({i}, {j}) and ({j}, {i}) are both stored, yet the two triangles are not "
                f"{symmetry}. Store one triangle, or say general in the banner",
                table.line(twice),
            )
    off = rows != cols
    values = np.concatenate([values, mirror(values[off])])
    rows, cols = np.concatenate([rows, cols[off]]), np.concatenate([cols, rows[off]])
    return from_entries(rows, cols, values, shape)


def _check_mirrors(
    table: Table, diagonal: Array, values: Array, shape: Shape, symmetry: str, file: str
) -> None:
    """Checks that each diagonal entry equals its own mirror image.

    Files that break this rule exist, and other readers keep the entry as stored. So do we, with a
    warning, unless the number of entries contradicts the banner as well."""
    skew = symmetry == "skew-symmetric"
    if skew and values.dtype.kind == "i" and values.min(initial=0) == -(2**63):
        raise Refusal("the negative of -2^63 is out of range", table.line(int(values.argmin())))
    wrong = diagonal & ((values if skew else values.imag) != 0)
    if not wrong.any():
        return
    line = table.line(int(wrong.argmax()))
    cause = f"a {symmetry} matrix has {'a nonzero' if skew else 'a complex'} value on its diagonal"
    room = shape[0] * (shape[0] + (-1 if skew else 1)) // 2
    if values.size > room:
        raise Refusal(f"{cause}, and {values.size} entries where its triangle has {room}", line)
    warnings.warn(f"{file}, line {line}: {cause}; it is kept as stored", stacklevel=5)


def _first_stored_twice(rows: Array, cols: Array) -> int | None:
    """Returns the first entry whose mirror image was stored before it, or None."""
    low, high = np.minimum(rows, cols), np.maximum(rows, cols)
    order = np.lexsort((low, high))
    low, high, upper = low[order], high[order], (rows < cols)[order]
    pairs = (low[1:] == low[:-1]) & (high[1:] == high[:-1]) & (upper[1:] != upper[:-1])
    return int(order[1:][pairs].min()) if pairs.any() else None


def _has_both_triangles(A: csr_array, mirror: Callable[[Array], Array]) -> bool:
    T = csr_array(A.T)
    if not (np.array_equal(A.indptr, T.indptr) and np.array_equal(A.indices, T.indices)):
        return False
    off = A.tocoo(copy=False).row != A.indices
    return np.array_equal(A.data[off], mirror(T.data[off]), equal_nan=True)
