"""Estimates a sweep's memory, to refuse it early, and its minutes, to request from Slurm."""

import math
from collections.abc import Mapping
from pathlib import Path

from spmm_cy.analysis.problem import Problem
from spmm_study import StudyError
from spmm_study.bench.points import PEER, batches, operand_bytes
from spmm_study.config.experiment import Experiment

GIB = 2**30
INTERPRETER_BYTES = 0.6 * GIB  # with the peers' libraries and the control point
REPORT_BYTES = 1.5 * GIB  # with pandas and a figure

# The time of one A64FX core per entry of A, and per entry and column, in the papers' slowest runs.
ENTRY_SECONDS = 25e-9
ENTRY_COLUMN_SECONDS = 4e-9
SET_UP_MINUTES = 40  # the first job on an architecture makes its environment
CALIBRATION_MINUTES = 60  # its minimum of rounds and their retakes, on a slow node
REPORT_MINUTES = 20  # a table or a figure
MAX_MINUTES = 24 * 60


def matrix_bytes(size: Problem, file: Path | None) -> float:
    """Estimates the memory to make a matrix. An unread file may hold an entry per two bytes."""
    unread = file.stat().st_size / 2 if file and file.exists() and not size.nnz else 0
    return 100 * (size.nnz + size.rows + unread)


def batch_bytes(experiment: Experiment, memory: float) -> float:
    return min(experiment.batch_gib * GIB, memory / 3)


def peak_bytes(
    experiment: Experiment, sizes: Mapping[str, Problem], cores: int, memory: float
) -> float:
    """Estimates the sweep's peak memory, and raises StudyError if it exceeds `memory`."""
    points = experiment.points(cores)
    points += [point for point in points if point.build == PEER]  # a peer has about two variants
    peak = INTERPRETER_BYTES
    for batch in batches(points, sizes, batch_bytes(experiment, memory)):
        # While a case is made its operands exist twice, and A in float64 as well.
        operands = {case: operand_bytes(case, sizes[case.matrix]) for case in batch.cases}
        temporary, case = max((3 * a + xy, case) for case, (a, xy) in operands.items())
        peak = max(peak, INTERPRETER_BYTES + batch.nbytes + temporary)
        if peak > memory:
            raise StudyError(
                f"The experiment {experiment.name} needs about {peak / GIB:,.1f} GiB of memory "
                f"({case.matrix} at n = {case.n}), but the node has {memory / GIB:,.1f} GiB. "
                "Lower its largest n, leave that matrix out, or use a larger node."
            )
    return peak


def minutes(
    experiment: Experiment, sizes: Mapping[str, Problem], cores: int, retake_budget: float
) -> int:
    """Estimates the run time generously, since a job that times out loses all its work."""
    seconds = 0.0
    for point in experiment.points(cores):
        size, case = sizes[point.case.matrix], point.case
        speed_up = 1 if point.build == PEER else max(1, case.threads / 4)
        serial = (size.nnz + size.rows) * (ENTRY_SECONDS + case.n * ENTRY_COLUMN_SECONDS)
        seconds += serial + 2 * experiment.tail_seconds
        seconds += 2 * (experiment.rounds + 1) * max(serial / speed_up, experiment.least_seconds)
    return min(SET_UP_MINUTES + math.ceil(max(2, 1 + retake_budget) * seconds / 60), MAX_MINUTES)
