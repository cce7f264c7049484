"""Whether `A.data` is still in the order that it was planned in. SciPy sorts a matrix in place in
calls that seem only to read it, such as `A.sum()` and `abs(A)`."""

import weakref
from collections.abc import Callable

import numpy as np

from .sparse import Array, Csr


class EntryOrder:
    """Watches the caller's column indices, without keeping them alive."""

    def __init__(self, indices: Array) -> None:
        # Other matrices may share the memory, and outlive the one that was planned.
        owner = indices
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        self._owner = weakref.ref(owner)
        self._offset = indices.ctypes.data - owner.ctypes.data
        self._shape, self._dtype, self._strides = indices.shape, indices.dtype, indices.strides
        self._unsorted_row: tuple[slice, Array] | None = None

    def was_sorted(self, planned: Callable[[], Csr]) -> bool:
        owner = self._owner()
        if owner is None or not owner.flags.forc:
            return False
        self._unsorted_row = self._unsorted_row or _first_unsorted_row(planned())
        row, in_order = self._unsorted_row
        now = np.ndarray(self._shape, self._dtype, owner, self._offset, self._strides)
        return len(in_order) > 0 and np.array_equal(now[row], in_order)


def _first_unsorted_row(csr: Csr) -> tuple[slice, Array]:
    """Where it lies, and its columns once sorted. Both are empty if every row is sorted."""
    descends = np.r_[False, csr.indices[1:] < csr.indices[:-1], False]
    descends[csr.indptr] = False
    after = np.searchsorted(csr.indptr, descends.argmax(), side="right")
    row = slice(*csr.indptr[after - 1 : after + 1]) if descends.any() else slice(0)
    return row, np.sort(csr.indices[row])


def same_entries(a: Csr, b: Csr) -> bool:
    """Whether both store the same places in the same order."""
    return a.cols == b.cols and all(map(np.array_equal, a[:2], b[:2]))


def same_pattern(a: Csr, b: Csr) -> bool:
    """Whether both store the same places, in any order and any number of times."""
    return same_entries(_canonical(a), _canonical(b))


def _canonical(csr: Csr) -> Csr:
    pattern = csr._replace(values=np.ones(len(csr.indices), bool)).to_scipy().copy()
    pattern.sum_duplicates()
    return Csr(pattern.indptr, pattern.indices, pattern.data, csr.cols)
