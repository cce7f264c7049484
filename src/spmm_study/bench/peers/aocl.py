"""AMD's AOCL-Sparse, from the copy inside AMD's `aoclda` wheel."""

import ctypes
import os
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_double, c_float, c_int, c_void_p
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from spmm_cy.kernels import _baselines
from spmm_cy.kernels.baselines import row_cuts
from spmm_study.bench.bound_kernel import BoundKernel
from spmm_study.bench.peers.base import PeerAbsent, check_status, require_x86, unpinned
from spmm_study.bench.verification import Array

# From aoclsparse_types.h.
NO_TRANSPOSE, ROW_MAJOR, ZERO_BASED = 111, 0, 0
EXPECTED_CALLS = 100_000
LIBRARIES = "libaocl-da", "libaoclsparse", "libomp"  # the first brings what the second needs


class RegionArguments(ctypes.Structure):
    """Mirrors the struct `aocl_team` in kernels/_baselines.pyx."""

    _fields_ = (
        *((name, c_void_p) for name in ("thread_number", "csrmm", "description", "x")),
        *((name, POINTER(c_void_p)) for name in ("handles", "results")),
        *((name, c_int) for name in ("operation", "order", "n", "itemsize")),
    )


class Aocl:
    def __init__(self) -> None:
        require_x86()
        package = find_spec("aoclda")
        folder = Path(package.origin).parents[1] if package and package.origin else Path()
        needed = [next(folder.glob(f"aoclda.libs/{name}-*"), None) for name in LIBRARIES]
        if None in needed:
            raise PeerAbsent("AOCL-Sparse is not installed: pip install aoclda")
        # Its OpenMP is LLVM's, whose idle threads would spin for 200 ms while others are timed. 2
        # ms still keeps them spinning between its own calls.
        os.environ.setdefault("KMP_BLOCKTIME", "2")
        # Where clang built our kernels this is a second copy, which LLVM's would abort on. The two
        # share no symbol and take turns.
        os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
        with unpinned():
            _, self.library, self.openmp = (ctypes.CDLL(str(path)) for path in needed)
            self.openmp.omp_get_num_places()  # makes it lay out its threads now
        self.openmp.GOMP_parallel.restype = None
        self.library.aoclsparse_get_version.restype = c_char_p
        self.note = " ".join(self.library.aoclsparse_get_version().decode().split()[:2])

    def variants(self, n: int) -> tuple[str, ...]:
        """AOCL's `mv` is threaded, but its `csrmm` is not, so `split` runs it on blocks of rows."""
        return ("plain", "optimized") if n == 1 else ("plain", "split")

    def bind(self, A: csr_array, X: Array, Y: Array, threads: int, variant: str) -> BoundKernel:
        aocl, n, general = self.library, X.shape[1], c_void_p()
        letter = "s" if A.dtype == np.float32 else "d"
        resume = partial(self.openmp.omp_set_num_threads, threads)
        resume()
        check_status(
            aocl.aoclsparse_create_mat_descr(byref(general)), "aoclsparse_create_mat_descr"
        )

        cuts = row_cuts(A, threads if variant == "split" else 1, "entries")
        blocks = [_block(A, begin, end) for begin, end in pairwise(cuts)]
        handles = [c_void_p() for _ in blocks]
        create = getattr(aocl, f"aoclsparse_create_{letter}csr")
        hint = aocl.aoclsparse_set_mv_hint if n == 1 else aocl.aoclsparse_set_mm_hint
        for handle, csr in zip(handles, blocks, strict=True):
            sizes = len(csr[0]) - 1, A.shape[1], len(csr[1])
            status = create(byref(handle), ZERO_BASED, *sizes, *map(_address, csr))
            check_status(status, "aoclsparse_create_csr")
            if variant != "plain":
                hint(handle, NO_TRANSPOSE, general, EXPECTED_CALLS)
                check_status(aocl.aoclsparse_optimize(handle), "aoclsparse_optimize")

        multiply = getattr(aocl, f"aoclsparse_{letter}{'mv' if n == 1 else 'csrmm'}")
        if variant == "split":
            call = self._on_blocks(multiply, handles, general, X, [Y[row:] for row in cuts[:-1]])
        else:
            call = _on_whole(multiply, handles[0], general, X, Y)

        def result(_: object) -> Array:
            Y.fill(0)  # it works out 0 * Y, which keeps a NaN
            check_status(call() or 0, "aoclsparse_csrmm")
            return Y

        def close() -> None:
            for handle in handles:
                aocl.aoclsparse_destroy(byref(handle))
            aocl.aoclsparse_destroy_mat_descr(general)
            blocks.clear()

        return BoundKernel(call, result, close=close, resume=resume)

    def _on_blocks(
        self, csrmm: Any, handles: list[c_void_p], general: c_void_p, X: Array, results: list[Array]
    ) -> Callable[[], Any]:
        """Runs one block per thread of AOCL's own OpenMP. A failure shows only in the result."""
        each = c_void_p * len(handles)
        arguments = RegionArguments(
            *(ctypes.cast(f, c_void_p) for f in (self.openmp.omp_get_thread_num, csrmm)),
            *(general, _address(X), each(*handles), each(*map(_address, results))),
            *(NO_TRANSPOSE, ROW_MAJOR, X.shape[1], X.itemsize),
        )
        region = c_void_p(_baselines.aocl_region())
        return partial(self.openmp.GOMP_parallel, region, byref(arguments), len(handles), 0)


def _on_whole(
    multiply: Any, handle: c_void_p, general: c_void_p, X: Array, Y: Array
) -> Callable[[], Any]:
    real, n = c_float if X.dtype == np.float32 else c_double, X.shape[1]
    one, zero, x, y = real(1), real(0), _address(X), _address(Y)
    if n == 1:
        return partial(multiply, NO_TRANSPOSE, byref(one), handle, general, x, byref(zero), y)
    return partial(multiply, NO_TRANSPOSE, one, handle, general, ROW_MAJOR, x, n, n, zero, y, n)


def _block(A: csr_array, begin: int, end: int) -> tuple[Array, Array, Array]:
    """Returns the CSR arrays of these rows, as views of A's entries where possible."""
    entries = slice(A.indptr[begin], A.indptr[end])
    indptr = (A.indptr[begin : end + 1] - entries.start).astype(np.int32)
    return indptr, A.indices[entries].astype(np.int32, copy=False), A.data[entries]


def _address(array: Array) -> c_void_p:
    return array.ctypes.data_as(c_void_p)
