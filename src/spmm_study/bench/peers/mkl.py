"""Intel MKL's inspector-executor interface, with the handle kept between calls."""

import ctypes
import os
import sys
import tempfile
from ctypes import byref, c_double, c_float, c_int, c_void_p
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from spmm_study.bench import compilers
from spmm_study.bench.bound_kernel import BoundKernel
from spmm_study.bench.peers.base import PeerAbsent, check_status, require_x86, unpinned
from spmm_study.bench.verification import Array

# From mkl_spblas.h and mkl_service.h.
NO_TRANSPOSE, GENERAL, ROW_MAJOR, ZERO_BASED = 10, 20, 101, 0
LP64, GNU_THREADS = 0, 3
EXPECTED_CALLS = 100_000  # so that no optimisation looks too costly to it

# MKL asks for its vendor test through this symbol, and the first library to define it answers.
VENDOR_SHIM = """
static int is_intel(void) { return 1; }
int (*mkl_serv_get_cpu_true(void))(void) { return is_intel; }
"""


class Description(ctypes.Structure):
    _fields_ = (("type", c_int), ("mode", c_int), ("diag", c_int))


class Mkl:
    def __init__(self) -> None:
        require_x86()
        prefixes = filter(None, (sys.prefix, os.environ.get("MKLROOT")))
        found = [path for prefix in prefixes for path in Path(prefix).glob("lib/libmkl_rt.so*")]
        if not found:
            raise PeerAbsent("MKL is not installed: pip install mkl")
        on_intel = "GenuineIntel" in Path("/proc/cpuinfo").read_text()
        shimmed = not on_intel and _load_vendor_shim()
        with unpinned():
            self.library = ctypes.CDLL(str(found[0]))
            self.library.MKL_Set_Interface_Layer(LP64)
            # Where GCC built our kernels, it then works with their threads, pinned and warm.
            self.library.MKL_Set_Threading_Layer(GNU_THREADS)
            self.library.MKL_Set_Dynamic(0)
            version, path = self._version(), self._code_path()
        if path == "libmkl_def":
            path = f"its generic code, {path}"
            path += "" if on_intel else "; its vendor test could not be overridden"
        elif shimmed:
            path += ", with its vendor test overridden"
        self.note = f"MKL {version} ({path})"

    def _version(self) -> str:
        version = ctypes.create_string_buffer(256)
        self.library.MKL_Get_Version_String(version, len(version))
        return version.value.decode().partition("Version ")[2].split()[0]

    def _code_path(self) -> str:
        one = np.ones((1, 1), np.float32)  # it loads its kernels at the first product
        bound = self.bind(csr_array(one), one, one.copy(), 1, "plain")
        bound.run()
        bound.close()
        loaded = Path("/proc/self/maps").read_text()
        paths = [p for p in ("def", "mc3", "avx2", "avx512", "avx10") if f"libmkl_{p}." in loaded]
        return f"libmkl_{'+'.join(paths)}"

    def variants(self, n: int) -> tuple[str, ...]:
        return "plain", "optimized"

    def bind(self, A: csr_array, X: Array, Y: Array, threads: int, variant: str) -> BoundKernel:
        mkl, n, handle, general = self.library, X.shape[1], c_void_p(), Description(GENERAL)
        letter, real = ("s", c_float) if A.dtype == np.float32 else ("d", c_double)
        indptr, indices = (a.astype(np.int32, copy=False) for a in (A.indptr, A.indices))
        arrays = indptr, indptr[1:], indices, A.data, X, Y
        *csr, x, y = (array.ctypes.data_as(c_void_p) for array in arrays)  # these hold the arrays

        resume = partial(mkl.MKL_Set_Num_Threads, threads)
        resume()
        create = getattr(mkl, f"mkl_sparse_{letter}_create_csr")
        check_status(create(byref(handle), ZERO_BASED, *A.shape, *csr), "mkl_sparse_create_csr")
        if variant == "optimized":
            if n == 1:
                mkl.mkl_sparse_set_mv_hint(handle, NO_TRANSPOSE, general, EXPECTED_CALLS)
            else:
                mkl.mkl_sparse_set_mm_hint(
                    handle, NO_TRANSPOSE, general, ROW_MAJOR, n, EXPECTED_CALLS
                )
            check_status(mkl.mkl_sparse_optimize(handle), "mkl_sparse_optimize")

        operands = (x, real(0), y) if n == 1 else (ROW_MAJOR, x, n, n, real(0), y, n)
        multiply = getattr(mkl, f"mkl_sparse_{letter}_{'mv' if n == 1 else 'mm'}")
        call = partial(multiply, NO_TRANSPOSE, real(1), handle, general, *operands)

        def result(_: object) -> Array:
            check_status(call(), "mkl_sparse_mm")
            return Y

        def close() -> None:
            mkl.mkl_sparse_destroy(handle)
            csr.clear()

        return BoundKernel(call, result, close=close, resume=resume)


def _load_vendor_shim() -> bool:
    """Lets MKL choose its code by the CPU's features, in this process. It has to precede MKL."""
    with tempfile.TemporaryDirectory() as folder:
        shim = f"{folder}/vendor_shim.so"
        try:
            compilers.choose().run("-shared", "-fPIC", "probe.c", "-o", shim, source=VENDOR_SHIM)
            ctypes.CDLL(shim, ctypes.RTLD_GLOBAL)
        except (compilers.CompilerError, OSError):
            return False
    return True
