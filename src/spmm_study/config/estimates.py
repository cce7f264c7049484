"""What a sweep will take: memory, to refuse it in time, and minutes, to ask Slurm for."""

import math
from collections.abc import Mapping
from pathlib import Path

from spmm_cy.hardware.topology import detect
from spmm_study import StudyError
from spmm_study.bench.points import PEER, Size, batches, operand_bytes
from spmm_study.config.experiment import Experiment

GIB = 2**30
INTERPRETER_BYTES = 0.6 * GIB  # with the peers' libraries and the control point
REPORT_BYTES = 1.5 * GIB  # with pandas and a figure

# One A64FX core on an entry of A, as slow as the papers' slowest runs.
ENTRY_SECONDS = 25e-9
ENTRY_COLUMN_SECONDS = 4e-9
SET_UP_MINUTES = 40  # the first job on an architecture makes its environment
CALIBRATION_MINUTES = 60  # its least rounds and their retakes, on a slow node
REPORT_MINUTES = 20  # a table or a figure
MAX_MINUTES = 24 * 60


def memory_here() -> float:
    """The machine's bytes, or its container's."""
    files = map(Path, ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"))
    limits = [file.read_text().strip() for file in files if file.exists()]
    return min([detect().memory_bytes, *(int(limit) for limit in limits if limit.isdigit())])


def matrix_bytes(size: Size, file: Path | None) -> float:
    """To generate or read a matrix. A file of unknown content may hold an entry in two bytes."""
    unread = file.stat().st_size / 2 if file and file.exists() and not size.nnz else 0
    return 100 * (size.nnz + size.rows + unread)


def batch_bytes(experiment: Experiment, memory: float) -> float:
    return min(experiment.batch_gib * GIB, memory / 3)


def peak_bytes(
    experiment: Experiment, sizes: Mapping[str, Size], cores: int, memory: float
) -> float:
    """The sweep's most bytes at a time, on a node of `memory`; a StudyError if that is too few."""
    points = experiment.points(cores)
    points += [point for point in points if point.build == PEER]  # a peer has about two variants
    peak = INTERPRETER_BYTES
    for batch in batches(points, sizes, batch_bytes(experiment, memory)):
        # While a cell is made its operands exist twice, and A in float64 as well.
        operands = {cell: operand_bytes(cell, sizes[cell.matrix]) for cell in batch.cells}
        passing, cell = max((3 * a + xy, cell) for cell, (a, xy) in operands.items())
        peak = max(peak, INTERPRETER_BYTES + batch.nbytes + passing)
        if peak > memory:
            raise StudyError(
                f"The experiment {experiment.name} needs about {peak / GIB:,.1f} GiB of memory "
                f"({cell.matrix} at n = {cell.n}), but the node has {memory / GIB:,.1f} GiB. "
                "Lower its largest n, leave that matrix out, or use a larger node."
            )
    return peak


def minutes(
    experiment: Experiment, sizes: Mapping[str, Size], cores: int, retake_budget: float
) -> int:
    """Generous, as a job that runs out of time loses all of it."""
    seconds = 0.0
    for point in experiment.points(cores):
        size, cell = sizes[point.cell.matrix], point.cell
        speed_up = 1 if point.build == PEER else max(1, cell.threads / 4)
        alone = (size.nnz + size.rows) * (ENTRY_SECONDS + cell.n * ENTRY_COLUMN_SECONDS)
        seconds += alone + 2 * experiment.tail_seconds
        seconds += 2 * (experiment.rounds + 1) * max(alone / speed_up, experiment.least_seconds)
    return min(SET_UP_MINUTES + math.ceil(max(2, 1 + retake_budget) * seconds / 60), MAX_MINUTES)
