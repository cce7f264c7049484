"""SciPy, on its one thread."""

import scipy
from scipy.sparse import _sparsetools, csr_array

from spmm_study.bench.bound_kernel import BoundKernel
from spmm_study.bench.verification import Array


class Scipy:
    note = f"SciPy {scipy.__version__}"

    def variants(self, n: int) -> tuple[str, ...]:
        """`operator` is A @ X as users write it; `in_place` is its loop, spared the allocation."""
        return "operator", "in_place"

    def bind(self, A: csr_array, X: Array, Y: Array, threads: int, variant: str) -> BoundKernel:
        if variant == "operator":
            return BoundKernel(run=lambda: A @ X, result=lambda product: product)
        n = X.shape[1]
        loop, width = (_sparsetools.csr_matvec, ()) if n == 1 else (_sparsetools.csr_matvecs, (n,))
        arguments = *A.shape, *width, A.indptr, A.indices, A.data, X.ravel(), Y.ravel()

        def run() -> None:
            Y.fill(0)  # the loop adds
            loop(*arguments)

        return BoundKernel(run, result=lambda _: Y)
