"""Whole jobs with default settings, planning included, against other libraries.

python benchmarks/jobs.py SMALL_GRAPH LARGE_GRAPH [--rounds 5] [--only cg gcn_small]

The jobs that take a plan in place of SciPy's matrix run alone, and beside a process that keeps one
core busy. They also run with a plan on one thread. The others are compared with their peers.
"""

import argparse
import subprocess
import sys
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from statistics import geometric_mean, median
from time import perf_counter
from typing import Any

import numpy as np
import scanpy
import training
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import linalg
from sklearn.decomposition import TruncatedSVD
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import ThreadpoolController

import spmm_cy

Array = NDArray[Any]
Job = Callable[[Any], Array]  # from a matrix or its plan, to the result
Ways = dict[str, Callable[[], Array]]  # to one result, by name
Contest = tuple[Ways, Ways]  # the peers' ways, and ours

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


def plan_jobs(small: str, large: str) -> dict[str, tuple[Job, Callable[[], sparse.csr_array]]]:
    walk = partial(random_walk, large, np.float64)
    return {
        **{job.__name__: (job, laplacian) for job in (cg, gmres, eigsh, lobpcg)},
        **{job.__name__: (job, ratings) for job in (svds, randomised_svd)},
        "pagerank_1": (partial(pagerank, seeds=1), walk),
        "pagerank_32": (partial(pagerank, seeds=32), walk),
        "layers_small": (graph_layers, partial(random_walk, small, np.float32)),
        "layers_large": (graph_layers, partial(random_walk, large, np.float32)),
    }


def truncated_svd(A: Any) -> Array:
    return TruncatedSVD(50, random_state=0).fit(A).singular_values_


def sklearn_randomized_svd(A: Any) -> Array:
    return randomized_svd(A, 50, random_state=0)[1]


def scanpy_pca(A: Any) -> Array:
    data = scanpy.AnnData(A)
    scanpy.pp.pca(data)
    return data.uns["pca"]["variance"]


@cache
def counts(cells: int = 50_000, genes: int = 15_000, types: int = 60) -> sparse.csr_matrix:
    """Log counts at a density of 3%. Each type of cell prefers some genes, as PCA expects."""
    rng = np.random.default_rng(0)
    rates = rng.gamma(0.5, size=(types, genes)) * rng.gamma(0.5, size=genes)
    rates = -np.expm1(-0.034 * rates / rates.mean(axis=1, keepdims=True))
    sizes = np.diff(np.linspace(0, 1, types + 1) ** 2 * cells // 1).astype(int)
    blocks = [
        sparse.csr_matrix(rng.random((size, genes), np.float32) < rate, dtype=np.float32)
        for size, rate in zip(sizes, rates, strict=True)
    ]
    A = sparse.vstack(blocks, "csr")[rng.permutation(cells)]
    A.data = np.log1p(rng.geometric(0.5, A.nnz), dtype=np.float32)
    return A


def by_accelerate(job: Job) -> Contest:
    A = counts()
    return {"SciPy": partial(job, A)}, {"accelerate": lambda: job(spmm_cy.accelerate(A))}


def waves(graph: str, of_a: type, n: int = 8, steps: int = 30) -> Contest:
    """Takes n complex waves through that many steps. A complex A has a phase on each edge."""
    A = random_walk(graph, of_a)
    A.data *= np.exp(1j * noise(A.nnz)) if A.dtype.kind == "c" else 1
    start = noise(A.shape[0], 2 * n).view(complex)

    def evolve(product: Job) -> Array:
        X = start
        for _ in range(steps):
            X = product(X)
        return X

    ours = {"spmm": lambda: evolve(partial(spmm_cy.spmm, A))}
    ours["plan"] = lambda: evolve(spmm_cy.plan(A).matmul)
    return {"SciPy": partial(evolve, A.__matmul__)}, ours


def spread_maxima(graph: str, steps: int = 10) -> Contest:
    """Gives each vertex the largest of 16 features within that many hops."""
    A = random_walk(graph, np.float32).sign()

    def spread(step: Job) -> Array:
        X = noise(A.shape[0], 16, dtype=np.float32)
        for _ in range(steps):
            X = step(X)
        return X

    by_numpy = partial(spread, lambda X: np.maximum.reduceat(X[A.indices], A.indptr[:-1]))
    by_torch = partial(spread, training.on_arrays(training.by_torch(A), reduce="max"))
    ours = partial(spread, partial(spmm_cy.spmm, A, reduce="max"))
    return {"NumPy": by_numpy, "torch": by_torch}, {"spmm": ours}


def factorise(graph: str, steps: int = 10) -> Contest:
    """Fits U @ U.T of rank 32 to a graph's entries, by gradient descent."""
    A = random_walk(graph, np.float32)
    rows = A.tocoo().row

    def fit(sampled: Job, product: Callable[[Any, Array], Array]) -> Array:
        U, errors = noise(A.shape[0], 32, dtype=np.float32) / 30, A.copy()
        for _ in range(steps):
            errors.data = sampled(U) - A.data
            U -= 0.01 * product(errors, U)
        return U

    by_numpy = partial(
        fit, lambda U: np.einsum("ik,ik->i", U[rows], U[A.indices]), sparse.csr_array.dot
    )
    by_torch = partial(fit, training.sampled_by_torch(A), training.product_by_torch(A))
    ours = partial(fit, lambda U: spmm_cy.sddmm(A, U, U).data, spmm_cy.spmm)
    return {"NumPy": by_numpy, "torch": by_torch}, {"sddmm": ours}


def contests(small: str, large: str) -> dict[str, Callable[[], Contest]]:
    ecosystem = truncated_svd, sklearn_randomized_svd, scanpy_pca
    found = {job.__name__: partial(by_accelerate, job) for job in ecosystem}
    for size, graph in {"small": small, "large": large}.items():
        for layer in training.LAYERS:
            matrix = partial(random_walk, graph, np.float32)
            found[f"{layer}_{size}"] = partial(training.contest, layer, matrix)
        found[f"maxima_{size}"] = partial(spread_maxima, graph)
        found[f"factorise_{size}"] = partial(factorise, graph)
        found[f"waves_{size}"] = partial(waves, graph, np.complex128)
        found[f"waves_real_{size}"] = partial(waves, graph, np.float64)
    return found


@contextmanager
def busy_process() -> Iterator[None]:
    until_orphaned = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: 7**999"
    with subprocess.Popen([sys.executable, "-c", until_orphaned]) as process:
        try:
            yield
        finally:
            process.kill()


def interleaved(ways: Ways, rounds: int) -> dict[str, Array]:
    """Returns each way's seconds, round by round, in an order that rotates. All must agree."""
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    done = 0
    while done < rounds or np.sum(list(seconds.values())) < MIN_SECONDS:
        results = []
        for name in np.roll(list(ways), done):
            start = perf_counter()
            results.append(ways[name]())
            seconds[name].append(perf_counter() - start)
        errors = [np.linalg.norm(result - results[0]) for result in results]
        assert max(errors) <= 1e-3 * np.linalg.norm(results[0])
        done += 1
    return {name: np.array(taken) for name, taken in seconds.items()}


def compare(job: Job, A: sparse.csr_array, rounds: int) -> tuple[float, float, float]:
    """SciPy's seconds; and the plan's speed-ups on SciPy and on one thread, round by round."""
    openmp = ThreadpoolController().select(user_api="openmp")  # not NumPy's BLAS

    def on_one_thread() -> Array:
        with openmp.limit(limits=1):
            return job(spmm_cy.plan(A))

    ways = {"SciPy": lambda: job(A), "plan": lambda: job(spmm_cy.plan(A)), "serial": on_one_thread}
    scipy, planned, serial = interleaved(ways, rounds).values()
    return median(scipy), median(scipy / planned), median(serial / planned)


def report_plans(jobs: dict[str, tuple[Job, Callable[[], sparse.csr_array]]], rounds: int) -> None:
    speedups = []
    print(f"{'job':16}{'':8}{'SciPy, s':>10}{'on SciPy':>10}{'on 1 thread':>13}")
    for name, (job, matrix) in jobs.items():
        A = matrix()
        for company, context in (("alone", nullcontext), ("busy", busy_process)):
            with context():
                seconds, on_scipy, on_serial = compare(job, A, rounds)
            speedups.append(on_scipy)
            print(
                f"{name:16}{company:8}{seconds:10.3f}{on_scipy:10.2f}{on_serial:13.2f}", flush=True
            )
    print(f"{'geometric mean':34}{geometric_mean(speedups):10.2f}")


def peak_bytes(way: Callable[[], Array]) -> int:
    tracemalloc.start()
    way()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def report_contest(name: str, peers: Ways, ours: Ways, rounds: int) -> None:
    if "accelerate" in ours:  # first, since the library keeps its scratch buffer
        size = sum(array.nbytes for array in (counts().data, counts().indices))
        print(f"{name:28}peak memory / A's bytes: {peak_bytes(ours['accelerate']) / size:.2f}")
    seconds = interleaved(peers | ours, rounds)
    for peer in peers:
        speedups = "".join(f"{way:>12}{median(seconds[peer] / seconds[way]):6.2f}" for way in ours)
        print(f"{name:28}{peer:28}{median(seconds[peer]):8.3f} s{speedups}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("small_graph")
    parser.add_argument("large_graph")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=[*plan_jobs("", ""), *contests("", "")])
    options = parser.parse_args()

    def chosen(jobs: Callable[[str, str], dict[str, Any]]) -> dict[str, Any]:
        every = jobs(options.small_graph, options.large_graph)
        return {name: job for name, job in every.items() if name in (options.only or every)}

    if jobs := chosen(plan_jobs):
        report_plans(jobs, options.rounds)
    for name, contest in chosen(contests).items():
        report_contest(name, *contest(), options.rounds)


if __name__ == "__main__":
    main()
