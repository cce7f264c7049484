"""All that the time model needs to know of a matrix, in a few kilobytes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ..analysis.reordering import sorted_order
from ..analysis.reuse import PLAN_SAMPLES, Reuse, line_reuse
from ..analysis.statistics import STRATA

BLOCKS = 1, 2, 4, 8, 16, 32, 64  # rows of X that one cache line may hold
PARTS = 192  # most team sizes divide it
NEIGHBOURHOOD = 256  # first uses this close in time, of adjacent rows of X, make a stream


@dataclass(frozen=True)
class Profile:
    rows: int
    cols: int
    nnz: int
    longest_row: int
    length_changes: int  # rows unlike the row before: each may cost a mispredicted branch
    stratum_entries: tuple[int, ...]
    entries_before: tuple[int, ...]  # each of PARTS equal runs of rows, and the end
    in_order: float  # the share of the columns that are first met next to their neighbour
    reuse: dict[int, Reuse]  # by block
    plan_reuse: Reuse  # the coarser curve from which `plan` chooses
    sorted: Self | None = None  # as `plan` may reorder the rows, if they are shuffled
    line_reuse: Reuse | None = None  # the other curve that `plan` reads

    @classmethod
    def of(cls, A: csr_array, blocks: Sequence[int] = BLOCKS, samples: int = 1 << 18) -> Self:
        """Of a valid CSR matrix."""
        profile, order = cls._as_it_is(A, blocks, samples), sorted_order(A.indptr, A.indices)
        if order is None:
            return profile
        return replace(profile, sorted=cls._as_it_is(A[order], blocks, samples))

    @classmethod
    def _as_it_is(cls, A: csr_array, blocks: Sequence[int], samples: int) -> Self:
        (rows, cols), lengths, indices = A.shape, np.diff(A.indptr), A.indices[: A.nnz]
        return cls(
            rows=int(rows),
            cols=int(cols),
            nnz=len(indices),
            longest_row=int(lengths.max(initial=0)),
            length_changes=int(np.count_nonzero(lengths[1:] != lengths[:-1])),
            stratum_entries=tuple(
                int(lengths.sum(where=(least <= lengths) & (lengths <= most)))
                for least, most in STRATA.values()
            ),
            entries_before=tuple(A.indptr[np.arange(PARTS + 1) * rows // PARTS].tolist()),
            in_order=_in_order(indices, cols),
            reuse={b: Reuse.of(indices, cols, samples=samples, block=b) for b in blocks},
            plan_reuse=Reuse.of(indices, cols, samples=PLAN_SAMPLES),
            line_reuse=line_reuse(indices, cols),
        )

    def busiest_share(self, threads: int) -> float:
        """Of the entries, when threads take equal runs of rows."""
        cuts = np.interp(np.linspace(0, PARTS, threads + 1), range(PARTS + 1), self.entries_before)
        busiest = max(float(np.diff(cuts).max()), self.longest_row)
        return busiest / self.nnz if self.nnz else 1 / threads

    def to_dict(self) -> dict[str, Any]:
        reuse = {str(block): asdict(curve) for block, curve in self.reuse.items()}
        return asdict(self) | {"reuse": reuse, "sorted": self.sorted and self.sorted.to_dict()}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        def curve(saved: dict[str, Any]) -> Reuse:
            return Reuse(saved["first_uses"], tuple(saved["beyond"]))

        typed: dict[str, Any] = {
            "stratum_entries": tuple(fields["stratum_entries"]),
            "entries_before": tuple(fields["entries_before"]),
            "reuse": {int(block): curve(saved) for block, saved in fields["reuse"].items()},
            "plan_reuse": curve(fields["plan_reuse"]),
            "sorted": cls.from_dict(fields["sorted"]) if fields.get("sorted") else None,
            "line_reuse": curve(fields["line_reuse"]) if fields.get("line_reuse") else None,
        }
        return cls(**fields | typed)


def _in_order(indices: NDArray[Any], cols: int) -> float:
    """Judged on the first entries, if there are very many."""
    indices = indices[: 1 << 20]
    if cols > 64 * len(indices):  # too sparse to tabulate, or to stream
        return 0.0
    first = np.full(cols, -1, np.int32)
    first[indices[::-1]] = np.arange(len(indices) - 1, -1, -1)  # the last assignment stands
    used = np.flatnonzero(first >= 0)
    is_first = np.zeros(len(indices), np.int32)
    is_first[first[used]] = 1
    rank = np.cumsum(is_first)[first[used]]
    near = (np.diff(used) <= 2) & (np.abs(np.diff(rank)) <= NEIGHBOURHOOD)
    return float(near.mean()) if len(near) else 0.0
