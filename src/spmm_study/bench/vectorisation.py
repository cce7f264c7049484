"""Which class of arithmetic, scalar or vector, a kernel really runs at a width.

A compiler leaves several loops for one in the source, and counting instructions cannot tell which
of them runs. So a copy of the library has one class replaced by NOPs: the entries of Y that then
change were computed by that class.
"""

import ctypes
import os
import platform
import shutil
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spmm_cy.core._core import aligned_empty
from spmm_cy.kernels.baselines import Build
from spmm_cy.kernels.registry import Kernel
from spmm_study.bench import compilers, disassembly, own_kernels
from spmm_study.bench.disassembly import CLASSES, Instruction

WIDTHS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
ROWS, COLS = 2, 16


class Tracer:
    """A build, and a copy of it without each class of arithmetic that it has."""

    def __init__(self, build: Build, code: Sequence[Instruction]) -> None:
        self._build = build
        self._without = {
            kind: replace(build, library=load_copy(build.path, gone))
            for kind in CLASSES
            if (gone := [each for each in code if each.kind == kind])
        }

    def arithmetic(self, kernel: str, n: int, **knobs: object) -> str | None:
        """Returns the class that computes the most columns of Y. A tie goes to the widest."""
        right = _product(self._build, kernel, n, knobs)
        changed = Counter(
            {
                kind: np.count_nonzero(_product(build, kernel, n, knobs) != right)
                for kind, build in reversed(self._without.items())
            }
        )
        return next((kind for kind, entries in changed.most_common(1) if entries), None)


def tracer_of(build: Build) -> Tracer:
    return Tracer(
        build, disassembly.arithmetic(disassembly.disassemble(native_objdump(), build.path))
    )


@cache
def native_objdump() -> str:
    own = shutil.which(f"{platform.machine()}-linux-gnu-objdump")
    return own or compilers.choose().objdump()


def survey(
    code: Sequence[Instruction], kernels: Mapping[str, Kernel], isa: str, build: Build | None
) -> dict[str, Any]:
    """What build.json says of each kernel, with `isa` for those that use the SIMD layer.

    Without a `build` that runs here, there are static counts only.
    """
    tracer = build and Tracer(build, code)

    def describe(kernel: str, function: str) -> dict[str, Any]:
        counts = Counter(each.kind for each in code if each.function == function)
        return {
            "function": function,
            "instructions": {kind: counts[kind] for kind in CLASSES if counts[kind]},
            "arithmetic": tracer and {str(n): tracer.arithmetic(kernel, n) for n in WIDTHS},
        }

    return {
        name: describe(name, f"spmm_{name}_{isa}" if kernel.uses_simd else f"spmm_{name}")
        for name, kernel in kernels.items()
    }


def load_copy(library: Path, without: Sequence[Instruction] = ()) -> ctypes.CDLL:
    """Loads a copy under a fresh name, since the loader would reuse the code of a known name."""
    noexec = os.statvfs(tempfile.gettempdir()).f_flag & os.ST_NOEXEC
    with tempfile.NamedTemporaryFile(dir=library.parent if noexec else None) as copy:
        copy.write(disassembly.without(without, library))
        copy.flush()
        return own_kernels.initialised(ctypes.CDLL(copy.name))


def _product(build: Build, kernel: str, n: int, knobs: dict[str, object]) -> NDArray[np.float32]:
    A, X = _operands(n)
    Y = aligned_empty((ROWS, n), np.dtype(np.float32))
    Y.fill(0)
    build.bind(kernel, A, X, Y, 1, **knobs)()
    return Y


@cache
def _operands(n: int) -> tuple[csr_array, NDArray[np.float32]]:
    """Returns A and X. X is aligned, as Y is, so loops that peel for alignment act reproducibly."""
    rng = np.random.default_rng(0)
    X = aligned_empty((COLS, n), np.dtype(np.float32))
    X[:] = rng.uniform(2, 3, X.shape)
    return csr_array(rng.uniform(2, 3, (ROWS, COLS)).astype(np.float32)), X
