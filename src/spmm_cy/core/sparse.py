"""A sparse matrix as the bare arrays that the kernels take."""

from typing import Any, NamedTuple, NoReturn

from numpy.typing import NDArray
from scipy import sparse

from . import _core

Array = NDArray[Any]

PIECE = 4096  # entries of a long row that one task takes


class Csr(NamedTuple):
    """Contiguous, aligned arrays with one type of index. They may be the caller's own."""

    indptr: Array
    indices: Array
    values: Array
    cols: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.cols

    @property
    def nbytes(self) -> int:
        return self.indptr.nbytes + self.indices.nbytes + self.values.nbytes

    def copy(self) -> "Csr":
        return Csr(self.indptr.copy(), self.indices.copy(), self.values.copy(), self.cols)

    def to_scipy(self) -> sparse.csr_array:
        first, end = self.indptr[0], self.indptr[-1]
        arrays = self.values[first:end], self.indices[first:end], self.indptr - first
        return sparse.csr_array(arrays, shape=self.shape)

    def transpose(self) -> "Coo":
        """Returns the transpose as CSC, in the same arrays."""
        return Coo(self.indices, self.indptr, True, self.values)

    def check(self) -> None:
        if _core.CsrStorage(*self).check(0) < 0:
            self.refuse()

    def refuse(self) -> NoReturn:
        """Raises a ValueError that says what is wrong with arrays that failed their check."""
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


class Coo(NamedTuple):
    """COO or CSC, in arrays like those of `Csr`."""

    row: Array
    col: Array  # CSC's pointers, if it is compressed
    compressed: bool
    values: Array


def max_row_length(rows: int, nnz: int, cpus: int) -> int:
    """Returns the length above which a row is split, since it could hold up many threads. It goes
    by the machine's CPUs, so that results are bit-identical on any number of threads."""
    on_few = max(4 * PIECE, nnz // 64)
    # More CPUs need a lower limit, but not where all rows are long and so balance each other.
    return min(on_few, max(PIECE, on_few * 6 // cpus, 8 * nnz // max(rows, 1)))
