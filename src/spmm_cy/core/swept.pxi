# The `sweeps` layout, which tuned.h describes.

from libc.string cimport memset

cdef enum:
    BUCKET_BITS = 4  # columns that share a cache line need no order among themselves
    TILE_BUCKETS = 1 << (TILE_BITS - BUCKET_BITS)


cdef class Swept(Layout):
    """The bands of checked Rows with 32-bit indices, of `height` rows on average and at most twice
    that.

    A band meets a sorted row's entries in CSR's order, so they find their way in and out by
    counting. If any row is not sorted, it keeps each entry's place in CSR, as `origins`."""

    cdef Sweeps sweeps
    cdef Csr csr
    cdef object indptr, edges, starts, places, origins, values

    def __init__(self, Rows source, int64_t height):
        self.kernels, self.job, self.csr = source.kernels, source.job, source.csr
        self.rows, self.cols, self.entries = source.rows, source.cols, source.entries
        self.indptr = source.indptr

        # Rows and entries weigh the same, so that no band has too many of either.
        work = np.arange(self.rows + 1) + self.indptr * (<double>self.rows / max(self.entries, 1))
        cuts = np.searchsorted(work, np.arange(0, work[-1], 2 * height))
        self.edges = np.union1d(cuts, [self.rows]).astype(np.int32)
        self.job.units, self.job.even_units = len(self.edges) - 1, True
        self.job.multiply = self.kernels.sweeps
        self.narrow = narrow_kernels(self.job.itemsize).sweeps

        cdef int64_t tiles = (self.cols >> TILE_BITS) + 1
        self.starts = np.empty(self.job.units * (tiles + 1), np.int32)
        self.places = aligned_empty((self.entries,), np.dtype(np.uint32))
        self.sweeps = Sweeps(
            edges=<int32_t *>address(self.edges), starts=<int32_t *>address(self.starts),
            places=<uint32_t *>address(self.places), values=NULL, tiles=tiles,
        )
        self.allocate_values(source.values.dtype)
        if not self.each_band(sort_task, source.indices, source.values):
            self.origins = aligned_empty((self.entries,), int32)
            self.each_band(sort_task, source.indices, source.values)

    cdef allocate_values(self, dtype):
        self.values = aligned_empty((self.entries,), dtype)
        self.job.layout, self.sweeps.values = &self.sweeps, address(self.values)

    cdef bint each_band(self, Task *task, indices, values) except -1:
        """With these as CSR's arrays. False if it needs origins, and has none."""
        cdef int team = team_size(0, self.entries // THREAD_WORK)
        tallest = np.diff(self.edges).max(initial=0)
        tables = np.empty((team, max(self.sweeps.tiles * TILE_BUCKETS + 1, tallest)), np.int32)
        cdef Bands job = Bands(
            A=self.csr, S=&self.sweeps, itemsize=self.job.itemsize, unsorted=False,
            origins=NULL, tables=<int32_t *>address(tables), table_size=tables.shape[1],
        )
        if self.origins is not None:
            job.origins = <int32_t *>address(self.origins)
        job.A.indices, job.A.values = NULL if indices is None else address(indices), address(values)
        with nogil:
            parallel_first_touch(task, &job, self.job.units, team)
        return not job.unsorted

    def with_values(self, values):
        """A layout that shares this one's pattern."""
        cdef Swept twin = Swept.__new__(Swept)
        twin.kernels, twin.job, twin.narrow = self.kernels, self.job, self.narrow
        twin.rows, twin.cols, twin.entries = self.rows, self.cols, self.entries
        twin.sweeps, twin.csr = self.sweeps, self.csr
        twin.indptr, twin.origins = self.indptr, self.origins
        twin.edges, twin.starts, twin.places = self.edges, self.starts, self.places
        twin.allocate_values(values.dtype)
        twin.each_band(exchange_task, None, values)
        return twin

    @property
    def nbytes(self):
        arrays = self.indptr, self.edges, self.starts, self.places, self.origins, self.values
        return sum([array.nbytes for array in arrays if array is not None])

    def arrays(self):
        """The CSR arrays that it was made from. The entries of skipped rows are left unset."""
        indices = aligned_empty((self.entries,), int32)
        values = aligned_empty((self.entries,), self.values.dtype)
        self.each_band(exchange_task, indices, values)
        return self.indptr, indices, values


ctypedef struct Bands:
    Csr A
    const Sweeps *S
    int32_t *origins  # or NULL
    int32_t *tables  # one for each thread
    int64_t itemsize, table_size
    bint unsorted


cdef void sort_task(void *shared, int64_t band, int thread) noexcept nogil:
    """A counting sort of one band's entries. It is stable, so the cuts change no sum's order."""
    cdef Bands *common = <Bands *>shared
    cdef Csr A = common.A
    cdef Sweeps S = common.S[0]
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
        if indptr[row + 1] - indptr[row] <= A.longest:
            for j in range(indptr[row], indptr[row + 1]):
                slots[(columns[j] >> BUCKET_BITS) + 1] += 1
                unsorted |= j > indptr[row] and columns[j] < columns[j - 1]
    if unsorted and not origins:
        raise_flag(&common.unsorted)
        return
    for j in range(buckets):
        slots[j + 1] += slots[j]
    for tile in range(S.tiles + 1):
        S.starts[band * (S.tiles + 1) + tile] = slots[tile * TILE_BUCKETS]

    for row in range(first, stop):
        if indptr[row + 1] - indptr[row] <= A.longest:
            for j in range(indptr[row], indptr[row + 1]):
                slot = slots[columns[j] >> BUCKET_BITS]
                slots[columns[j] >> BUCKET_BITS] += 1
                S.places[slot] = columns[j] << TILE_BITS | <uint32_t>(row - first)
                move_value(S.values, slot, A.values, j, itemsize)
                if origins:
                    origins[slot] = j


cdef void exchange_task(void *shared, int64_t band, int thread) noexcept nogil:
    """Writes one band's entries back to CSR; or, without CSR's indices, takes its values in."""
    cdef Bands job = (<const Bands *>shared)[0]
    cdef Sweeps S = job.S[0]
    cdef const int32_t *starts = S.starts + band * (S.tiles + 1)
    cdef int32_t *columns = <int32_t *>job.A.indices
    cdef int32_t *next_of_row = job.tables + thread * job.table_size
    cdef int64_t first = S.edges[band], tile, slot, row, j
    memcpy(next_of_row, <int32_t *>job.A.indptr + first, (S.edges[band + 1] - first) * 4)
    for tile in range(S.tiles):
        for slot in range(starts[tile], starts[tile + 1]):
            row = S.places[slot] & ((1 << TILE_BITS) - 1)
            j = job.origins[slot] if job.origins else next_of_row[row]
            next_of_row[row] += 1
            if columns:
                columns[j] = tile << TILE_BITS | S.places[slot] >> TILE_BITS
                move_value(<void *>job.A.values, j, S.values, slot, job.itemsize)
            else:
                move_value(S.values, slot, job.A.values, j, job.itemsize)


cdef inline void move_value(
    void *target, int64_t to, const void *source, int64_t at, int64_t itemsize
) noexcept nogil:
    if itemsize == 4:
        (<int32_t *>target)[to] = (<const int32_t *>source)[at]
    else:
        (<int64_t *>target)[to] = (<const int64_t *>source)[at]
