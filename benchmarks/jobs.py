"""Whole jobs, planning included: with SciPy's matrix, with a plan, and with a plan on one thread.

python benchmarks/jobs.py SMALL_GRAPH LARGE_GRAPH [--rounds 5] [--only cg gmres]

Each job runs alone, and beside a process that keeps one core busy. No thread setting is changed,
other than the plan's own for the last of the three.
"""

import argparse
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from statistics import geometric_mean, median
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import linalg
from threadpoolctl import ThreadpoolController

import spmm_cy

Array = NDArray[Any]
Job = Callable[[Any], Array]  # from a matrix or its plan, to the result

MIN_SECONDS = 3  # of a job's rounds: a short job gets more of them


@cache
def laplacian(side: int = 48) -> sparse.csr_array:
    line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
    return sparse.csr_array(sparse.kronsum(sparse.kronsum(line, line), line))


@cache
def ratings() -> sparse.csr_array:
    rng = np.random.default_rng(0)
    blocks = [sparse.random(1000, 15_000, 0.03, "csr", np.float32, rng) for _ in range(50)]
    return sparse.csr_array(sparse.vstack(blocks))


def random_walk(path: str, dtype: type) -> sparse.csr_array:
    """The graph with a loop at each vertex, and columns that sum to 1."""
    graph = spmm_cy.read_matrix(path)
    links = (graph != 0) + sparse.identity(graph.shape[0])
    return sparse.csr_array(links.multiply(1 / links.sum(axis=0)), dtype=dtype)


@cache
def noise(*shape: int, dtype: type = np.float64) -> Array:
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def cg(A: Any) -> Array:
    return linalg.cg(A, noise(A.shape[0]))[0]


def gmres(A: Any) -> Array:
    return linalg.gmres(A, noise(A.shape[0]))[0]


def eigsh(A: Any) -> Array:
    return linalg.eigsh(A, 1, v0=noise(A.shape[0]), tol=1e-4)[0]


def lobpcg(A: Any) -> Array:
    with warnings.catch_warnings(action="ignore"):  # that 30 iterations do not converge
        return linalg.lobpcg(A, noise(A.shape[0], 8).copy(), maxiter=30)[0]


def svds(A: Any) -> Array:
    return np.sort(linalg.svds(A, 6, tol=0.1, v0=noise(A.shape[1], dtype=np.float32))[1])


def randomised_svd(A: Any, rank: int = 32, power_iterations: int = 4) -> Array:
    Q = noise(A.shape[1], rank, dtype=np.float32)
    for _ in range(power_iterations):
        Q = np.linalg.qr(A.T @ (A @ Q))[0]
    Q = np.linalg.qr(A @ Q)[0]
    return np.linalg.svd(A.T @ Q, full_matrices=False)[1]


def pagerank(A: Any, seeds: int, damping: float = 0.85, iterations: int = 50) -> Array:
    ranks, own = np.zeros((A.shape[0], seeds)), np.arange(seeds)
    ranks[own, own] = 1
    for _ in range(iterations):
        ranks = A @ ranks
        ranks *= damping
        ranks[own, own] += 1 - damping
    return ranks


def graph_layers(A: Any, width: int = 64, passes: int = 20) -> Array:
    X, (W1, W2) = noise(A.shape[0], width, dtype=np.float32), noise(2, 64, 64, dtype=np.float32)
    for _ in range(passes):
        Y = (A @ np.maximum((A @ X) @ W1, 0)) @ W2
    return np.asarray(Y)


def jobs(small: str, large: str) -> dict[str, tuple[Job, Callable[[], sparse.csr_array]]]:
    walk = partial(random_walk, large, np.float64)
    return {
        **{job.__name__: (job, laplacian) for job in (cg, gmres, eigsh, lobpcg)},
        **{job.__name__: (job, ratings) for job in (svds, randomised_svd)},
        "pagerank_1": (partial(pagerank, seeds=1), walk),
        "pagerank_32": (partial(pagerank, seeds=32), walk),
        "layers_small": (graph_layers, partial(random_walk, small, np.float32)),
        "layers_large": (graph_layers, partial(random_walk, large, np.float32)),
    }


@contextmanager
def busy_process() -> Iterator[None]:
    until_orphaned = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: 7**999"
    with subprocess.Popen([sys.executable, "-c", until_orphaned]) as process:
        try:
            yield
        finally:
            process.kill()


def compare(job: Job, A: sparse.csr_array, rounds: int) -> tuple[float, float, float]:
    """SciPy's seconds; and the plan's speed-ups on SciPy and on one thread, round by round."""
    openmp = ThreadpoolController().select(user_api="openmp")  # not NumPy's BLAS

    def on_one_thread() -> Array:
        with openmp.limit(limits=1):
            return job(spmm_cy.plan(A))

    ways = [lambda: job(A), lambda: job(spmm_cy.plan(A)), on_one_thread]
    seconds: list[list[float]] = []
    while len(seconds) < rounds or np.sum(seconds) < MIN_SECONDS:
        taken, results = [0.0] * len(ways), {}
        for way in np.roll(range(len(ways)), len(seconds)):
            start = perf_counter()
            results[way] = ways[way]()
            taken[way] = perf_counter() - start
        assert np.linalg.norm(results[1] - results[0]) <= 1e-3 * np.linalg.norm(results[0])
        seconds.append(taken)
    scipy, planned, serial = np.transpose(seconds)
    return median(scipy), median(scipy / planned), median(serial / planned)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("small_graph")
    parser.add_argument("large_graph")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=jobs("", ""))
    options = parser.parse_args()

    speedups = []
    print(f"{'job':16}{'':8}{'SciPy, s':>10}{'on SciPy':>10}{'on 1 thread':>13}")
    for name, (job, matrix) in jobs(options.small_graph, options.large_graph).items():
        if name in (options.only or [name]):
            A = matrix()
            for company, context in (("alone", nullcontext), ("busy", busy_process)):
                with context():
                    seconds, on_scipy, on_serial = compare(job, A, options.rounds)
                speedups.append(on_scipy)
                row = f"{name:16}{company:8}{seconds:10.3f}{on_scipy:10.2f}{on_serial:13.2f}"
                print(row, flush=True)
    print(f"{'geometric mean':34}{geometric_mean(speedups):10.2f}")


if __name__ == "__main__":
    main()
