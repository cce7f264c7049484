# cython: language_level=3, cdivision=True, auto_pickle=False
"""SELL's arrays, which sell.h describes."""

from libc.stdint cimport int64_t, uint16_t

from spmm_cy.core._core cimport CsrStorage, Storage, address, parallel_for, threads_for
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
        bint shares_values

    ctypedef struct Window:
        int64_t row, slice, column, value, work

    ctypedef struct Sell:
        Window *windows
        Slice *slices
        uint16_t *order
        uint16_t *columns
        void *values
        int64_t window_count
        int height, value_size
        bint gathers

    int64_t max_windows(const Csr *, int)
    void cut_windows(const Csr *, Sell *, int)
    void cut_slices(const Csr *, const Sell *, int64_t)
    void join_windows(const Sell *)
    void fill_window(const Csr *, const Sell *, int64_t)
    void restore_window(const Csr *, const Sell *, int64_t)


cdef object WINDOW = np.dtype([(name, np.int64) for name in "row slice column value work".split()])


cpdef int max_gather_width(int lanes) noexcept:
    return max(1, min(<int>MAX_GATHER_WIDTH, lanes // 2))


cdef class SellStorage(Storage):
    cdef Sell sell
    cdef Csr csr
    cdef object indptr, windows, slices, order, columns, values

    def __init__(self, CsrStorage source, bint gathers):
        Storage.__init__(self, source)
        self.indptr, self.csr = source.indptr, source.csr

        cdef int cpus = max(source.cpus, 1)
        self.cpus = cpus
        self.windows = np.empty(max_windows(&self.csr, cpus) + 1, WINDOW)
        self.slices = np.empty(self.rows, f"V{sizeof(Slice)}")
        self.order = np.empty(self.rows, np.uint16)
        cdef Sell *S = &self.sell
        S.height = self.lanes() if gathers else SLICE_HEIGHT
        S.value_size, S.gathers = source.values.itemsize, gathers
        S.windows, S.slices = <Window *>address(self.windows), <Slice *>address(self.slices)
        S.order = <uint16_t *>address(self.order)
        cdef Job job = Job(A=&self.csr, S=S)
        cdef int threads = threads_for(self.nnz + self.rows)
        with nogil:
            cut_windows(&self.csr, S, cpus)
            parallel_for(cut_task, &job, S.window_count, threads)
            join_windows(S)

        windows = self.windows = self.windows[: S.window_count + 1]
        self.bind_kernel()
        slices = self.slices[: S.windows[S.window_count].slice].copy()
        self.slices = self.placed("slices", slices, windows["slice"])
        self.order = self.placed("order", self.order, windows["row"])
        self.columns = self.allocate("columns", np.dtype(np.uint16), windows["column"])
        S.slices, S.order = <Slice *>address(self.slices), <uint16_t *>address(self.order)
        S.columns = <uint16_t *>address(self.columns)
        self.fill(source.values)

    cdef bind_kernel(self):
        cdef Sell *S = &self.sell
        cdef Multiply **table = sell_gathers_table if S.gathers else sell_table
        self.bind(table, S, S.window_count, self.windows["work"])
        if S.gathers:
            self.kernel.fixed_lanes = True
            self.kernel.contiguous_x, self.max_width = True, max_gather_width(S.height)

    cdef fill(self, values):
        cdef Sell *S = &self.sell
        self.values = self.allocate("values", values.dtype, self.windows["value"])
        S.values, self.csr.values = address(self.values), address(values)
        cdef Job job = Job(A=&self.csr, S=S)
        cdef int threads = threads_for(self.nnz)
        with nogil:
            parallel_for(fill_task, &job, S.window_count, threads)
        self.csr.indices = self.csr.values = NULL  # they were only borrowed

    @property
    def first_rows(self):
        return self.windows["row"]

    def with_values(self, values):
        cdef CsrStorage source
        cdef int64_t k
        for k in range(len(self.slices)):
            if self.sell.slices[k].shares_values:  # the new values may need more room
                source = CsrStorage(*self.arrays()[:2], values, self.cols, self.csr.max_row_length)
                source.cpus, source.isa = self.cpus, self.isa
                return SellStorage(source, self.sell.gathers)
        cdef SellStorage new = SellStorage.__new__(SellStorage)
        Storage.__init__(new, self)
        new.sell, new.csr, new.indptr = self.sell, self.csr, self.indptr
        new.windows, new.slices = self.windows, self.slices
        new.order, new.columns = self.order, self.columns
        new.bind_kernel()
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
        cdef Job job = Job(A=&csr, S=&self.sell)
        cdef int threads = threads_for(self.nnz)
        with nogil:
            parallel_for(restore_task, &job, self.sell.window_count, threads)
        return self.indptr, indices, values


ctypedef struct Job:
    const Csr *A
    const Sell *S


cdef void cut_task(void *job, int64_t window, int thread) noexcept nogil:
    cut_slices((<Job *>job).A, (<Job *>job).S, window)


cdef void fill_task(void *job, int64_t window, int thread) noexcept nogil:
    fill_window((<Job *>job).A, (<Job *>job).S, window)


cdef void restore_task(void *job, int64_t window, int thread) noexcept nogil:
    restore_window((<Job *>job).A, (<Job *>job).S, window)
