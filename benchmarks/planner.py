"""What the planner's fixed costs lose against timing every candidate, and what a plan costs.

python benchmarks/planner.py MATRICES...
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean, median
from time import perf_counter

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

import spmm_cy
from spmm_cy.generators import generate
from spmm_study.matrices.sources import discover

WIDTHS = 8, 16, 24, 64, 256
ROUNDS = 7


def interleaved(*calls: Callable[[], object]) -> list[float]:
    """The median seconds of each, after a warm call."""
    seconds: list[list[float]] = [[] for _ in calls]
    for _ in range(ROUNDS):
        for call, samples in zip(calls, seconds, strict=True):
            call()
            start, repeats = perf_counter(), 0
            while not repeats or perf_counter() - start < 2e-3:
                call()
                repeats += 1
            samples.append((perf_counter() - start) / repeats)
    return [median(samples) for samples in seconds]


def matrices(paths: list[str]) -> Iterator[tuple[str, csr_array]]:
    for source in discover(paths)[0] if paths else ():
        yield source.name, spmm_cy.read_matrix(source.location).astype(np.float32)


def size(A: csr_array) -> int:
    return A.data.nbytes + A.indices.nbytes + A.indptr.nbytes


def plan_cost(name: str, A: csr_array) -> None:
    x = np.ones(A.shape[1], np.float32)
    plans = [partial(spmm_cy.plan, A, n) for n in (None, 1, 16)]
    product, *costs = interleaved(lambda: A @ x, *plans)
    print(
        f"{name:24} {A.nnz:>11,} entries; plan(A), n = 1, n = 16:",
        *(f"{cost / product:4.1f}" for cost in costs),
        "SciPy products,",
        *(f"{cost / A.nnz * 1e9:4.1f}" for cost in costs),
        "ns an entry,",
        *(f"{plan().nbytes / size(A):.2f}" for plan in plans),
        "of A's bytes",
    )


def main() -> None:
    losses = []
    for name, A in matrices(sys.argv[1:]):
        plan_cost(name, A)
        solved = spmm_cy.plan(A)
        svds(solved, 6, tol=0.1)
        print(f"{'':24} {solved.nbytes / size(A):.2f} of A's bytes after svds")
        for n in WIDTHS:
            X, Y = np.ones((A.shape[1], n), np.float32), np.ones((A.shape[0], n), np.float32)
            plans = (spmm_cy.plan(A, n, tune=tune) for tune in (False, True))
            chosen, tuned = interleaved(*(partial(P.matmul, X, out=Y) for P in plans))
            losses.append(chosen / tuned)
    if losses:
        print(f"untuned / tuned time: mean {geometric_mean(losses):.2f}, worst {max(losses):.2f}")
    for rows in (400_000, 4_000_000):
        plan_cost("power_law", generate("power_law", rows=rows, per_row=32, seed=0))


if __name__ == "__main__":
    main()
