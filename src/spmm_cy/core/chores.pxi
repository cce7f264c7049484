# The team's other tasks: checking a matrix, and laying it out.

from libc.string cimport memcpy

ctypedef struct Check:
    const Csr *A
    const RowKernels *rows
    int64_t first, count, parts
    bint failed


cdef void check_task(void *shared, int64_t part, int thread) noexcept nogil:
    cdef Check *check = <Check *>shared
    cdef int64_t begin = check.first + check.count * part // check.parts
    cdef int64_t end = check.first + check.count * (part + 1) // check.parts
    if not check.rows.columns_in_range(check.A, begin, end):
        raise_flag(&check.failed)


ctypedef struct Fill:
    const Csr *A
    const Slices *S
    int itemsize


cdef void cut_task(void *shared, int64_t window, int thread) noexcept nogil:
    cdef const Fill *fill = <const Fill *>shared
    cut_slices(fill.A, fill.S, window)


cdef void fill_task(void *shared, int64_t window, int thread) noexcept nogil:
    cdef const Fill *fill = <const Fill *>shared
    fill_window(fill.A, fill.S, window, fill.itemsize)


cdef void restore_task(void *shared, int64_t window, int thread) noexcept nogil:
    cdef const Fill *fill = <const Fill *>shared
    restore_window(fill.A, fill.S, window, fill.itemsize)


ctypedef struct Take:
    const char *source
    char *target
    const int32_t *source_indptr
    const int32_t *target_indptr
    const int32_t *rows
    int64_t count, itemsize, parts


cdef void take_task(void *shared, int64_t part, int thread) noexcept nogil:
    cdef const Take *job = <const Take *>shared
    cdef int64_t row, size = job.itemsize
    for row in range(job.count * part // job.parts, job.count * (part + 1) // job.parts):
        memcpy(
            job.target + job.target_indptr[row] * size,
            job.source + job.source_indptr[job.rows[row]] * size,
            (job.target_indptr[row + 1] - job.target_indptr[row]) * size,
        )


ctypedef struct Copy:
    const char *source
    char *target
    int64_t size, parts


cdef void copy_task(void *shared, int64_t part, int thread) noexcept nogil:
    cdef const Copy *job = <const Copy *>shared
    cdef int64_t begin = job.size * part // job.parts, end = job.size * (part + 1) // job.parts
    memcpy(job.target + begin, job.source + begin, end - begin)
