"""Splits rows that are too long for one thread among several."""

from typing import Self

import numpy as np

from ..core import _core
from ..core._core import Schedule, Storage
from ..core.sparse import PIECE, Array, Csr


class LongRows:
    """The rows that a format's kernel skips, cut into pieces that are multiplied as rows of their
    own and then added up."""

    def __init__(self, csr: Csr, rows: Array, starts: Array, ends: Array) -> None:
        self.csr, self.rows, self.starts, self.ends = csr, rows, starts, ends
        # The entries between two long rows form a dummy row, whose result is never read.
        counts = (ends.astype(np.int64) - starts + PIECE - 1) // PIECE + 1
        firsts = np.cumsum(counts) - counts
        within = PIECE * (np.arange(counts.sum()) - firsts.repeat(counts))
        indptr = np.minimum(starts.repeat(counts) + within, ends.repeat(counts))
        indptr = indptr.astype(csr.indptr.dtype)
        self._bounds = np.c_[firsts, firsts + counts - 1].ravel()[:-1]
        self.pieces = _core.CsrStorage(indptr, csr.indices, csr.values, csr.cols, PIECE)
        self.nbytes = indptr.nbytes  # the indices and values are shared with `csr`

    @classmethod
    def of(cls, csr: Csr, longest: int) -> Self:
        rows = np.flatnonzero(np.diff(csr.indptr) > longest)
        return cls(csr, rows, csr.indptr[rows], csr.indptr[rows + 1])

    def copy(self) -> Self:
        """Returns a copy with arrays of its own, which hold only the long rows."""
        spans = [slice(start, end) for start, end in zip(self.starts, self.ends, strict=True)]
        indices, values = (np.concatenate([a[span] for span in spans]) for a in self.csr[1:3])
        indptr = np.r_[0, np.cumsum(self.ends - self.starts)].astype(indices.dtype)
        csr = Csr(indptr, indices, values, self.csr.cols)
        new = type(self)(csr, self.rows, indptr[:-1], indptr[1:])
        new.nbytes = new.pieces.nbytes
        return new

    def restore(self, csr: Csr) -> None:
        """Writes these rows' entries into arrays that lack them."""
        for row, start, end in zip(self.rows, self.starts, self.ends, strict=True):
            place = slice(csr.indptr[row], csr.indptr[row + 1])
            csr.indices[place] = self.csr.indices[start:end]
            csr.values[place] = self.csr.values[start:end]

    def multiply(
        self,
        rest: Storage,
        X: Array,
        Y: Array,
        alpha: float,
        beta: float,
        threads: int,
        schedule: Schedule,
    ) -> int:
        """Like `rest.multiply`, for a storage that skips these rows."""
        dtype = self.csr.values.dtype
        old = Y[self.rows].astype(dtype, copy=False) if beta else 0  # Y may have only 16 bits
        if used := rest.multiply(X, Y, alpha, beta, threads, schedule):
            sums = np.empty((self.pieces.rows, *X.shape[1:]), dtype)
            self.pieces.multiply(X, sums, alpha, 0.0, threads, schedule)
            with np.errstate(all="ignore"):  # Inf and NaN pass in silence, as in any other row
                Y[self.rows] = beta * old + np.add.reduceat(sums, self._bounds)[::2]
        return used
