"""What a sweep times, and how much of it fits in memory at once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from spmm_cy.analysis.problem import Problem
from spmm_cy.kernels.baselines import PACKAGE

PEER = "peer"  # in place of a build variant, as PACKAGE is: another project's library
PLANNED = "tuned", "autotuned", "fixed_format"  # the kernels that use the calibration


class Case(NamedTuple):
    """Points that agree in these fields are timed on the same arrays."""

    matrix: str
    dtype: str
    n: int
    threads: int
    placement: str
    binding: str


@dataclass(frozen=True)
class Point:
    case: Case
    kernel: str
    build: str
    knobs: tuple[tuple[str, Any], ...] = ()

    def __str__(self) -> str:
        knobs = "".join(f" {name}={value}" for name, value in self.knobs)
        matrix, dtype, n, threads, *_ = self.case
        return f"{self.kernel}{knobs} ({self.build}) on {matrix}, {dtype}, n={n}, {threads} threads"


@dataclass(frozen=True)
class Batch:
    """Cases that are in memory together, so that their points can be interleaved."""

    cases: dict[Case, list[Point]]
    nbytes: int


def size_of(record: Mapping[str, Any]) -> Problem:
    return Problem(record["rows"], record["cols"], record["nnz"])


def operand_bytes(case: Case, size: Problem) -> tuple[int, int]:
    """Returns the bytes of A, and of X and Y together."""
    size = size.with_operands(case.n, case.dtype)
    return size.nnz * (size.itemsize + 4) + size.rows * 4, (size.cols + size.rows) * size.row_bytes


def footprint(case: Case, points: Iterable[Point], size: Problem) -> int:
    """Estimates the bytes that a case holds while its points are bound."""
    sparse, dense = operand_bytes(case, size)
    builds = [point.build for point in points]
    # Each plan and each peer may keep its own form of A, and some peers their own X and Y.
    copies = 1.5 * (builds.count(PACKAGE) + builds.count(PEER))
    return round(sparse * (1 + copies) + dense * (2.5 if PEER in builds else 1.1))


def batches(points: Iterable[Point], sizes: Mapping[str, Problem], budget: float) -> list[Batch]:
    """Groups cases, neighbours together, into as few batches of `budget` bytes as they fill."""
    cases = defaultdict(list)
    for point in points:
        cases[point.case].append(point)

    groups: list[Batch] = []
    for case in sorted(cases, key=lambda case: (case.matrix, case.n, case)):
        nbytes = footprint(case, cases[case], sizes[case.matrix])
        fits = groups and groups[-1].nbytes + nbytes <= budget
        batch = groups.pop() if fits else Batch({}, 0)
        groups.append(Batch(batch.cases | {case: cases[case]}, batch.nbytes + nbytes))
    return groups
