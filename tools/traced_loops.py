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

SHAPES = (16, 8), (16, 40), (48, 8)  # rows, and their length
PRODUCTS = f"""
import numpy as np
from spmm_cy.analysis.problem import Problem
from spmm_cy.core._core import CsrStorage, Packing, Schedule
from spmm_cy.formats import CSR, FORMATS
from spmm_cy.generators import generate
from spmm_cy.perfmodel.defaults import this_machine

for dtype in map(np.dtype, ("float32", "float64")):
    for n in (size // dtype.itemsize for size in 2 ** np.arange(2, 10) if size >= dtype.itemsize):
        large = Problem(10**6, 10**6, 10**8, int(n), dtype)
        for format in FORMATS:
            if format.applies(large, this_machine(), n):
                for prefetch in range(3 if format is CSR else 1):
                    how = Schedule(format, n, Packing.DIRECT, 4 * prefetch, False, prefetch > 1)
                    for rows, length in {SHAPES}:
                        A = generate("uniform", rows=64, per_row=length, seed=0)[:rows]
                        A = format.build(CsrStorage(A.indptr, A.indices, A.data.astype(dtype), 64))
                        X, Y = np.ones((64, n), dtype), np.ones((rows, n), dtype)
                        loads = 3 if format.access_pattern(PLAIN, large).band else 1
                        label = format.key, prefetch, dtype.name, X[0].nbytes, loads
                        traced(label, lambda: A.multiply(X, Y, 1.0, 0.0, 1, how))
"""
PRELUDE = """
from spmm_cy.perfmodel.features import AccessPattern
PLAIN = AccessPattern(1, 1, 1, (), 0, None)
"""


def cycles(chip: Chip) -> Loops:
    package, _ = cross_build.build()
    libraries = [*package.glob("spmm_cy/core/*.so"), *package.glob("spmm_cy/formats/*/*.so")]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        python = cross_build.python(Path(folder, "python"), chip.qemu, package)
        traces = list(executed(python, libraries, PRELUDE + PRODUCTS, Path(folder), chip.isa))
        totals = pool.map(partial(_scheduled, chip), (blocks for _, blocks in traces))
        by_loop = defaultdict(list)
        for (label, _), total in zip(traces, totals, strict=True):
            by_loop[tuple(label)].append(total)

    loops: dict[tuple[str, int, str], dict[int, tuple[float, float]]] = defaultdict(dict)
    counts = [[rows * length, rows, 1] for rows, length in SHAPES]
    for (layout, prefetch, dtype, size, loads), measured in by_loop.items():
        entry, row, _ = np.linalg.solve(counts, measured)
        loops[layout, prefetch, dtype][size] = entry / loads, max(row, 1)
    return loops


def _scheduled(chip: Chip, blocks: list[tuple[int, tuple[str, ...]]]) -> int:
    # llvm-mca would charge a call 100 cycles, although the trace holds what was called.
    code = ["b loop" if BRANCH.match(line) else line for _, block in blocks for line in block]
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={chip.mca}", "-iterations=1"]
    command += ["-all-views=false", "-summary-view", "-skip-unsupported-instructions=any"]
    report = run(command, input="\n".join(["loop:", *code]), capture_output=True, text=True)
    (total,) = re.findall(r"Total Cycles:\s+(\d+)", report.stdout)
    return int(total)
