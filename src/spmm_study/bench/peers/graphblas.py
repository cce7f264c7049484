"""SuiteSparse:GraphBLAS, set up through python-graphblas and then called directly."""

from functools import partial

from scipy.sparse import csr_array

from spmm_study.bench.bound_kernel import BoundKernel
from spmm_study.bench.peers.base import PeerAbsent, check_status, unpinned
from spmm_study.bench.verification import Array


class GraphBlas:
    def __init__(self) -> None:
        try:
            with unpinned():
                import graphblas

                graphblas.init("suitesparse", blocking=True)  # or it may put work off
        except ImportError as error:
            raise PeerAbsent("GraphBLAS is not installed: pip install python-graphblas") from error
        self.graphblas = graphblas
        version = ".".join(map(str, graphblas.ss.about["library_version"]))
        self.note = f"SuiteSparse:GraphBLAS {version}"

    def variants(self, n: int) -> tuple[str, ...]:
        """`assign` makes a new Y, and `accumulate` runs Y *= 0, Y += A @ X in place on a full one.

        `assign` keeps up at the narrowest widths only, and takes several times as long at
        others."""
        return ("assign", "accumulate") if n <= 2 else ("accumulate",)

    def bind(self, A: csr_array, X: Array, Y: Array, threads: int, variant: str) -> BoundKernel:
        gb = self.graphblas
        lib, null = gb.core.lib, gb.core.ffi.NULL
        resume = partial(gb.ss.config.update, nthreads=threads)
        resume()
        # It keeps operands in objects of its own. Copying X in and Y out is not charged to it.
        sparse = gb.Matrix.from_csr(A.indptr, A.indices, A.data, ncols=A.shape[1])
        dense = gb.Matrix.from_dense(X)
        product = gb.Matrix.from_scalar(0, *Y.shape, dtype=sparse.dtype)
        precision = sparse.dtype.name
        semiring = getattr(lib, f"GrB_PLUS_TIMES_SEMIRING_{precision}")
        plus = getattr(lib, f"GrB_PLUS_{precision}") if variant == "accumulate" else null
        times = getattr(lib, f"GrB_TIMES_{precision}")
        assign = getattr(lib, f"GrB_Matrix_assign_{precision}")

        def run() -> None:
            y = product.gb_obj[0]
            if variant == "accumulate":  # after Y = 0 it would free Y, and store a single zero
                assign(y, null, times, 0, lib.GrB_ALL, Y.shape[0], lib.GrB_ALL, Y.shape[1], null)
            status = lib.GrB_mxm(y, null, plus, semiring, sparse.gb_obj[0], dense.gb_obj[0], null)
            check_status(status, "GrB_mxm")

        def close() -> None:
            for matrix in (sparse, dense, product):
                matrix.clear()

        return BoundKernel(
            run, lambda _: product.to_dense(0, product.dtype), close=close, resume=resume
        )
