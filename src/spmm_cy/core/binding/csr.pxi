# CSR, which spmm multiplies as it is, and from which every other format is built.

cdef class CsrStorage(Storage):
    """Wraps the caller's arrays, which must be contiguous, aligned, and of one index type.

    Values of any type can be checked, but only those of KERNEL_TYPES can be multiplied. Complex
    values multiply real X and Y of an even width, whose columns are real and imaginary parts."""

    def __init__(
        self, indptr, indices, values, int64_t cols, int64_t max_row_length=INT64_MAX,
        row_order=None,
    ):
        self.indptr, self.indices, self.values, self.row_order = indptr, indices, values, row_order
        self.rows, self.cols, self.nnz = len(indptr) - 1, cols, min(len(indices), len(values))
        self.csr = Csr(
            indptr=address(indptr), indices=address(indices), values=address(values),
            rows=self.rows, cols=cols, nnz=self.nnz, max_row_length=max_row_length,
            row_order=NULL,
        )
        if row_order is not None:
            self.csr.row_order = <int32_t *>address(row_order)
        self.isa, self.variant = chosen_isa, variant_of(tag_of(values))
        self.max_width, self.skips_long_rows = INT64_MAX, max_row_length < INT64_MAX

        cdef bint wide_index = indices.itemsize == 8
        cdef const CsrChecks **checks = csr_checks64_table if wide_index else csr_checks32_table
        self.checks = checks[compilation(self.isa, 0)]  # the indices are the same in any variant
        self.kernel.matrix, self.kernel.units = &self.csr, self.rows
        self.kernel.partition = self.checks.partition
        if self.variant >= 0:
            self.kernel.table = csr64_table if wide_index else csr32_table

    @property
    def nbytes(self):
        return self.indptr.nbytes + self.indices.nbytes + self.values.nbytes

    @property
    def max_row_length(self):
        return self.csr.max_row_length

    def arrays(self):
        return self.indptr, self.indices, self.values

    def with_values(self, values):
        values = self.allocate("values", values.dtype, self.indptr, values)
        return CsrStorage(self.indptr, self.indices, values, self.cols, self.max_row_length)

    def place(self, bint borrowed=False):
        """Moves the arrays to the domains that will read them, and copies `borrowed` entries in
        any case. No product may be running."""
        rows = range(self.rows + 1)
        starts = self.placed("indptr", self.indptr, rows)
        indices, values = [
            self.allocate(name, a.dtype, starts, a) if borrowed else self.placed(name, a, starts)
            for name, a in [("indices", self.indices), ("values", self.values)]
        ]
        if self.row_order is not None:
            self.row_order = self.placed("row_order", self.row_order, rows)
            self.csr.row_order = <int32_t *>address(self.row_order)
        self.indptr, self.indices, self.values = starts, indices, values
        self.csr.indptr, self.csr.indices = address(starts), address(indices)
        self.csr.values = address(values)

    def longest_row(self):
        return self.checks.longest_row(&self.csr)

    cpdef int64_t check(self, int64_t threads) except -2:
        """Returns the longest row's length, or -1 if the arrays are no matrix of this shape."""
        cdef Check job = Check(
            A=&self.csr, checks=self.checks, first=0, count=0, parts=1, failed=False
        )
        cdef int64_t longest = job.checks.longest_row(job.A)
        if longest < 0:
            return -1
        cdef bint wide_index = self.indices.itemsize == 8
        job.first = index_at(self.csr.indptr, wide_index, 0)
        job.count = index_at(self.csr.indptr, wide_index, self.rows) - job.first
        job.parts = thread_count(threads, job.count // (2 * THREAD_WORK))
        if job.count < THREAD_WORK:
            check_task(&job, 0, 0)
        else:
            with nogil:
                parallel_for(check_task, &job, job.parts, job.parts)
        return -1 if job.failed else longest


cdef inline int64_t index_at(const void *indices, bint wide_index, int64_t i) noexcept nogil:
    return (<const int64_t *>indices)[i] if wide_index else (<const int32_t *>indices)[i]


ctypedef struct Check:
    const Csr *A
    const CsrChecks *checks
    int64_t first, count, parts
    bint failed


cdef void check_task(void *shared, int64_t part, int thread) noexcept nogil:
    cdef Check *job = <Check *>shared
    cdef int64_t begin = job.first + job.count * part // job.parts
    cdef int64_t end = job.first + job.count * (part + 1) // job.parts
    if not job.checks.columns_in_range(job.A, begin, end):
        set_flag(&job.failed)


def take_rows(entries, indptr, rows, new_indptr):
    """Concatenates the entries of `rows`. All arrays except `entries` must be int32."""
    result = aligned_empty((int(new_indptr[len(rows)]),), entries.dtype)
    cdef Take job = Take(
        source=<char *>address(entries), source_indptr=<int32_t *>address(indptr),
        target=<char *>address(result), target_indptr=<int32_t *>address(new_indptr),
        rows=<int32_t *>address(rows), count=len(rows), itemsize=entries.itemsize,
        parts=threads_for(len(result)),
    )
    with nogil:
        parallel_for(take_task, &job, job.parts, job.parts)
    return result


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
