# cython: language_level=3, cdivision=True, auto_pickle=False
"""Blocked SELL's arrays, which blocked_sell.h describes."""

from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t

from spmm_cy.core._core cimport CsrStorage, Storage, Task, address, parallel_for, threads_for
from spmm_cy.core.operands cimport Csr, Multiply, set_flag

import numpy as np

from ...core._core import aligned_empty
from ..bands import cut_bands


cdef extern from "blocked_sell.h" nogil:
    """
    #include "dispatch.h"
    KERNEL_TABLE(Multiply, blocked_sell)
    """
    Multiply **blocked_sell_table
    enum: OFFSET_UNIT, LOOKAHEAD, MIN_SEGMENT

    ctypedef struct Slice:
        pass

    ctypedef struct Block:
        pass

    ctypedef struct Band:
        pass

    ctypedef struct BlockedSell:
        Band *bands
        Block *blocks
        int32_t *columns
        Slice *slices
        uint16_t *offsets
        void *values
        int value_size, panel, height, small_block, large_block
        int64_t buffer_bytes

    ctypedef struct Workspace:
        int32_t *places
        uint32_t *keys
        uint32_t *spare
        int32_t *next

    bint measure_band(const Csr *, const BlockedSell *, int64_t, Workspace)
    void fill_band(const Csr *, const BlockedSell *, int64_t, Workspace)
    void exchange_band(const Csr *, const BlockedSell *, int64_t, Workspace)

cdef enum:
    PAGE = 4096

MIN_SEGMENT_LENGTH = <int>MIN_SEGMENT
MAX_BLOCK_BYTES = <int>OFFSET_UNIT << 16  # that an offset reaches, the row of zeros included


class UnsortedRow(Exception):
    """The format needs each row's entries in the order of their columns."""


cdef class BlockedSellStorage(Storage):
    """Has `count` bands, or more if one would exceed `max_rows`. Blocks count columns."""

    cdef BlockedSell blocked
    cdef Csr csr
    cdef int64_t tallest, widest  # the most rows in a band, and a bound on its columns
    cdef object indptr, bands, blocks, columns, slices, offsets, values

    def __init__(self, CsrStorage source, int panel, count, max_rows, small_block, large_block):
        Storage.__init__(self, source)
        self.indptr, self.csr = source.indptr, source.csr
        edges, work = cut_bands(source, count, max_rows)
        self.tallest = (edges[1:] - edges[:-1]).max(initial=0)
        self.widest = min(self.cols, (work[1:] - work[:-1]).max(initial=0))
        bands = self.bands = np.zeros((len(edges), 5), np.int64)
        bands[:, 0] = edges

        cdef BlockedSell *B = &self.blocked
        B.bands, B.value_size, B.panel = <Band *>address(bands), source.values.itemsize, panel
        B.height = 4 if panel <= 2 * self.lanes() else 2
        B.small_block, B.large_block = small_block, large_block
        columns = min(self.widest, max(small_block, large_block))
        B.buffer_bytes = whole_pages(((columns + 1) * panel + self.lanes()) * B.value_size)
        self.bind_kernel(work)
        if not self.each_band(measure_task, source.indices, source.values):
            raise UnsortedRow

        bands[:, 1:] = bands[:, 1:].cumsum(axis=0) - bands[:, 1:]
        _, blocks, columns, slices, entries = bands.T
        self.blocks = self.allocate("blocks", np.dtype(f"V{sizeof(Block)}"), blocks)
        self.columns = self.padded("columns", np.dtype(np.int32), columns, LOOKAHEAD)
        self.slices = self.padded("slices", np.dtype(f"V{sizeof(Slice)}"), slices, LOOKAHEAD)
        self.offsets = self.allocate("offsets", np.dtype(np.uint16), entries)
        self.values = self.allocate("values", source.values.dtype, entries)
        B.blocks, B.columns = <Block *>address(self.blocks), <int32_t *>address(self.columns)
        B.slices, B.offsets = <Slice *>address(self.slices), <uint16_t *>address(self.offsets)
        B.values = address(self.values)
        self.each_band(fill_task, source.indices, source.values)

    cdef bind_kernel(self, work):
        cdef BlockedSell *B = &self.blocked
        self.bind(blocked_sell_table, B, len(self.bands) - 1, work)
        sums = (self.tallest + 1) * (B.panel + self.lanes()) * B.value_size
        self.kernel.scratch_bytes = B.buffer_bytes + whole_pages(sums)

    cdef bint each_band(self, Task *task, indices, values) except -1:
        """Returns False if a row is unsorted. Only building needs a place for each column."""
        cdef bint building = task != exchange_task
        cdef int64_t places = self.cols * building, keys = self.widest * building + self.tallest + 1
        cdef int threads = min(threads_for(self.nnz), 1 + self.nnz // (places + 1))
        memory = np.zeros((threads, places + 2 * keys + 2 * self.tallest), np.int32)
        cdef Job job = Job(
            A=self.csr, B=&self.blocked, memory=<int32_t *>address(memory), size=memory.shape[1],
            places=places, keys=keys, unsorted=False,
        )
        job.A.indices, job.A.values = NULL if indices is None else address(indices), address(values)
        with nogil:
            parallel_for(task, &job, self.kernel.units, threads)
        return not job.unsorted

    @property
    def first_rows(self):
        return self.bands[:, 0]

    def with_values(self, values):
        cdef BlockedSellStorage new = BlockedSellStorage.__new__(BlockedSellStorage)
        Storage.__init__(new, self)
        new.blocked, new.csr, new.tallest = self.blocked, self.csr, self.tallest
        new.indptr, new.bands, new.blocks = self.indptr, self.bands, self.blocks
        new.columns, new.slices, new.offsets = self.columns, self.slices, self.offsets
        new.bind_kernel(self.work)
        new.values = new.allocate("values", values.dtype, self.bands[:, 4], self.values)
        new.blocked.values = address(new.values)
        new.each_band(exchange_task, None, values)
        return new

    @property
    def nbytes(self):
        arrays = self.bands, self.blocks, self.columns, self.slices, self.offsets, self.values
        return self.indptr.nbytes + sum([array.nbytes for array in arrays])

    def arrays(self):
        indices = aligned_empty((self.nnz,), self.indptr.dtype)
        values = aligned_empty((self.nnz,), self.values.dtype)
        self.each_band(exchange_task, indices, values)
        return self.indptr, indices, values


cdef int64_t whole_pages(int64_t size) noexcept:
    return (size + PAGE - 1) // PAGE * PAGE


ctypedef struct Job:
    Csr A
    const BlockedSell *B
    int32_t *memory  # a Workspace of `size` numbers for each thread
    int64_t size, places, keys
    bint unsorted


cdef Workspace workspace(const Job *job, int thread) noexcept nogil:
    cdef int32_t *places = job.memory + thread * job.size
    cdef uint32_t *keys = <uint32_t *>places + job.places
    return Workspace(places, keys, keys + job.keys, <int32_t *>keys + 2 * job.keys)


cdef void measure_task(void *shared, int64_t band, int thread) noexcept nogil:
    cdef Job *job = <Job *>shared
    if not measure_band(&job.A, job.B, band, workspace(job, thread)):
        set_flag(&job.unsorted)


cdef void fill_task(void *job, int64_t band, int thread) noexcept nogil:
    fill_band(&(<Job *>job).A, (<Job *>job).B, band, workspace(<Job *>job, thread))


cdef void exchange_task(void *job, int64_t band, int thread) noexcept nogil:
    exchange_band(&(<Job *>job).A, (<Job *>job).B, band, workspace(<Job *>job, thread))
