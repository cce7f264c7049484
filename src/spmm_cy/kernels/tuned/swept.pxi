# The `sweeps` layout, which tuned.h describes.

from libc.string cimport memset

cdef enum:
    BUCKET_BITS = 4  # columns that share a cache line need no order among themselves
    TILE_BUCKETS = 1 << (TILE_BITS - BUCKET_BITS)


cdef class Swept(Layout):
    """The bands of checked Rows with 32-bit indices, of `height` rows on average and at most twice
    that. It keeps the pattern, by which values find their way in and out."""

    cdef Sweeps sweeps
    cdef Csr csr
    cdef object indptr, indices, edges, starts, places, values

    def __init__(self, Rows source, int64_t height):
        self.kernels, self.job, self.csr = source.kernels, source.job, source.csr
        self.rows, self.cols, self.entries = source.rows, source.cols, source.entries
        self.indptr, self.indices = source.indptr, copy(source.indices)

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
        self.fill(source.values, ENTRIES_IN)

    cdef fill(self, values, Move move):
        self.values = aligned_empty((self.entries,), values.dtype)
        self.job.layout, self.sweeps.values = &self.sweeps, address(self.values)
        self.sort(values, move)

    cdef sort(self, values, Move move):
        cdef int team = team_size(0, self.entries // THREAD_WORK)
        counts = np.empty((team, self.sweeps.tiles * TILE_BUCKETS + 1), np.int32)
        cdef Sort job = Sort(
            A=self.csr, S=&self.sweeps, itemsize=self.job.itemsize, move=move,
            counts=<int32_t *>address(counts),
        )
        job.A.indices, job.A.values = address(self.indices), address(values)
        with nogil:
            parallel_first_touch(sort_task, &job, self.job.units, team)

    def with_values(self, values):
        """A layout that shares this one's pattern."""
        cdef Swept twin = Swept.__new__(Swept)
        twin.kernels, twin.job, twin.narrow = self.kernels, self.job, self.narrow
        twin.rows, twin.cols, twin.entries = self.rows, self.cols, self.entries
        twin.sweeps, twin.csr = self.sweeps, self.csr
        twin.indptr, twin.indices = self.indptr, self.indices
        twin.edges, twin.starts, twin.places = self.edges, self.starts, self.places
        twin.fill(values, VALUES_IN)
        return twin

    @property
    def nbytes(self):
        arrays = self.indptr, self.indices, self.edges, self.starts, self.places, self.values
        return sum([array.nbytes for array in arrays])

    def arrays(self):
        """The CSR arrays that it was made from. The values of skipped rows are left unset."""
        values = np.empty(self.entries, self.values.dtype)
        self.sort(values, VALUES_OUT)
        return self.indptr, copy(self.indices), values


cdef enum Move:
    ENTRIES_IN, VALUES_IN, VALUES_OUT

ctypedef struct Sort:
    Csr A
    const Sweeps *S
    int64_t itemsize
    Move move
    int32_t *counts  # a table for each thread


cdef void sort_task(void *shared, int64_t band, int thread) noexcept nogil:
    """A counting sort of one band's entries. It is stable, so the cuts change no sum's order."""
    cdef Sort job = (<const Sort *>shared)[0]
    cdef Sweeps S = job.S[0]
    cdef const int32_t *indptr = <const int32_t *>job.A.indptr
    cdef const uint32_t *columns = <const uint32_t *>job.A.indices
    cdef int64_t first = S.edges[band], stop = S.edges[band + 1], row, j, slot, tile
    cdef int64_t buckets = S.tiles * TILE_BUCKETS
    cdef int32_t *slots = job.counts + thread * (buckets + 1)

    memset(slots, 0, (buckets + 1) * sizeof(int32_t))
    slots[0] = indptr[first]
    for row in range(first, stop):
        if indptr[row + 1] - indptr[row] <= job.A.longest:
            for j in range(indptr[row], indptr[row + 1]):
                slots[(columns[j] >> BUCKET_BITS) + 1] += 1
    for j in range(buckets):
        slots[j + 1] += slots[j]
    if job.move == ENTRIES_IN:
        for tile in range(S.tiles + 1):
            S.starts[band * (S.tiles + 1) + tile] = slots[tile * TILE_BUCKETS]

    for row in range(first, stop):
        if indptr[row + 1] - indptr[row] <= job.A.longest:
            for j in range(indptr[row], indptr[row + 1]):
                slot = slots[columns[j] >> BUCKET_BITS]
                slots[columns[j] >> BUCKET_BITS] += 1
                if job.move == ENTRIES_IN:
                    S.places[slot] = columns[j] << TILE_BITS | <uint32_t>(row - first)
                if job.move == VALUES_OUT:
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
