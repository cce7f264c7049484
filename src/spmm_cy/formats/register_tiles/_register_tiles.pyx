# cython: language_level=3, cdivision=True, auto_pickle=False
"""The arrays of register tiles, which register_tiles.h describes."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from spmm_cy.core._core cimport CsrStorage, Storage, address, parallel_for, threads_for
from spmm_cy.core.operands cimport Csr, Multiply, Span

import numpy as np

from ...core._core import aligned_empty
from ..bands import band_count, cut_bands


cdef extern from "register_tiles.h" nogil:
    """
    #include "dispatch.h"
    KERNEL_TABLE(Multiply, register_tiles)
    """
    Multiply **register_tiles_table
    enum: GROUP, MAX_BAND_ROWS, LOOKAHEAD, MAX_RUN

    ctypedef enum Copy:
        FILL, REFILL, RESTORE

    ctypedef struct Band:
        int64_t row, run, column, value

    ctypedef struct RegisterTiles:
        Band *bands
        uint32_t *runs
        int32_t *columns
        void *values
        int value_size
        uint8_t *heights
        uint8_t *patterns

    Band group_rows(const Csr *, Span, uint8_t *, uint8_t *)
    void copy_band(const Csr *, const RegisterTiles *, int64_t, Copy)

cdef enum:
    BAND_ENTRIES = 8192
    SAMPLES = 12
    SAMPLE_ROWS = 18
    SAMPLE_ENTRIES = 512  # after which a sample takes no more groups
    MAX_SAMPLED_ROW = 2048  # entries; a longer row counts as empty

MAX_ROW_LENGTH = <int>MAX_RUN


def sample(CsrStorage A):
    """Groups the rows around evenly spaced entries. Returns their entries, columns and runs."""
    cdef Csr csr = A.csr
    cdef const int32_t *indptr = <const int32_t *>csr.indptr
    cdef uint8_t heights[SAMPLE_ROWS]
    cdef int64_t first, end, last, entries = 0, columns = 0, runs = 0
    cdef Band sizes
    csr.max_row_length = MAX_SAMPLED_ROW
    places = np.arange(1, 2 * <int>SAMPLES, 2) * A.nnz // (2 * <int>SAMPLES)
    for first in set((A.indptr.searchsorted(places.astype(np.int32), "right") - 1).tolist()):
        end = min(first + 2 * GROUP, A.rows)
        last = min(first + SAMPLE_ROWS, A.rows)
        while end < last and indptr[end] - indptr[first] < SAMPLE_ENTRIES:
            end = min(end + GROUP, last)
        patterns = np.empty(indptr[end] - indptr[first], np.uint8)
        sizes = group_rows(&csr, Span(first, end), heights, <uint8_t *>address(patterns))
        entries, columns, runs = entries + sizes.value, columns + sizes.column, runs + sizes.run
    return entries, columns, runs


cdef class RegisterTileStorage(Storage):
    cdef RegisterTiles tiles
    cdef Csr csr
    cdef object indptr, bands, runs, columns, values, heights, patterns

    def __init__(self, CsrStorage source):
        Storage.__init__(self, source)
        self.indptr, self.csr = source.indptr, source.csr
        count = band_count(<double>self.nnz / BAND_ENTRIES, source.cpus)
        edges, work = cut_bands(source, count, <int>MAX_BAND_ROWS)
        bands = self.bands = np.zeros((len(edges), 4), np.int64)
        bands[:, 0] = edges
        self.heights, self.patterns = np.empty(self.rows, np.uint8), np.empty(self.nnz, np.uint8)

        cdef RegisterTiles *T = &self.tiles
        T.bands, T.value_size = <Band *>address(bands), source.values.itemsize
        T.heights, T.patterns = <uint8_t *>address(self.heights), <uint8_t *>address(self.patterns)
        self.bind(register_tiles_table, T, len(edges) - 1, work)
        cdef Job job = Job(A=self.csr, T=T, copy=FILL)
        cdef int threads = threads_for(self.nnz)
        with nogil:
            parallel_for(group_task, &job, self.kernel.units, threads)

        bands[:, 1:] = bands[:, 1:].cumsum(axis=0) - bands[:, 1:]
        self.runs = self.allocate("runs", np.dtype(np.uint32), bands[:, 1])
        self.columns = self.padded("columns", np.dtype(np.int32), bands[:, 2], LOOKAHEAD)
        T.runs, T.columns = <uint32_t *>address(self.runs), <int32_t *>address(self.columns)
        self.fill(FILL, source.indices, source.values)

    cdef fill(self, Copy copy, indices, values):
        self.values = self.padded("values", values.dtype, self.bands[:, 3], LOOKAHEAD)
        self.tiles.values = address(self.values)
        self.each_band(copy, indices, values)

    cdef each_band(self, Copy copy, indices, values):
        cdef Job job = Job(A=self.csr, T=&self.tiles, copy=copy)
        job.A.indices, job.A.values = NULL if indices is None else address(indices), address(values)
        cdef int threads = threads_for(self.nnz)
        with nogil:
            parallel_for(copy_task, &job, self.kernel.units, threads)

    @property
    def first_rows(self):
        return self.bands[:, 0]

    def with_values(self, values):
        cdef RegisterTileStorage new = RegisterTileStorage.__new__(RegisterTileStorage)
        Storage.__init__(new, self)
        new.tiles, new.csr, new.indptr = self.tiles, self.csr, self.indptr
        new.bands, new.runs = self.bands, self.runs
        new.columns, new.heights, new.patterns = self.columns, self.heights, self.patterns
        new.bind(register_tiles_table, &new.tiles, self.kernel.units, self.work)
        new.fill(REFILL, None, values)
        return new

    @property
    def nbytes(self):
        arrays = self.bands, self.runs, self.columns, self.values, self.heights, self.patterns
        return self.indptr.nbytes + sum([array.nbytes for array in arrays])

    def arrays(self):
        indices = aligned_empty((self.nnz,), self.indptr.dtype)
        values = aligned_empty((self.nnz,), self.values.dtype)
        self.each_band(RESTORE, indices, values)
        return self.indptr, indices, values


ctypedef struct Job:
    Csr A
    const RegisterTiles *T
    Copy copy


cdef void group_task(void *shared, int64_t band, int thread) noexcept nogil:
    cdef const Job *job = <const Job *>shared
    cdef Band *own = job.T.bands + band
    cdef uint8_t *patterns = job.T.patterns + (<const int32_t *>job.A.indptr)[own.row]
    cdef Span rows = Span(own.row, own[1].row)
    cdef Band sizes = group_rows(&job.A, rows, job.T.heights + own.row, patterns)
    own.run, own.column, own.value = sizes.run, sizes.column, sizes.value


cdef void copy_task(void *job, int64_t band, int thread) noexcept nogil:
    copy_band(&(<Job *>job).A, (<Job *>job).T, band, (<Job *>job).copy)
