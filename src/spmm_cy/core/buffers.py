"""Memory for the kernels: aligned arrays, and scratch space that outlives a product."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

ALIGNMENT = 256  # the longest cache line, the A64FX's
LARGEST_SPARE = 128 << 20

# Fresh memory costs a page fault a page, which is more than packing it does. So the process keeps
# one buffer. A list's pop and assignment are atomic, so Python threads never share it.
_spare: list[NDArray[np.uint8]] = []


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    raw = np.empty(math.prod(shape) * dtype.itemsize + ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % ALIGNMENT)


def borrow_scratch(size: int) -> NDArray[np.uint8]:
    try:
        spare = _spare.pop()
        if spare.size >= size:
            return spare
    except IndexError:
        pass
    return aligned_empty((size,), np.dtype(np.uint8))


def return_scratch(scratch: NDArray[np.uint8]) -> None:
    if scratch.size <= LARGEST_SPARE:
        _spare[:] = [scratch]
