"""NUMA placement of the operands. Linux puts a page in the domain that first touches it."""

import copy
import os
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_array

from ..hardware.topology import detect
from ..kernels import _baselines

PLACEMENTS = ("first_touch", "serial", "interleave")

Array = NDArray[Any]


def place(A: csr_array, X: Array, placement: str, threads: int) -> tuple[csr_array, Array, Array]:
    """Copies of A and X, and a Y of zeros, with their pages laid out as `placement` says.

    first_touch  each thread's rows, under the static schedule, lie in that thread's domain
    serial       all lies in the calling thread's domain
    interleave   pages are dealt to the domains in turn
    """
    if placement not in PLACEMENTS:
        raise ValueError(f"The placement {placement!r} is none of: {', '.join(PLACEMENTS)}.")
    if threads < 1:
        raise ValueError(f"threads is {threads}, but must be at least 1.")

    def zeros(shape: tuple[int, ...], dtype: DTypeLike, row_start: Array | None = None) -> Array:
        array = untouched(shape, dtype)
        if placement == "interleave":
            _interleave(array)
        else:
            _touch_rows(array, row_start, threads if placement == "first_touch" else 1)
        return array

    def moved(source: Array, row_start: Array | None = None) -> Array:
        array = zeros(source.shape, source.dtype, row_start)
        array[...] = source
        return array

    placed = copy.copy(A)  # csr_array's constructor is free to copy the arrays again
    placed.indptr = moved(A.indptr)
    placed.indices = moved(A.indices, A.indptr)
    placed.data = moved(A.data, A.indptr)
    dtype = X.dtype if X.itemsize == 2 else np.result_type(A.dtype, X.dtype)
    return placed, moved(X), zeros((A.shape[0], *X.shape[1:]), dtype)


def first_touched(shape: tuple[int, ...], dtype: DTypeLike, threads: int) -> Array:
    """Returns zeros, whose rows lie in the domains of the threads that share them evenly."""
    array = untouched(shape, dtype)
    _touch_rows(array, None, threads)
    return array


def untouched(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Like np.empty, with its alignment and huge pages, but with no page placed yet."""
    array = np.empty(shape, dtype)
    _baselines.discard(array.ctypes.data, array.nbytes)
    return array


def _touch_rows(array: Array, row_start: Array | None, threads: int) -> None:
    if array.size == 0:
        return
    if row_start is None:
        _baselines.touch_rows(array.ctypes.data, len(array), array.nbytes // len(array), 0, threads)
        return
    starts = row_start.astype(np.longlong)
    if starts[0] or starts[-1] > len(array) or (np.diff(starts) < 0).any():
        raise ValueError("A.indptr does not fit A's entries.")
    rows = len(starts) - 1
    _baselines.touch_rows(array.ctypes.data, rows, array.itemsize, starts.ctypes.data, threads)


def _interleave(array: Array) -> None:
    error = _baselines.interleave(array.ctypes.data, array.nbytes)
    if error and len(detect().numa) > 1:
        raise OSError(
            error,
            f"Pages cannot be interleaved here (set_mempolicy: {os.strerror(error)}). Allow that "
            "system call, or take `interleave` out of the placements.",
        )
    if error:  # Containers often forbid the call. With one domain it would change nothing.
        array.fill(0)
