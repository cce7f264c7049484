"""The cycles of each inner loop on an Arm core that we lack.

Small products run under qemu, which logs the instructions that they execute, and llvm-mca schedules
that trace. It assumes that every load hits L1 and that every branch is predicted.
"""

import re
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from subprocess import run

import numpy as np
from chips import Chip, Loops

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("tests", "tests/support")]
import cross_build
from execution_log import BRANCH, executed

PRODUCTS = """
from dataclasses import replace
from functools import partial
import numpy as np
from scipy.sparse import csr_array
from spmm_cy.core._core import CsrStorage, Packing, Schedule
from spmm_cy.formats import CSR, FORMATS
from spmm_cy.formats.register_tiles import RegisterTiles
from spmm_cy.generators import generate
from spmm_cy.perfmodel.defaults import this_machine
from spmm_cy.planner.choice import analyse
from spmm_cy.planner.costs import access_of

def source(A, dtype):
    return CsrStorage(A.indptr, A.indices, A.data.astype(dtype), A.shape[1])

# A problem to which every format applies that has a kernel of its own.
machine, mesh = this_machine(), generate("mesh", rows=3000, per_row=81, seed=0, unknowns=3)
small = analyse(source(mesh, "float32"))
large = replace(small, rows=10**6, cols=10**6, nnz=10**8, profile=None)

def trace(schedule, problem):
    access = access_of(schedule, problem, machine, 1)
    repeats = 3 if isinstance(schedule.format, RegisterTiles) else 1
    for rows, length in (16, 8), (16, 40), (48, 8):
        # Any eight rows use all columns, so that a band's copy of X is the same in each run.
        used = (np.arange(40) - length * np.arange(rows).repeat(repeats)[:, None]) % 40 < length
        A = csr_array(used * (1 + np.arange(40.0)))
        A = schedule.format.build(source(A, problem.dtype))
        X, Y = (np.ones((count, problem.n), problem.dtype) for count in (40, A.rows))
        loop = schedule.format.key, bool(schedule.prefetch) + schedule.prefetch_l2
        loads = A.nnz * (3 if access.band else access.entry_work)
        label = *loop, problem.dtype.name, X[0].nbytes, loads, A.rows
        product = partial(A.multiply, X, Y, 1.0, 0.0, 1, schedule)
        product()  # the first may allocate scratch
        traced(label, product)

for dtype in map(np.dtype, ("float32", "float64")):
    for n in (size // dtype.itemsize for size in 2 ** np.arange(2, 10) if size >= dtype.itemsize):
        for format in FORMATS:
            problems = (replace(each, n=int(n), dtype=dtype) for each in (small, large))
            problem = next((p for p in problems if format.applies(p, machine, n)), None)
            plain = Schedule(format, n, Packing.DIRECT)
            if problem and format is CSR:
                for prefetch in range(3):
                    trace(replace(plain, prefetch=4 * prefetch, prefetch_l2=prefetch > 1), problem)
            elif problem:
                sized = next(format.schedules(plain, problem, machine)).format
                trace(replace(plain, format=sized), problem)
"""


def cycles(chip: Chip) -> Loops:
    package, _ = cross_build.build()
    libraries = [*package.glob("spmm_cy/core/*.so"), *package.glob("spmm_cy/formats/*/*.so")]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        python = cross_build.python(Path(folder, "python"), chip.qemu, package)
        traces = list(executed(python, libraries, PRODUCTS, Path(folder), chip.isa))
        totals = pool.map(partial(_scheduled, chip), (blocks for _, blocks in traces))
        by_loop = defaultdict(list)
        for ((*loop, loads, rows), _), total in zip(traces, totals, strict=True):
            by_loop[tuple(loop)].append([loads, rows, 1, total])

    loops: dict[tuple[str, int, str], dict[int, tuple[float, float]]] = defaultdict(dict)
    for (layout, prefetch, dtype, size), runs in by_loop.items():
        entry, row, _ = np.linalg.solve(np.array(runs)[:, :3], np.array(runs)[:, 3])
        loops[layout, prefetch, dtype][size] = entry, max(row, 1)
    return loops


def _scheduled(chip: Chip, blocks: list[tuple[int, tuple[str, ...]]]) -> int:
    # llvm-mca would charge a call 100 cycles, although the trace holds what was called.
    code = ["b loop" if BRANCH.match(line) else line for _, block in blocks for line in block]
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={chip.mca}", "-iterations=1"]
    command += ["-all-views=false", "-summary-view", "-skip-unsupported-instructions=any"]
    report = run(command, input="\n".join(["loop:", *code]), capture_output=True, text=True)
    (total,) = re.findall(r"Total Cycles:\s+(\d+)", report.stdout)
    return int(total)
