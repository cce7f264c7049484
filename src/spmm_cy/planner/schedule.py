"""What the planner is told, and what it answers."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import NamedTuple

from ..analysis.reuse import Reuse
from ..hardware.topology import Topology


class Layout(StrEnum):
    ROWS = "rows"  # CSR, a row at a time
    SORTED = "sorted"  # the same, with its rows in the order of their columns
    SLICES = "slices"  # rows of like length, several at a time
    GATHERS = "gathers"  # slices as tall as a vector, whose rows of X are gathered into one
    SWEEPS = "sweeps"  # bands of rows, whose entries come in the order of their columns


class Packing(IntEnum):
    DIRECT = 0  # X is read where it lies
    PRIVATE = 1  # each thread copies a panel for itself
    SHARED = 2  # the threads copy a panel together


class Schedule(NamedTuple):
    """How to run one width. The kernels' driver reads the fields by position."""

    layout: Layout
    panel: int  # columns of X a pass over the matrix
    packing: Packing
    prefetch: int  # entries ahead, or 0
    stream: bool  # store Y past the caches
    far: bool = False  # prefetch into the second cache, which can wait for more lines at once


@dataclass(frozen=True)
class Problem:
    rows: int
    cols: int
    nnz: int
    n: int
    itemsize: int
    reuse: Reuse | None  # None for a one-shot product, which has no time to look or to lay out
    strided: bool = False  # the rows of X are not contiguous, so it has to be packed
    sorted_reuse: Reuse | None = None  # with the rows sorted, if they are shuffled
    line_reuse: Reuse | None = None  # of blocks of LINE_BLOCK columns, if there are many

    def reuse_in(self, layout: Layout) -> Reuse | None:
        return self.sorted_reuse if layout is Layout.SORTED else self.reuse


@dataclass(frozen=True)
class Target:
    topology: Topology
    isa: str
    vector_bytes: int
