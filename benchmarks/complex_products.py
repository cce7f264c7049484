"""How many times as fast as SciPy `spmm` and a plan multiply complex operands.

python benchmarks/complex_products.py MATRICES...
"""

import operator
import sys
from collections import defaultdict
from functools import partial
from itertools import product
from statistics import geometric_mean

import numpy as np
from planner import interleaved, matrices

import spmm_cy

WIDTHS = 1, 8, 64
TYPES = ("complex64", "complex64"), ("complex128", "complex128"), ("float64", "complex128")


def main() -> None:
    speedups: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (_, A), (of_a, of_x) in product(matrices(sys.argv[1:]), TYPES):
        B = A.astype(of_a)
        B.data *= np.exp(1j * np.arange(B.nnz)) if B.dtype.kind == "c" else 1
        ways = {"spmm": partial(spmm_cy.spmm, B), "plan": spmm_cy.plan(B).matmul}
        for n, (name, way) in product(WIDTHS, ways.items()):
            X = np.full((B.shape[1], n), 1 + 1j, of_x).squeeze()
            scipy, ours = interleaved(partial(operator.matmul, B, X), partial(way, X))
            speedups[f"{of_a:10} x {of_x:10} {name}"][n].append(scipy / ours)
    for case, by_width in speedups.items():
        means = {n: geometric_mean(ratios) for n, ratios in by_width.items()}
        each = ", ".join(f"n = {n}: {mean:.2f}" for n, mean in means.items())
        worst = min(map(min, by_width.values()))
        print(f"{case}: {each}; all {geometric_mean(means.values()):.2f}, worst {worst:.2f}")


if __name__ == "__main__":
    main()
