# cython: language_level=3, cdivision=True, auto_pickle=False
"""The binding of the C core. Its parts are in binding/, in the order in which to read them."""

cimport cython
from cpython.buffer cimport PyBUF_ND, PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint16_t, uintptr_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from spmm_cy.core.operands cimport (
    BLOCK_ENTRIES, MAX, MEAN, MIN, SUM, Coo, Dense, Pack, Reduction, ScatterKernels, Span,
    copy_value, is_set, set_flag,
)

from collections import deque
from math import prod
from mmap import PAGESIZE

import numpy as np

include "binding/dispatch.pxi"
include "binding/threads.pxi"
include "binding/arrays.pxi"
include "binding/memory.pxi"
include "binding/driver.pxi"
include "binding/storage.pxi"
include "binding/csr.pxi"
include "binding/transpose.pxi"
include "binding/scatter.pxi"
include "binding/sddmm.pxi"
include "binding/fast_path.pxi"
include "binding/replay.pxi"
