"""Detects whether `A.data` is still in the order that it was planned in. SciPy sorts a matrix in
place in calls that seem only to read it, such as `A.sum()` and `abs(A)`."""

import weakref
from collections.abc import Callable

import numpy as np

from ..core.sparse import Array, Csr


class EntryOrder:
    """Watches the caller's column indices by a weak reference, which an unpickled plan lacks."""

    def __init__(self, indices: Array | None = None) -> None:
        self._indices = (lambda: None) if indices is None else _weak_view(indices)
        self._unsorted_row: tuple[slice, Array] | None = None

    def was_sorted(self, planned: Callable[[], Csr]) -> bool | None:
        """Returns whether A was sorted since planning, or None if its unsorted indices are gone."""
        self._unsorted_row = self._unsorted_row or _first_unsorted_row(planned())
        row, in_order = self._unsorted_row
        if len(in_order) == 0:
            return False
        now = self._indices()
        return None if now is None else np.array_equal(now[row], in_order)


def _weak_view(array: Array) -> Callable[[], Array | None]:
    """Refers weakly to the memory's owner, as matrices that share it may outlive A."""
    owner = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    reference, offset = weakref.ref(owner), array.ctypes.data - owner.ctypes.data
    shape, dtype, strides = array.shape, array.dtype, array.strides

    def view() -> Array | None:
        owner = reference()
        # NumPy lets a memory map or shared memory be closed under an array.
        if owner is None or not owner.flags.forc or getattr(owner.base, "closed", False):
            return None
        return np.ndarray(shape, dtype, owner, offset, strides)

    return view


def _first_unsorted_row(csr: Csr) -> tuple[slice, Array]:
    """Returns that row's slice and its sorted columns. Both are empty if every row is sorted."""
    descends = np.r_[False, csr.indices[1:] < csr.indices[:-1], False]
    descends[csr.indptr] = False
    after = np.searchsorted(csr.indptr, descends.argmax(), side="right")
    row = slice(*csr.indptr[after - 1 : after + 1]) if descends.any() else slice(0)
    return row, np.sort(csr.indices[row])


def same_entries(a: Csr, b: Csr) -> bool:
    """Returns whether both store the same coordinates in the same order."""
    return a.cols == b.cols and all(map(np.array_equal, a[:2], b[:2]))


def same_pattern(a: Csr, b: Csr) -> bool:
    """Returns whether both store the same coordinates, ignoring order and duplicates."""
    return same_entries(_canonical(a), _canonical(b))


def _canonical(csr: Csr) -> Csr:
    pattern = csr._replace(values=np.ones(len(csr.indices), bool)).to_scipy().copy()
    pattern.sum_duplicates()
    return Csr(pattern.indptr, pattern.indices, pattern.data, csr.cols)
