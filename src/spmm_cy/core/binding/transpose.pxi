# CSR to CSC by a counting sort on chunks of rows. It is stable, so any chunks give one result.

cdef enum:
    SLOT_AHEAD = 24  # entries
    SHORT_ROW = 96  # the most entries that insertion sorts faster than SciPy does

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void *address, int write) nogil

ctypedef struct Transpose:
    const Csr *A
    Partition *partition
    int64_t chunks, itemsize
    int32_t *slots  # for each chunk and column: a count, and then the next place to fill
    const int32_t *labels  # or NULL
    int32_t *indices
    void *values


cdef inline int64_t first_row(const Transpose *job, int64_t chunk) noexcept nogil:
    if chunk == job.chunks:
        return job.A.rows
    return job.partition(job.A, <double>chunk / job.chunks)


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
            prefetch(<char *>job.values + slot * job.itemsize, 1)
            prefetch(job.indices + slot, 1)
            slot = slots[columns[j]]
            slots[columns[j]] = slot + 1
            copy_value(job.values, slot, values, j, job.itemsize)
            job.indices[slot] = job.labels[j] if job.labels else row


def transpose(CsrStorage source, int64_t max_threads, labels=None):
    """Returns the arrays of the transpose. `source` must be validated and compact, with 32-bit
    indices and one of KERNEL_TYPES. With `labels`, entry j's index is labels[j], not its row."""
    cdef int64_t cols = source.cols, column, chunk
    cdef int threads = thread_count(max_threads, source.nnz // max(<int64_t>THREAD_WORK, cols))
    slots, indptr = np.zeros((threads, cols), np.int32), np.empty(cols + 1, np.int32)
    cdef Transpose job = Transpose(
        A=&source.csr, partition=source.kernel.partition, chunks=threads,
        itemsize=source.values.itemsize, slots=<int32_t *>address(slots), indices=NULL,
        values=NULL, labels=NULL,
    )
    if labels is not None:
        job.labels = <int32_t *>address(labels)
    cdef int32_t *starts = <int32_t *>address(indptr)
    cdef int32_t total = 0, count
    with nogil:
        parallel_for(count_task, &job, job.chunks, threads)
        for column in range(cols):
            starts[column] = total
            for chunk in range(job.chunks):
                count = job.slots[chunk * cols + column]
                job.slots[chunk * cols + column] = total
                total += count
        starts[cols] = total

    indices = first_touched(total, indptr.dtype, NULL, max_threads)
    values = first_touched(total, source.values.dtype, NULL, max_threads)
    job.indices, job.values = <int32_t *>address(indices), address(values)
    with nogil:
        parallel_for(move_task, &job, job.chunks, threads)
    return indptr, indices, values


def sort_short_rows(CsrStorage A, int threads):
    """Sorts each short row by column, in place. Indices must have 32 bits, and values 64."""
    with nogil:
        parallel_for(sort_task, &A.csr, (A.rows >> 10) + 1, threads)


cdef void sort_task(void *shared, int64_t block, int thread) noexcept nogil:
    cdef const Csr *A = <const Csr *>shared
    cdef const int32_t *indptr = <const int32_t *>A.indptr
    cdef int32_t *columns = <int32_t *>A.indices
    cdef int64_t *values = <int64_t *>A.values
    cdef int64_t row, j, at, column, value
    for row in range(block << 10, min((block + 1) << 10, A.rows)):
        if indptr[row + 1] - indptr[row] <= SHORT_ROW:
            for j in range(indptr[row] + 1, indptr[row + 1]):
                at, column, value = j, columns[j], values[j]
                while at > indptr[row] and columns[at - 1] > column:
                    columns[at], values[at] = columns[at - 1], values[at - 1]
                    at -= 1
                columns[at], values[at] = column, value
