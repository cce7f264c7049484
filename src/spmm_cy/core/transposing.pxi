# CSR to CSC: a counting sort by column, in chunks of rows. It is stable, so any chunks give the same.

cdef enum:
    SLOT_AHEAD = 24  # entries
    PAGE_BYTES = 4096

cdef extern from *:
    void fetch_to_write "__builtin_prefetch"(const void *address, int write) nogil

ctypedef struct Transpose:
    const Csr *A
    const RowKernels *rows
    int64_t chunks, itemsize
    int32_t *slots  # for each chunk and column: a count, and then the next place to fill
    int32_t *indices
    void *values


cdef inline int64_t first_row(const Transpose *job, int64_t chunk) noexcept nogil:
    if chunk == job.chunks:
        return job.A.rows
    return job.rows.row_at(job.A, <double>chunk / job.chunks)


cdef void count_task(void *shared, int64_t chunk, int thread) noexcept nogil:
    cdef const Transpose *job = <const Transpose *>shared
    cdef const int32_t *indptr = <const int32_t *>job.A.indptr
    cdef const int32_t *columns = <const int32_t *>job.A.indices
    cdef int32_t *counts = job.slots + chunk * job.A.cols
    cdef int64_t j
    for j in range(indptr[first_row(job, chunk)], indptr[first_row(job, chunk + 1)]):
        counts[columns[j]] += 1


cdef void move_task(void *shared, int64_t chunk, int thread) noexcept nogil:
    cdef Transpose job = (<const Transpose *>shared)[0]
    cdef const int32_t *indptr = <const int32_t *>job.A.indptr
    cdef const int32_t *columns = <const int32_t *>job.A.indices
    cdef const void *values = job.A.values
    cdef int32_t *slots = job.slots + chunk * job.A.cols
    cdef int64_t last = job.A.nnz - 1, row, j, slot
    for row in range(first_row(&job, chunk), first_row(&job, chunk + 1)):
        for j in range(indptr[row], indptr[row + 1]):
            slot = slots[columns[min(j + SLOT_AHEAD, last)]]
            fetch_to_write(<char *>job.values + slot * job.itemsize, 1)
            fetch_to_write(job.indices + slot, 1)
            slot = slots[columns[j]]
            slots[columns[j]] = slot + 1
            move_value(job.values, slot, values, j, job.itemsize)
            job.indices[slot] = row


def transpose(Rows source, int64_t threads):
    """The arrays of the transpose of checked Rows, with 32-bit indices and no unused entries."""
    cdef int64_t cols = source.cols, column, chunk
    cdef int team = team_size(threads, source.entries // max(<int64_t>THREAD_WORK, cols))
    slots, indptr = np.zeros((team, cols), np.int32), np.empty(cols + 1, np.int32)
    cdef Transpose job = Transpose(
        A=&source.csr, rows=source.job.rows, chunks=team, itemsize=source.job.itemsize,
        slots=<int32_t *>address(slots), indices=NULL, values=NULL,
    )
    cdef int32_t *starts = <int32_t *>address(indptr)
    cdef int32_t total = 0, count
    with nogil:
        parallel_for(count_task, &job, job.chunks, team)
        for column in range(cols):
            starts[column] = total
            for chunk in range(job.chunks):
                count = job.slots[chunk * cols + column]
                job.slots[chunk * cols + column] = total
                total += count
        starts[cols] = total

    indices = first_touched((total,), indptr.dtype, touch_task, NULL, threads)
    values = first_touched((total,), source.values.dtype, touch_task, NULL, threads)
    job.indices, job.values = <int32_t *>address(indices), address(values)
    with nogil:
        parallel_for(move_task, &job, job.chunks, team)
    return indptr, indices, values


cdef void touch_task(void *shared, int64_t part, int thread) noexcept nogil:
    cdef const Copy *job = <const Copy *>shared
    cdef int64_t pages = job.size // PAGE_BYTES, page
    for page in range(pages * part // job.parts, pages * (part + 1) // job.parts):
        job.target[page * PAGE_BYTES] = 0
