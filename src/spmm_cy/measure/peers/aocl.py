"""AMD's AOCL-Sparse, from the copy inside AMD's `aoclda` wheel."""

import ctypes
import os
from ctypes import byref, c_char_p, c_double, c_float, c_void_p
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from .base import Bound, Dense, PeerAbsent, require_x86, succeed, unpinned

# From aoclsparse_types.h.
NO_TRANSPOSE, ROW_MAJOR, ZERO_BASED = 111, 0, 0
EXPECTED_CALLS = 100_000
LIBRARIES = "libaocl-da", "libaoclsparse", "libomp"  # the first brings what the second needs


class Aocl:
    threaded = True

    def __init__(self) -> None:
        require_x86()
        package = find_spec("aoclda")
        folder = Path(package.origin).parents[1] if package and package.origin else Path()
        needed = [next(folder.glob(f"aoclda.libs/{name}-*"), None) for name in LIBRARIES]
        if None in needed:
            raise PeerAbsent("AOCL-Sparse is not installed: pip install aoclda")
        # Its OpenMP is LLVM's, whose idle threads would spin for 200 ms on others' time. They
        # still spin from one of its own calls to the next.
        os.environ.setdefault("KMP_BLOCKTIME", "2")
        with unpinned():
            _, self.library, self.openmp = (ctypes.CDLL(str(path)) for path in needed)
            self.openmp.omp_get_num_places()  # makes it lay out its threads now
        self.library.aoclsparse_get_version.restype = c_char_p
        self.note = " ".join(self.library.aoclsparse_get_version().decode().split()[:2])

    def variants(self, n: int) -> tuple[str, ...]:
        return "plain", "optimized"

    def bind(self, A: csr_array, X: Dense, Y: Dense, threads: int, variant: str) -> Bound:
        aocl, n, handle, general = self.library, X.shape[1], c_void_p(), c_void_p()
        letter, real = ("s", c_float) if A.dtype == np.float32 else ("d", c_double)
        indptr, indices = (a.astype(np.int32, copy=False) for a in (A.indptr, A.indices))
        *csr, x, y = (a.ctypes.data_as(c_void_p) for a in (indptr, indices, A.data, X, Y))

        self.openmp.omp_set_num_threads(threads)
        succeed(aocl.aoclsparse_create_mat_descr(byref(general)), "aoclsparse_create_mat_descr")
        create = getattr(aocl, f"aoclsparse_create_{letter}csr")
        succeed(create(byref(handle), ZERO_BASED, *A.shape, A.nnz, *csr), "aoclsparse_create_csr")
        if variant == "optimized":
            hint = aocl.aoclsparse_set_mv_hint if n == 1 else aocl.aoclsparse_set_mm_hint
            hint(handle, NO_TRANSPOSE, general, EXPECTED_CALLS)
            succeed(aocl.aoclsparse_optimize(handle), "aoclsparse_optimize")

        one, zero = real(1), real(0)
        if n == 1:
            multiply = getattr(aocl, f"aoclsparse_{letter}mv")
            call = partial(multiply, NO_TRANSPOSE, byref(one), handle, general, x, byref(zero), y)
        else:
            multiply = getattr(aocl, f"aoclsparse_{letter}csrmm")
            operands = ROW_MAJOR, x, n, n, zero, y, n
            call = partial(multiply, NO_TRANSPOSE, one, handle, general, *operands)

        def result() -> Dense:
            Y.fill(0)  # it works out 0 * Y, which keeps a NaN
            succeed(call(), "aoclsparse_csrmm")
            return Y

        def close() -> None:
            aocl.aoclsparse_destroy(byref(handle))
            aocl.aoclsparse_destroy_mat_descr(general)
            csr.clear()

        return Bound(call, result, close, resume=partial(self.openmp.omp_set_num_threads, threads))
