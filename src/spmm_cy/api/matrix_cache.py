"""The matrix that a plan holds, in each number type and orientation that it has been asked for."""

import copy
from itertools import count
from typing import Any, Self
from weakref import WeakValueDictionary

from ..core import _core
from ..core._core import KERNEL_TYPES
from ..core.sparse import Array, Csr
from ..hardware.machine import Machine
from ..perfmodel.defaults import source_of, this_machine
from .conversion import transposed
from .locks import Lock
from .oneshot import multiply_csr
from .operands import DType, Width, width_of
from .packed_matrix import Choices, PackedMatrix
from .scatter import multiply_coo

Key = tuple[DType, bool]  # the number type, and whether it is transposed
Schedules = dict[Key, Choices]

SAMPLE_WIDTHS = 1, 16, 256  # what `explain` shows before the plan has seen any width

# The living caches by their numbers, which is all that an operator of PyTorch can be given.
CACHES: "WeakValueDictionary[int, MatrixCache]" = WeakValueDictionary()
_numbers = count(2)  # torch.compile takes 0 and 1 for constants


class MatrixCache:
    """Holds immutable values: an update makes a new cache, which inherits the schedules.

    `csr` must be validated and compact. It is copied, so the caller may change it afterwards."""

    def __init__(
        self,
        csr: Csr,
        n: int | None,
        tune: bool,
        max_bytes: int | None,
        schedules: Schedules,
        calibration: Machine | None,
    ) -> None:
        self.shape, self.dtype, self.nnz = csr.shape, csr.values.dtype, len(csr.indices)
        self.is_complex = self.dtype.kind == "c"
        self._enrol()
        self.n, self.tune, self.max_bytes = n, tune, max_bytes
        self.calibration, self._machine = calibration, this_machine(calibration)
        self.copies: dict[Key, PackedMatrix] = {}
        # PackedMatrix.fast_path of the matrix and of its transpose, in the matrix's own type.
        self.fast_path: list[dict[int, Any]] = [{}, {}]
        self._too_large: set[Key] = set()
        self._inherited, self._lock = schedules, Lock()
        self._scipy_only: Csr | None = None  # a matrix of a type that has no kernels
        if self.dtype in KERNEL_TYPES:
            own, borrowed = (self.dtype, False), csr._replace(indptr=_core.copy(csr.indptr))
            earlier = schedules.get(own, {})
            self.copies[own] = PackedMatrix(borrowed, self._machine, tune, earlier, n, max_bytes)
            self.copies[own].place(borrowed=True)
        else:
            self._scipy_only = csr.copy()
        if max_bytes is not None and self.nbytes > max_bytes:
            raise ValueError(
                f"max_bytes is {max_bytes:,}, but the plan's copy of A takes {self.nbytes:,} "
                "bytes: spmm needs no copy"
            )

    def _enrol(self) -> None:
        self.number = next(_numbers)
        CACHES[self.number] = self

    def with_values(self, values: Array) -> Self:
        with self._lock:
            new, own = copy.copy(self), (self.dtype, False)
            new._enrol()
            new._lock, new.fast_path, new._too_large = Lock(), [{}, {}], self._too_large.copy()
            new._scipy_only = self._scipy_only and self._scipy_only._replace(values=values.copy())
            csr = self.csr()._replace(values=values) if self.copies.keys() - {own} else None
            new.copies = {
                key: packed.with_values(_converted(csr, key).values if csr else values)
                for key, packed in self.copies.items()
            }
            if self.max_bytes is not None and new.nbytes > self.max_bytes:  # it shared equal values
                return self.with_entries(self.csr()._replace(values=values))
            return new

    def with_entries(self, csr: Csr) -> Self:
        """Returns a new cache for the same pattern in another order, converted afresh."""
        return type(self)(
            csr, self.n, self.tune, self.max_bytes, self.schedules(), self.calibration
        )

    @property
    def nbytes(self) -> int:
        with self._lock:
            exact = self._scipy_only.nbytes if self._scipy_only else 0
            return exact + sum(packed.nbytes for packed in self.copies.values())

    def csr(self) -> Csr:
        """Returns the matrix as CSR. The arrays may be the cache's own, not copies."""
        with self._lock:
            return self._scipy_only or self.copies[self.dtype, False].csr()

    def kept_csr(self, key: Key) -> Csr:
        """Returns that copy of A as CSR, and keeps it for the next time, as it would any format."""
        with self._lock:
            packed = self._packed(key)
            return packed.kept_csr(self._room()) if packed else _converted(self.csr(), key)

    def schedules(self) -> Schedules:
        known = dict(self._inherited)
        with self._lock:
            for key, packed in self.copies.items():
                known[key] = {**known.get(key, {}), **packed.choices()}
        return known

    def multiply(
        self,
        key: Key,
        threads: int,
        X: Array,
        Y: Array,
        alpha: float,
        beta: float,
        reduce: str = "sum",
        argmax: Array | None = None,
    ) -> int:
        """Returns the threads used, or 0 if the kernels cannot take X or Y."""
        dtype, is_transposed = key
        with self._lock:
            packed = self._packed(key)
            multiply = packed and packed.multiplier(width_of(X, reduce), self._room())
            if packed and dtype == self.dtype:
                self.fast_path[is_transposed] = packed.fast_path
        if multiply:
            return multiply(X, Y, alpha, beta, threads, reduce=reduce, argmax=argmax)
        csr = _converted(self.csr(), (dtype, False))
        if is_transposed and reduce == "sum":
            return multiply_coo(csr.transpose(), threads, X, Y, alpha, beta)
        csr = transposed(csr, threads) if is_transposed else csr
        return multiply_csr(csr, threads, X, Y, alpha, beta, reduce, argmax)

    def prepare(self, width: Width) -> _core.Schedule:
        """Builds what the matrix, in its own type, needs for that width."""
        with self._lock:
            packed = self.copies[self.dtype, False]
            packed.multiplier(width, self._room())
            return packed.schedules[width]

    def threads(self, key: Key, n: int, threads: int) -> int:
        with self._lock:
            if packed := self._packed(key):
                return packed.any_storage().threads(n, threads)
            return _core.CsrStorage(*_converted(self.csr(), (key[0], False))).threads(n, threads)

    def explain(self, key: Key, n: int | None) -> list[str]:
        with self._lock:
            if not (packed := self._packed(key)):
                return ["max_bytes leaves no room for this copy of A, so it runs as spmm does."]
            widths = sorted(packed.schedules) if n is None else [Width(n)]
            widths = widths or [Width(n) for n in SAMPLE_WIDTHS]
            lines = [packed.explain(width, self._room()) for width in widths]
            if names := sorted({format.name for format in packed.too_large}):
                lines.append(f"max_bytes leaves no room for: {', '.join(names)}.")
        if self.tune:
            lines.append(
                "Each schedule was the fastest of its candidates when they were timed here."
            )
        else:
            lines.append(f"The costs come from {source_of(self._machine)}.")
        return lines

    def _room(self) -> int | None:
        return None if self.max_bytes is None else self.max_bytes - self.nbytes

    def _packed(self, key: Key) -> PackedMatrix | None:
        """Returns that copy of A, built on first use, or None if `max_bytes` leaves no room."""
        if key not in self.copies and key not in self._too_large:
            room = self._room()
            if room is None or self.nnz * (key[0].itemsize + 4) <= room:
                csr = _converted(self.csr(), key)
                packed = PackedMatrix(csr, self._machine, self.tune, self._inherited.get(key, {}))
                if room is None or packed.nbytes <= room:
                    packed.place(borrowed=not key[1])  # a transpose has arrays of its own
                    self.copies[key] = packed
                    return packed
            self._too_large.add(key)
        return self.copies.get(key)


def _converted(csr: Csr, key: Key) -> Csr:
    dtype, is_transposed = key
    csr = csr._replace(values=csr.values.astype(dtype, copy=False))
    return transposed(csr) if is_transposed else csr
