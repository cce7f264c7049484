"""What a sweep times, and how much of it fits in memory at once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

# In place of a build variant: the installed library, and another project's.
PACKAGE = "package"
PEER = "peer"


class Size(NamedTuple):
    rows: int
    cols: int
    nnz: int


class Cell(NamedTuple):
    """Points that agree in these are timed on the very same arrays."""

    matrix: str
    dtype: str
    n: int
    threads: int
    placement: str
    binding: str


@dataclass(frozen=True)
class Point:
    cell: Cell
    kernel: str
    build: str
    knobs: tuple[tuple[str, Any], ...] = ()

    def __str__(self) -> str:
        knobs = "".join(f" {name}={value}" for name, value in self.knobs)
        matrix, dtype, n, threads, *_ = self.cell
        return f"{self.kernel}{knobs} ({self.build}) on {matrix}, {dtype}, n={n}, {threads} threads"


@dataclass(frozen=True)
class Batch:
    """Cells that are in memory together, so that their points can be interleaved."""

    cells: dict[Cell, list[Point]]
    nbytes: int


def operand_bytes(cell: Cell, size: Size) -> tuple[int, int]:
    """Those of A, and of X and Y together."""
    item = np.dtype(cell.dtype).itemsize
    return size.nnz * (item + 4) + size.rows * 4, (size.cols + size.rows) * cell.n * item


def footprint(cell: Cell, points: Iterable[Point], size: Size) -> int:
    """An estimate of the bytes that a cell holds while its points are bound."""
    sparse, dense = operand_bytes(cell, size)
    builds = [point.build for point in points]
    # Each plan and each peer may keep its own form of A, and some peers their own X and Y.
    copies = 1.5 * (builds.count(PACKAGE) + builds.count(PEER))
    return round(sparse * (1 + copies) + dense * (2.5 if PEER in builds else 1.1))


def batches(points: Iterable[Point], sizes: Mapping[str, Size], budget: float) -> list[Batch]:
    """Groups cells, neighbours together, into as few batches of `budget` bytes as they fill."""
    cells = defaultdict(list)
    for point in points:
        cells[point.cell].append(point)

    groups: list[Batch] = []
    for cell in sorted(cells):
        nbytes = footprint(cell, cells[cell], sizes[cell.matrix])
        fits = groups and groups[-1].nbytes + nbytes <= budget
        batch = groups.pop() if fits else Batch({}, 0)
        groups.append(Batch(batch.cells | {cell: cells[cell]}, batch.nbytes + nbytes))
    return groups
