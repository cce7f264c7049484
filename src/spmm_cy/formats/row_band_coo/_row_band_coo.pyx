# cython: language_level=3, cdivision=True, auto_pickle=False
"""Row-band COO's arrays, which row_band_coo.h describes."""

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy, memset

from spmm_cy.core._core cimport CsrStorage, Storage, Task, address, parallel_for, threads_for
from spmm_cy.core.operands cimport Csr, Multiply, copy_value, set_flag

import numpy as np

from ...core._core import aligned_empty


cdef extern from "row_band_coo.h" nogil:
    """
    #include "dispatch.h"
    KERNEL_TABLE(Multiply, row_band_coo)
    """
    Multiply **row_band_coo_table
    enum: TILE_BITS

    ctypedef struct RowBandCoo:
        const int32_t *edges
        int32_t *starts
        uint32_t *coordinates
        void *values
        int64_t tiles

cdef enum:
    BUCKET_BITS = 4  # columns that share a cache line need no order among themselves
    TILE_BUCKETS = 1 << (TILE_BITS - BUCKET_BITS)


cdef class RowBandStorage(Storage):
    """Stores bands of `height` rows on average, and at most twice that.

    A band keeps a sorted row's entries in CSR's order, so counting recovers their CSR positions. If
    any row is unsorted, those positions are stored in `origins`."""

    cdef RowBandCoo bands
    cdef Csr csr
    cdef object indptr, edges, starts, coordinates, origins, values

    def __init__(self, CsrStorage source, int64_t height):
        Storage.__init__(self, source)
        self.indptr, self.csr = source.indptr, source.csr

        # Rows and entries weigh the same, so that no band has too many of either.
        work = np.arange(self.rows + 1) + self.indptr * (<double>self.rows / max(self.nnz, 1))
        cpus = max(source.cpus, 1)  # each gets the same number of bands
        count = (self.rows + height * cpus - 1) // (height * cpus) * cpus
        cuts = np.searchsorted(work, np.linspace(0, work[-1], count, endpoint=False))
        self.edges = np.union1d(cuts, [self.rows]).astype(np.int32)

        cdef int64_t tiles = (self.cols >> TILE_BITS) + 1
        self.starts = np.empty((len(self.edges) - 1) * (tiles + 1), np.int32)
        self.bands = RowBandCoo(
            edges=<int32_t *>address(self.edges), starts=<int32_t *>address(self.starts),
            coordinates=NULL, values=NULL, tiles=tiles,
        )
        self.allocate_values(source.values.dtype)
        first_entries = self.indptr[self.edges]
        self.coordinates = self.allocate("coordinates", np.dtype(np.uint32), first_entries)
        self.bands.coordinates = <uint32_t *>address(self.coordinates)
        if not self.each_band(sort_task, source.indices, source.values):
            self.origins = aligned_empty((self.nnz,), self.indptr.dtype)
            self.each_band(sort_task, source.indices, source.values)

    cdef allocate_values(self, dtype):
        self.bind(row_band_coo_table, &self.bands, len(self.edges) - 1)
        self.values = self.allocate("values", dtype, self.indptr[self.edges])
        self.bands.values = address(self.values)

    @property
    def first_rows(self):
        return self.edges

    cdef bint each_band(self, Task *task, indices, values) except -1:
        """Runs `task` on each band. Returns False if a row is unsorted and `origins` is missing."""
        cdef int threads = threads_for(self.nnz)
        tallest = np.diff(self.edges).max(initial=0)
        tables = np.empty((threads, max(self.bands.tiles * TILE_BUCKETS + 1, tallest)), np.int32)
        cdef Job job = Job(
            A=self.csr, S=&self.bands, itemsize=values.itemsize, unsorted=False,
            origins=NULL, tables=<int32_t *>address(tables), table_size=tables.shape[1],
        )
        if self.origins is not None:
            job.origins = <int32_t *>address(self.origins)
        job.A.indices, job.A.values = NULL if indices is None else address(indices), address(values)
        with nogil:
            parallel_for(task, &job, self.kernel.units, threads)
        return not job.unsorted

    def with_values(self, values):
        cdef RowBandStorage new = RowBandStorage.__new__(RowBandStorage)
        Storage.__init__(new, self)
        new.bands, new.csr = self.bands, self.csr
        new.indptr, new.origins = self.indptr, self.origins
        new.edges, new.starts, new.coordinates = self.edges, self.starts, self.coordinates
        new.allocate_values(values.dtype)
        new.each_band(exchange_task, None, values)
        return new

    @property
    def nbytes(self):
        arrays = self.indptr, self.edges, self.starts, self.coordinates, self.origins, self.values
        return sum([array.nbytes for array in arrays if array is not None])

    def arrays(self):
        indices = aligned_empty((self.nnz,), self.indptr.dtype)
        values = aligned_empty((self.nnz,), self.values.dtype)
        self.each_band(exchange_task, indices, values)
        return self.indptr, indices, values


ctypedef struct Job:
    Csr A
    const RowBandCoo *S
    int32_t *origins  # or NULL
    int32_t *tables  # one for each thread
    int64_t itemsize, table_size
    bint unsorted


cdef void sort_task(void *shared, int64_t band, int thread) noexcept nogil:
    """Counting-sorts one band by column. It is stable, so the bands change no sum's order."""
    cdef Job *common = <Job *>shared
    cdef Csr A = common.A
    cdef RowBandCoo S = common.S[0]
    cdef const int32_t *indptr = <const int32_t *>A.indptr
    cdef const uint32_t *columns = <const uint32_t *>A.indices
    cdef int64_t first = S.edges[band], stop = S.edges[band + 1], row, j, slot, tile
    cdef int64_t buckets = S.tiles * TILE_BUCKETS, itemsize = common.itemsize
    cdef int32_t *slots = common.tables + thread * common.table_size
    cdef int32_t *origins = common.origins
    cdef bint unsorted = False

    memset(slots, 0, (buckets + 1) * sizeof(int32_t))
    slots[0] = indptr[first]
    for row in range(first, stop):
        if indptr[row + 1] - indptr[row] <= A.max_row_length:
            for j in range(indptr[row], indptr[row + 1]):
                slots[(columns[j] >> BUCKET_BITS) + 1] += 1
                unsorted |= j > indptr[row] and columns[j] < columns[j - 1]
    if unsorted and not origins:
        set_flag(&common.unsorted)
        return
    for j in range(buckets):
        slots[j + 1] += slots[j]
    for tile in range(S.tiles + 1):
        S.starts[band * (S.tiles + 1) + tile] = slots[tile * TILE_BUCKETS]

    for row in range(first, stop):
        if indptr[row + 1] - indptr[row] <= A.max_row_length:
            for j in range(indptr[row], indptr[row + 1]):
                slot = slots[columns[j] >> BUCKET_BITS]
                slots[columns[j] >> BUCKET_BITS] += 1
                S.coordinates[slot] = columns[j] << TILE_BITS | <uint32_t>(row - first)
                copy_value(S.values, slot, A.values, j, itemsize)
                if origins:
                    origins[slot] = j


cdef void exchange_task(void *shared, int64_t band, int thread) noexcept nogil:
    """Writes one band back to CSR or, if CSR's indices are NULL, loads its values from CSR."""
    cdef Job job = (<const Job *>shared)[0]
    cdef RowBandCoo S = job.S[0]
    cdef const int32_t *starts = S.starts + band * (S.tiles + 1)
    cdef int32_t *columns = <int32_t *>job.A.indices
    cdef int32_t *next_of_row = job.tables + thread * job.table_size
    cdef int64_t first = S.edges[band], tile, slot, row, j
    memcpy(next_of_row, <int32_t *>job.A.indptr + first, (S.edges[band + 1] - first) * 4)
    for tile in range(S.tiles):
        for slot in range(starts[tile], starts[tile + 1]):
            row = S.coordinates[slot] & ((1 << TILE_BITS) - 1)
            j = job.origins[slot] if job.origins else next_of_row[row]
            next_of_row[row] += 1
            if columns:
                columns[j] = tile << TILE_BITS | S.coordinates[slot] >> TILE_BITS
                copy_value(<void *>job.A.values, j, S.values, slot, job.itemsize)
            else:
                copy_value(S.values, slot, job.A.values, j, job.itemsize)
