"""Times read_matrix against scipy.io.mmread, and measures its memory and its scaling.

    python benchmarks/read_matrix.py [--entries 10000000] [--rounds 5]

Every read runs in a new process, on a file in the page cache, and the two readers take turns.
mmread uses all cores and stops at COO; read_matrix goes on to sorted CSR, so the time of
mmread + tocsr stands beside the two. Linux only: the peak is read from /proc.
"""

import argparse
import multiprocessing
import re
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.io
from scipy.sparse import coo_array, tril

from spmm_cy import read_matrix
from spmm_cy.generators import generate

PER_ROW = 20
CASES = ("by_row", "by_column", "shuffled", "symmetric", "pattern")


class Read(NamedTuple):
    seconds: float
    seconds_to_csr: float
    peak_over_result: float


def write(path: Path, case: str, entries: int) -> None:
    """Uniform columns and 16-digit values; the last two cases go by column, as SuiteSparse does."""
    rng = np.random.default_rng(0)
    per_row = PER_ROW * (2 if case == "symmetric" else 1)
    A = generate("uniform", rows=entries // PER_ROW, per_row=per_row, seed=0)
    A = tril(A) if case == "symmetric" else A
    A = A.tocoo() if case == "by_row" else A.tocsc().tocoo()
    order = rng.permutation(A.nnz) if case == "shuffled" else slice(None)
    scipy.io.mmwrite(
        path,
        coo_array((rng.standard_normal(A.nnz), (A.row[order], A.col[order])), shape=A.shape),
        field="pattern" if case == "pattern" else "real",
        symmetry="symmetric" if case == "symmetric" else "general",
    )


def memory(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def read(path: Path, ours: bool) -> Read:
    before, start = memory("VmRSS"), time.perf_counter()
    A = read_matrix(path) if ours else scipy.io.mmread(path)
    seconds = time.perf_counter() - start
    A = A.tocsr()
    to_csr = time.perf_counter() - start
    result = A.data.nbytes + A.indices.nbytes + A.indptr.nbytes
    return Read(seconds, to_csr, (memory("VmHWM") - before) / result)


def compare(path: Path, rounds: int) -> tuple[Read, Read]:
    """The medians of read_matrix and of mmread."""
    reads: dict[bool, list[Read]] = {True: [], False: []}
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for round in range(rounds):
            for ours in (True, False) if round % 2 else (False, True):
                reads[ours].append(pool.submit(read, path, ours).result())
    ours_, theirs = (Read(*map(statistics.median, zip(*r, strict=True))) for r in reads.values())
    return ours_, theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--entries", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    options = parser.parse_args()
    print("| file | read_matrix, s | mmread, s | ratio | mmread + tocsr, s ", end="")
    print("| peak / result | time / time at a tenth |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "matrix.mtx")
        for case in options.cases:
            write(path, case, options.entries // 10)
            tenth, _ = compare(path, options.rounds)
            write(path, case, options.entries)
            ours, theirs = compare(path, options.rounds)
            print(
                f"| {case} | {ours.seconds:.2f} | {theirs.seconds:.2f} "
                f"| {ours.seconds / theirs.seconds:.2f} | {theirs.seconds_to_csr:.2f} "
                f"| {ours.peak_over_result:.1f} | {ours.seconds / tenth.seconds:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
