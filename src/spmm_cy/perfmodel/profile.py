"""All that the time model needs to know of a matrix, in a few kilobytes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_array

from ..analysis.problem import Problem
from ..analysis.reordering import by_middle_column, is_shuffled
from ..analysis.reuse import Reuse
from ..analysis.statistics import STRATA
from ..api.conversion import compact, to_csr
from ..core._core import CsrStorage
from ..planner.choice import analyse

BLOCKS = 1, 2, 4, 8, 16, 32, 64  # rows of X that one cache line may hold
PARTS = 192  # most thread counts divide it
NEIGHBOURHOOD = 256  # first uses this close in time, of adjacent rows of X, make a stream


@dataclass(frozen=True)
class Profile:
    rows: int
    cols: int
    nnz: int
    longest_row: int
    length_changes: int  # rows whose length differs from the last: each may mispredict a branch
    stratum_entries: tuple[int, ...]
    entries_before: tuple[int, ...]  # indptr, sampled at PARTS + 1 evenly spaced rows
    in_order: float  # the fraction of columns whose first use is close to their neighbour's
    reuse: dict[int, Reuse]  # by block
    # What `plan` would find, and choose by.
    plan_reuse: Reuse | None = None
    analyses: Mapping[str, Any] = field(default_factory=dict)
    reordered: Self | None = None  # with the rows sorted, if they are shuffled

    @classmethod
    def of(cls, A: csr_array, blocks: Sequence[int] = BLOCKS, samples: int = 1 << 18) -> Self:
        """Profiles a CSR matrix, which must be valid."""
        problem, reordered = analyse(CsrStorage(*compact(to_csr(A)))), None
        if is_shuffled(A.indptr, A.indices):
            reordered = cls._counted(A[by_middle_column(A.indptr, A.indices)], blocks, samples)
        own = cls._counted(A, blocks, samples)
        return replace(
            own, plan_reuse=problem.reuse, analyses=problem.analyses, reordered=reordered
        )

    @classmethod
    def _counted(cls, A: csr_array, blocks: Sequence[int], samples: int) -> Self:
        (rows, cols), lengths, indices = A.shape, np.diff(A.indptr), A.indices[: A.nnz]
        return cls(
            rows=int(rows),
            cols=int(cols),
            nnz=len(indices),
            longest_row=int(lengths.max(initial=0)),
            length_changes=int(np.count_nonzero(lengths[1:] != lengths[:-1])),
            stratum_entries=tuple(
                int(lengths.sum(where=(low <= lengths) & (lengths <= high)))
                for low, high in STRATA.values()
            ),
            entries_before=tuple(A.indptr[np.arange(PARTS + 1) * rows // PARTS].tolist()),
            in_order=_in_order(indices, cols),
            reuse={b: Reuse.of(indices, cols, samples=samples, block=b) for b in blocks},
        )

    def problem(self, n: int, dtype: DTypeLike = "float32") -> Problem:
        size = self.rows, self.cols, self.nnz, n, np.dtype(dtype)
        return Problem(*size, reuse=self.plan_reuse, analyses=self.analyses)

    def busiest_share(self, threads: int) -> float:
        """Returns the busiest thread's fraction of the entries, if the rows are split evenly."""
        cuts = np.interp(np.linspace(0, PARTS, threads + 1), range(PARTS + 1), self.entries_before)
        busiest = max(float(np.diff(cuts).max()), self.longest_row)
        return busiest / self.nnz if self.nnz else 1 / threads

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        saved = saved if "analyses" in saved else _migrated(saved)
        typed: dict[str, Any] = {
            "stratum_entries": tuple(saved["stratum_entries"]),
            "entries_before": tuple(saved["entries_before"]),
            "reuse": {int(block): Reuse.from_dict(each) for block, each in saved["reuse"].items()},
            "plan_reuse": saved["plan_reuse"] and Reuse.from_dict(saved["plan_reuse"]),
            "reordered": saved["reordered"] and cls.from_dict(saved["reordered"]),
        }
        return cls(**saved | typed)


def _migrated(saved: dict[str, Any]) -> dict[str, Any]:
    """Converts a profile from an earlier release, which had one field for each analysis."""
    saved = saved.copy()
    reordered, lines = saved.pop("sorted", None), saved.pop("line_reuse", None)
    curves = {"reordered_reuse": reordered and reordered["plan_reuse"], "line_reuse": lines}
    return saved | {"reordered": reordered, "analyses": {k: v for k, v in curves.items() if v}}


def _in_order(indices: NDArray[Any], cols: int) -> float:
    """Estimates Profile.in_order, from the first million entries at most."""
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
