"""What a plan gains on a matrix of ones, over the same pattern with random values.

python benchmarks/unweighted.py MATRICES...
"""

import sys
from functools import partial
from statistics import geometric_mean

import numpy as np
from planner import interleaved, matrices
from scipy.sparse import csr_array

import spmm_cy

WIDTHS = 1, 2, 3, 4


def speedup(A: csr_array, n: int) -> float:
    X, Y = np.ones((A.shape[1], n), np.float32), np.ones((A.shape[0], n), np.float32)
    values = np.random.default_rng(0).random(A.nnz, np.float32), np.ones(A.nnz, np.float32)
    plans = [spmm_cy.plan(csr_array((v, A.indices, A.indptr), A.shape), n) for v in values]
    weighted, ones = interleaved(*(partial(P.matmul, X, out=Y) for P in plans), rounds=15)
    return weighted / ones


if __name__ == "__main__":
    table = {name: [speedup(A, n) for n in WIDTHS] for name, A in matrices(sys.argv[1:])}
    table["geometric mean"] = [*map(geometric_mean, zip(*table.values(), strict=True))]
    print(f"{'n':24}", *(f"{n:4}" for n in WIDTHS))
    for name, ratios in table.items():
        print(f"{name:24}", *(f"{ratio:.2f}" for ratio in ratios))
