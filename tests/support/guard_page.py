"""Arrays that end where memory does, so that one access too far stops the process."""

import ctypes
import mmap

import numpy as np

_mprotect = ctypes.CDLL(None).mprotect
_mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


def guarded(array):
    """A C-ordered copy whose last byte comes just before a page that cannot be touched."""
    room = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, room + mmap.PAGESIZE), np.uint8)
    assert _mprotect(pages.ctypes.data + room, mmap.PAGESIZE, 0) == 0
    copy = pages[room - array.nbytes : room].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy
