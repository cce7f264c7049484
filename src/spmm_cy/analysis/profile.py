"""All that the time model needs to know of a matrix. It is sampled, and takes a few kilobytes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .reuse import Locality
from .strata import Stratum, learn_strata

PARTS = 192  # most thread counts divide it
SAMPLED_ENTRIES = 128
RUNS, RUN = 32, 64  # of consecutive rows, in which changes of length are counted


@dataclass(frozen=True)
class Profile:
    longest_row: int
    length_changes: float  # the fraction of rows whose length differs from the previous row's
    lengths: tuple[int, ...]  # of the rows of evenly spaced entries, sorted
    entries_before: tuple[int, ...]  # indptr, at PARTS + 1 evenly spaced rows
    locality: Locality

    @classmethod
    def of(cls, indptr: NDArray[Any], indices: NDArray[Any], cols: int, longest_row: int) -> Self:
        """Profiles valid CSR, whose `indptr` runs from 0 to the number of indices."""
        rows, nnz = len(indptr) - 1, len(indices)
        count = min(nnz, SAMPLED_ENTRIES)
        entries = np.arange(1, 2 * count, 2) * nnz // max(2 * count, 1)
        ends = indptr.searchsorted(entries.astype(indptr.dtype), "right")
        runs = indptr[None]
        if rows > RUNS * RUN:
            runs = indptr[: rows // RUNS * RUNS].reshape(RUNS, -1)[:, :RUN]
        changes = np.diff(runs, 2)
        return cls(
            longest_row,
            int(np.count_nonzero(changes)) / max(changes.size, 1),
            tuple(sorted((indptr[ends] - indptr[ends - 1]).tolist())),
            tuple(indptr[np.arange(PARTS + 1) * rows // PARTS].tolist()),
            Locality.of(indices, cols),
        )

    @classmethod
    def of_random(cls, rows: int, cols: int, nnz: int) -> Self:
        """Stands in for a matrix that there is no time to look at."""
        mean = max(1, round(nnz / max(rows, 1)))
        return cls(mean, 0.5, (mean,), (0, nnz), Locality.of_random(cols, nnz))

    @cached_property
    def strata(self) -> list[Stratum]:
        return learn_strata(self.lengths)

    def busiest_share(self, threads: int) -> float:
        """Returns the busiest thread's fraction of the entries, if the rows are split evenly."""
        before, nnz = self.entries_before, self.entries_before[-1]
        cuts = np.interp(np.linspace(0, len(before) - 1, threads + 1), range(len(before)), before)
        busiest = max(float(np.diff(cuts).max()), self.longest_row)
        return busiest / nnz if nnz else 1 / threads

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        lengths, before = (tuple(saved[name]) for name in ("lengths", "entries_before"))
        locality = Locality.from_dict(saved["locality"])
        return cls(saved["longest_row"], saved["length_changes"], lengths, before, locality)
