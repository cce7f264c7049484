# SDDMM, and the gradients of a maximum. kernels/sddmm.c says what each computes.

cdef enum:
    SDDMM_AHEAD = 8  # entries
    LINE_BYTES = 64

ctypedef struct Ranges:
    Multiply *run
    Kernel kernel
    Dense dense
    int64_t parts, unit, end  # a range is of whole units, but stops at `end`
    Signals signals


cdef void range_task(void *shared, int64_t part, int thread) noexcept nogil:
    cdef Ranges *job = <Ranges *>shared
    cdef int64_t begin = job.unit * part_start(&job.kernel, part, job.parts)
    cdef int64_t end = job.unit * part_start(&job.kernel, part + 1, job.parts)
    if not interrupted(&job.signals, thread):
        job.run(job.kernel.matrix, &job.dense, begin, min(end, job.end))


cdef Ranges over_rows(CsrStorage A, Multiply **table, X, Y, argmax) except *:
    cdef Ranges job
    cdef View x, y
    cdef int tag = tag_of(A.values)
    cdef int variant = find_variant(tag, tag, tag, SUM if argmax is None else MAX)
    if not (
        variant >= 0 and view_dense(X, tag, &x) and view_dense(Y, tag, &y)
        and (x.rows, y.rows, x.columns) == (A.cols, A.rows, y.columns)
        and x.column_stride == y.column_stride == 1
    ):
        raise ValueError("the dense operands do not fit the matrix")
    memset(&job, 0, sizeof(job))
    job.run, job.kernel = table[compilation(A.isa, variant)], A.kernel
    job.unit, job.end = 1, A.rows
    job.dense.x, job.dense.y, job.dense.n = x.start, y.start, x.columns
    job.dense.ldx, job.dense.ldy = x.row_stride, y.row_stride
    job.dense.argmax = argmax_of(argmax, &y)
    return job


cdef int run_ranges(Ranges *job, int64_t work, int64_t threads, int per_thread) except -1:
    cdef int used = thread_count(threads, min(work // THREAD_WORK, job.kernel.units))
    job.parts = max(1, min(used * per_thread, work // TASK_WORK), work // MAX_TASK_WORK)
    job.parts, job.signals = min(job.parts, job.kernel.units), signals_during(work)
    if job.parts:
        with nogil:
            parallel_for(range_task, job, job.parts, used)
    return -1 if job.signals.raised else used


def sddmm(CsrStorage A, U, V, int64_t threads, argmax=None):
    """Overwrites the values of A, which must be validated, with those of U @ V.T."""
    cdef Multiply **table = sddmm64_table if A.indices.itemsize == 8 else sddmm32_table
    cdef Ranges job = over_rows(A, table, V, U, argmax)
    job.dense.prefetch = SDDMM_AHEAD if V.nbytes > CACHED_BYTES else 0
    cdef int64_t work = product_work(A.rows, A.nnz, job.dense.n * V.itemsize)
    run_ranges(&job, work, threads, TASKS_PER_THREAD)


def scatter_winners(CsrStorage A, Y, X, int64_t threads, argmax):
    """Sets X = A.T @ Y, but takes each element of Y only to the entry that `argmax` names."""
    cdef bint wide_index = A.indices.itemsize == 8
    cdef Multiply **table = scatter_winners64_table if wide_index else scatter_winners32_table
    cdef Ranges job = over_rows(A, table, X, Y, np.asarray(argmax))
    job.unit, job.end = LINE_BYTES // X.itemsize, job.dense.n
    job.kernel.partition, job.kernel.units = NULL, (job.end + job.unit - 1) // job.unit
    run_ranges(&job, (A.rows + A.cols) * job.end // 2, threads, 1)
