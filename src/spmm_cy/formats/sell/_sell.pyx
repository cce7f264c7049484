# cython: language_level=3, cdivision=True, auto_pickle=False
"""SELL's arrays, which sell.h describes."""

from libc.stdint cimport int64_t, uint16_t

from spmm_cy.core._core cimport (
    CsrStorage, Storage, address, parallel_first_touch, parallel_for, threads_for
)
from spmm_cy.core.operands cimport Csr, Multiply

import numpy as np

from ...core._core import aligned_empty


cdef extern from "sell.h" nogil:
    """
    #include "dispatch.h"
    KERNEL_TABLE(Multiply, sell) KERNEL_TABLE(Multiply, sell_gathers)
    """
    Multiply **sell_table
    Multiply **sell_gathers_table
    enum: SLICE_HEIGHT, MAX_GATHER_WIDTH

    ctypedef struct Slice:
        pass

    ctypedef struct Window:
        int64_t row, slice, column, value

    ctypedef struct Sell:
        Window *windows
        Slice *slices
        uint16_t *order
        uint16_t *columns
        void *values
        int64_t window_count
        int height

    int64_t max_windows(const Csr *)
    int64_t partition_windows(const void *, double) noexcept
    void cut_windows(const Csr *, Sell *)
    void cut_slices(const Csr *, const Sell *, int64_t)
    void join_windows(const Sell *)
    void fill_window(const Csr *, const Sell *, int64_t, int)
    void restore_window(const Csr *, const Sell *, int64_t, int)


cpdef int max_gather_width(int lanes) noexcept:
    return max(1, min(<int>MAX_GATHER_WIDTH, lanes // 2))


cdef class SellStorage(Storage):
    cdef Sell sell
    cdef Csr csr
    cdef bint gathers
    cdef object indptr, windows, slices, order, columns, values

    def __init__(self, CsrStorage source, bint gathers):
        Storage.__init__(self, source)
        self.indptr, self.csr, self.gathers = source.indptr, source.csr, gathers

        self.windows = np.empty((max_windows(&self.csr) + 1) * sizeof(Window), np.uint8)
        self.slices = np.empty(self.rows * sizeof(Slice), np.uint8)
        self.order = np.empty(self.rows, np.uint16)
        cdef Sell *S = &self.sell
        S.height = self.lanes() if gathers else SLICE_HEIGHT
        S.windows, S.slices = <Window *>address(self.windows), <Slice *>address(self.slices)
        S.order = <uint16_t *>address(self.order)
        cdef Job job = Job(A=&self.csr, S=S, itemsize=0)
        cdef int threads = threads_for(self.nnz + self.rows)
        with nogil:
            cut_windows(&self.csr, S)
            parallel_for(cut_task, &job, S.window_count, threads)
            join_windows(S)

        cdef Window end = S.windows[S.window_count]
        self.slices = self.slices[: end.slice * sizeof(Slice)].copy()
        self.columns = aligned_empty((end.column,), np.dtype(np.uint16))
        S.slices, S.columns = <Slice *>address(self.slices), <uint16_t *>address(self.columns)
        self.fill(source.values)

    cdef fill(self, values):
        cdef Sell *S = &self.sell
        self.values = aligned_empty((S.windows[S.window_count].value,), values.dtype)
        S.values, self.csr.values = address(self.values), address(values)
        cdef Job job = Job(A=&self.csr, S=S, itemsize=values.itemsize)
        cdef int threads = threads_for(self.nnz)
        with nogil:
            parallel_first_touch(fill_task, &job, S.window_count, threads)
        self.csr.indices = self.csr.values = NULL  # they were only borrowed

        self.bind(sell_gathers_table if self.gathers else sell_table, S, S.window_count)
        self.kernel.partition = partition_windows
        if self.gathers:
            self.kernel.narrow = self.kernel.multiply  # slice height is tied to its lane count
            self.kernel.contiguous_x, self.max_width = True, max_gather_width(S.height)

    def with_values(self, values):
        cdef SellStorage new = SellStorage.__new__(SellStorage)
        Storage.__init__(new, self)
        new.sell, new.csr, new.gathers, new.indptr = self.sell, self.csr, self.gathers, self.indptr
        new.windows, new.slices = self.windows, self.slices
        new.order, new.columns = self.order, self.columns
        new.fill(values)
        return new

    @property
    def nbytes(self):
        arrays = self.indptr, self.windows, self.slices, self.order, self.columns, self.values
        return sum([array.nbytes for array in arrays])

    def arrays(self):
        indices = aligned_empty((self.nnz,), self.indptr.dtype)
        values = aligned_empty((self.nnz,), self.values.dtype)
        cdef Csr csr = self.csr
        csr.indices, csr.values = address(indices), address(values)
        cdef Job job = Job(A=&csr, S=&self.sell, itemsize=values.itemsize)
        cdef int threads = threads_for(self.nnz)
        with nogil:
            parallel_first_touch(restore_task, &job, self.sell.window_count, threads)
        return self.indptr, indices, values


ctypedef struct Job:
    const Csr *A
    const Sell *S
    int itemsize


cdef void cut_task(void *job, int64_t window, int thread) noexcept nogil:
    cut_slices((<Job *>job).A, (<Job *>job).S, window)


cdef void fill_task(void *job, int64_t window, int thread) noexcept nogil:
    fill_window((<Job *>job).A, (<Job *>job).S, window, (<Job *>job).itemsize)


cdef void restore_task(void *job, int64_t window, int thread) noexcept nogil:
    restore_window((<Job *>job).A, (<Job *>job).S, window, (<Job *>job).itemsize)
