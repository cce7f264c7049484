"""Splits rows that are too long for one thread among several."""

from typing import Self

import numpy as np

from ..core import _core
from ..core._core import Schedule, Storage
from ..core.sparse import PIECE, Array, Csr

COMBINE: dict[str, np.ufunc] = {"sum": np.add, "max": np.maximum, "min": np.minimum}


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
        reduce: str = "sum",
        argmax: Array | None = None,
    ) -> int:
        """Like `rest.multiply`, for a storage that skips these rows."""
        if Y.dtype == _core.BFLOAT16_BITS:  # NumPy cannot round to it
            return 0
        dtype = self.csr.values.real.dtype
        old = Y[self.rows].astype(dtype, copy=False) if beta else 0  # Y may have only 16 bits
        if used := rest.multiply(X, Y, alpha, beta, threads, schedule, reduce, argmax):
            parts = np.empty((self.pieces.rows, *X.shape[1:]), dtype)
            places = None if argmax is None else np.empty(parts.shape, argmax.dtype)
            of_pieces = "sum" if reduce == "mean" else reduce
            self.pieces.multiply(X, parts, 1.0, 0.0, threads, schedule, of_pieces, places)
            with np.errstate(all="ignore"):  # Inf and NaN pass in silence, as in any other row
                new = COMBINE[of_pieces].reduceat(parts, self._bounds)[::2]
                if reduce == "mean":
                    new = (new.T / (self.ends - self.starts).astype(dtype)).T
                Y[self.rows] = beta * old + alpha * new
            if argmax is not None and places is not None:
                argmax[self.rows] = self._winners(parts if reduce == "max" else -parts, places)
        return used

    def _winners(self, parts: Array, places: Array) -> list[Array]:
        """Returns the argmax of each long row, given the maximum and the argmax of each piece."""
        winners = []
        maxima, argmaxima = (np.split(array, self._bounds)[1::2] for array in (parts, places))
        for own, at in zip(maxima, argmaxima, strict=True):
            nan = np.isnan(own[::-1])  # the last NaN wins, as it does within a piece
            piece = np.where(nan.any(axis=0), len(own) - 1 - nan.argmax(axis=0), own.argmax(axis=0))
            place = np.take_along_axis(at, piece[None], axis=0)[0]
            winners.append(np.where(place < 0, place, PIECE * piece + place))
        return winners
