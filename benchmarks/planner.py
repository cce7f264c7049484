"""What a plan and a prediction cost, and what the untuned plan loses against the best candidate.

python benchmarks/planner.py [--machine FILE] MATRICES...
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain, product
from statistics import geometric_mean, median
from time import perf_counter

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

import spmm_cy
from spmm_cy.core._core import CsrStorage
from spmm_cy.generators import generate
from spmm_cy.perfmodel.defaults import this_machine
from spmm_cy.planner.choice import analyse, analysed_for_width, candidates, choose
from spmm_cy.planner.explanation import in_brief
from spmm_study.matrices.sources import discover

WIDTHS = 1, 4, 8, 16, 24, 64, 256
FINALISTS = 3
ROWS = 400_000, 4_000_000  # of the large generated matrices


def interleaved(*calls: Callable[[], object], rounds: int = 7) -> list[float]:
    """The median seconds of each, after a warm call."""
    seconds: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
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


def prediction_cost(A: csr_array, machine: spmm_cy.Machine) -> None:
    def ratio(n: int) -> float:
        X, Y = np.ones((A.shape[1], n), np.float32), np.ones((A.shape[0], n), np.float32)
        predicting, doing = interleaved(
            lambda: spmm_cy.predict(A, n, machine=machine),
            lambda: spmm_cy.plan(A, n).matmul(X, out=Y),
        )
        return predicting / doing

    ratios = (f"{ratio(n):.2f}" for n in (1, 16, 64))
    print(f"{'':24} predict / (plan + one product), n = 1, 16, 64:", *ratios)


def slowdown(name: str, A: csr_array, n: int, machine: spmm_cy.Machine) -> float:
    """The untuned plan's time over the best candidate's. The best is found first, and then timed
    afresh: the least of many noisy times would flatter it."""

    def source() -> CsrStorage:
        return CsrStorage(A.indptr, A.indices, A.data, A.shape[1])

    problem = analysed_for_width(replace(analyse(source()), n=n), machine, source)
    stored = cache(lambda format: format.build(source()))
    X, Y = np.ones((A.shape[1], n), A.dtype), np.ones((A.shape[0], n), A.dtype)
    calls = {
        s: partial(stored(s.format).multiply, X, Y, 1.0, 0.0, 0, s)
        for s in candidates(problem, machine)
    }
    left, chosen = list(calls), choose(problem, machine)
    for kept, rounds in (FINALISTS, 3), (1, 7):
        seconds = interleaved(*(calls[s] for s in left), rounds=rounds)
        left = [left[place] for place in np.argsort(seconds)[:kept]]
    if left == [chosen]:
        return 1.0
    ours, best = interleaved(calls[chosen], calls[left[0]], rounds=15)
    if ours > 1.15 * best:
        print(f"{name}, {A.dtype}, n = {n}: {ours / best:.2f}; {in_brief(chosen)}", end="")
        print(f" instead of {in_brief(left[0])}")
    return max(1.0, ours / best)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--machine", type=spmm_cy.Machine.load, help="to time predict with")
    parser.add_argument("matrices", nargs="*")
    options = parser.parse_args()
    losses: dict[str, list[float]] = {"float32": [], "float64": []}
    large = (("power_law", generate("power_law", rows=r, per_row=32, seed=0)) for r in ROWS)
    for name, A in chain(matrices(options.matrices), large):
        plan_cost(name, A)
        if options.machine:
            prediction_cost(A, options.machine)
    for name, A in matrices(options.matrices):
        solved = spmm_cy.plan(A)
        svds(solved, 6, tol=0.1)
        print(f"{name:24} {solved.nbytes / size(A):.2f} of A's bytes after svds")
        for dtype, n in product(losses, WIDTHS):
            losses[dtype].append(slowdown(name, A.astype(dtype), n, this_machine()))
    for dtype, each in losses.items() if options.matrices else ():
        print(f"untuned / best, {dtype}: mean {geometric_mean(each):.3f}, worst {max(each):.2f}")


if __name__ == "__main__":
    main()
