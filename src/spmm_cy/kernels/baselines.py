"""Running the papers' kernels, from the installed package or from one of the study's builds."""

import ctypes
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ..core.instruction_sets import ISAS, choose_isa
from ..core.sparse import Csr
from . import _baselines
from .registry import PAPER_KERNELS, Kernel

BUILD_FORMAT = 1
LIBRARY = "kernels.so"
RECORD = "build.json"
PACKAGE = "package"  # in place of a build variant: the installed library


@dataclass(frozen=True)
class Build:
    """One compilation of the papers' kernels.

    A build is plain C, and the installed module opens the parallel regions for it. So builds by
    several compilers share one OpenMP runtime, where two would fight over the pinning."""

    library: ctypes.CDLL
    isas: Sequence[str]  # the instruction sets of its SIMD-layer kernels, slowest first
    plain_isa: str  # the widest that its flags let the compiler use in the other kernels
    openmp: bool
    path: Path  # of the library
    kernels: Mapping[str, Kernel] = field(default_factory=lambda: PAPER_KERNELS)

    @classmethod
    def load(cls, folder: str | Path | None = None) -> Self:
        """Loads the build in `folder`, or the one that was installed with the package."""
        if folder is None:
            baseline = "neon" if "neon" in ISAS else "scalar"
            module = _baselines.__file__
            return cls(ctypes.CDLL(module), ISAS, baseline, openmp=True, path=Path(module))

        folder = Path(folder).resolve()
        record = json.loads((folder / RECORD).read_text())
        if record["format"] > BUILD_FORMAT:
            raise ValueError(f"{folder} was built by a newer spmm_cy. Upgrade, or build it again.")
        if record["variant"] == PACKAGE:
            return cls.load()
        if record["isa"] not in ISAS:
            raise RuntimeError(
                f"{folder} was built for {record['isa']}, and this CPU and this installation run "
                f"only {', '.join(ISAS)}. Delete that folder, so that it is built again here."
            )
        library = ctypes.CDLL(str(folder / LIBRARY))
        return cls(library, record["isas"], record["isa"], record["openmp"], folder / LIBRARY)

    def isa_of(self, kernel: str) -> str:
        return self.simd_isa() if self._entry(kernel).uses_simd else self.plain_isa

    def simd_isa(self) -> str:
        """Returns the library's instruction set, or the nearest slower one that this build has."""
        allowed = ISAS[: ISAS.index(choose_isa()) + 1]
        return [isa for isa in allowed if isa in self.isas][-1]

    def address(self, symbol: str) -> int:
        return ctypes.cast(self.library[symbol], ctypes.c_void_p).value or 0

    def bind(
        self,
        kernel: str,
        A: csr_array,
        X: NDArray[np.float32],
        Y: NDArray[np.float32],
        threads: int,
        **knobs: object,
    ) -> _baselines.Product:
        """Returns a callable that sets Y = A @ X, and returns the number of threads used."""
        entry = self._entry(kernel)
        settings = entry.resolve(knobs)
        _check_operands(A, X, Y)
        if threads < 1:
            raise ValueError(f"threads is {threads}, but must be at least 1.")
        if threads > 1 and not self.openmp:
            raise ValueError(f"This build has no OpenMP, so it runs on 1 thread, not {threads}.")

        (rows, cols), n = A.shape, X.shape[1]
        codes = np.array([entry.knobs[k].code(v) for k, v in settings.items()], np.int32)
        scratch = np.empty(entry.scratch(rows=rows, cols=cols, n=n, **settings), np.float32)
        cuts = row_cuts(A, threads, settings.get("split"))
        suffix = f"_{self.simd_isa()}" if entry.uses_simd else ""
        return _baselines.Product(
            self.address(f"spmm_{kernel}{suffix}"),
            (A.indptr, A.indices, A.data, X, Y, codes, scratch, cuts),
            rows,
            cols,
            n,
            threads if self.openmp else 0,
        )

    def _entry(self, name: str) -> Kernel:
        if name not in self.kernels:
            raise ValueError(f"{name!r} is none of the papers' kernels: {', '.join(self.kernels)}.")
        return self.kernels[name]


def row_cuts(A: csr_array, threads: int, split: object = None) -> NDArray[np.longlong]:
    """Splits the rows among threads evenly, or by their entries if `split` is "entries"."""
    parts = np.arange(threads + 1, dtype=np.longlong)
    cuts = A.shape[0] * parts // threads
    if split == "entries":
        cuts[1:-1] = np.searchsorted(A.indptr, int(A.indptr[-1]) * parts[1:-1] // threads)
    return np.asarray(cuts, np.longlong)


def _check_operands(A: csr_array, X: NDArray[Any], Y: NDArray[Any]) -> None:
    """Validates, since the kernels check nothing. It never copies, which would undo placement."""
    if getattr(A, "format", None) != "csr":
        raise TypeError("The papers' kernels need A as a scipy.sparse.csr_array.")
    arrays = {
        "A.indptr": (A.indptr, np.int32),
        "A.indices": (A.indices, np.int32),
        "A.data": (A.data, np.float32),
        "X": (X, np.float32),
        "Y": (Y, np.float32),
    }
    for name, (array, dtype) in arrays.items():
        if array.dtype != dtype or not (array.flags.c_contiguous and array.flags.aligned):
            raise TypeError(f"The papers' kernels need {name} as contiguous {dtype.__name__}.")

    rows, cols = A.shape
    if X.ndim != 2 or X.shape[0] != cols or Y.shape != (rows, X.shape[1]):
        raise ValueError(f"The shapes do not fit: {A.shape} @ {X.shape} into {Y.shape}.")
    if not Y.flags.writeable or any(np.may_share_memory(Y, other) for other in (X, A.data)):
        raise ValueError("Y must be writable, and overlap neither A nor X.")

    if len(A.indptr) != rows + 1 or A.indptr[0]:
        raise ValueError("A.indptr does not fit A's shape.")
    Csr(A.indptr, A.indices, A.data, cols).check()
