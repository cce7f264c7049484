"""How many times as fast as SciPy `spmm` multiplies CSC and COO, with no plan.

python benchmarks/csc_and_coo.py MATRICES...
"""

import operator
import sys
from collections import defaultdict
from functools import partial
from itertools import product
from statistics import geometric_mean
from typing import Any

import numpy as np
from planner import interleaved, matrices
from scipy.sparse import coo_array, csr_array

import spmm_cy


def formats(A: csr_array) -> dict[str, Any]:
    coo, order = A.tocoo(), np.random.default_rng(0).permutation(A.nnz)
    shuffled = coo_array((coo.data[order], (coo.row[order], coo.col[order])), A.shape)
    return {"CSC": A.tocsc(), "COO by rows": coo, "COO shuffled": shuffled}


def main() -> None:
    speedups: dict[str, dict[str, float]] = defaultdict(dict)
    for (name, A), dtype in product(matrices(sys.argv[1:]), ("float32", "float64")):
        for (kind, B), n in product(formats(A.astype(dtype)).items(), (1, 32)):
            X = np.ones((A.shape[1], n), dtype)
            scipy, ours = interleaved(partial(operator.matmul, B, X), partial(spmm_cy.spmm, B, X))
            speedups[f"{dtype} {kind:12} n = {n:2}"][name] = scipy / ours
    for case, by_matrix in speedups.items():
        worst = min(by_matrix, key=by_matrix.__getitem__)
        mean = geometric_mean(by_matrix.values())
        print(f"{case}: mean {mean:.2f}, worst {by_matrix[worst]:.2f} on {worst}")


if __name__ == "__main__":
    main()
