# Splits one product into tasks. Each multiplies a range of A's rows by a panel of X's columns.

cdef enum:
    TASK_WORK = 8000
    TASKS_PER_THREAD = 32
    NARROW_BYTES = 32

cpdef enum Packing:
    DIRECT  # X is read in place
    PRIVATE  # each thread copies a panel for itself
    SHARED  # the threads copy a panel together

ctypedef struct Job:
    Kernel kernel
    int64_t parts

    Dense dense  # the whole product
    int64_t x_rows, x_column_stride
    int64_t x_size, y_size  # bytes per element
    int64_t panel, first_panel

    Packing packing
    Pack *pack
    char *packed  # a buffer, or one for each thread
    int64_t packed_ld, packed_bytes

    Signals signals


cdef void adapt_to_operands(Job *job, int lanes) noexcept:
    """Adjusts the job to the strides and alignment of X and Y. The result stays bit-identical."""
    cdef Dense *d = &job.dense
    cdef int64_t panel_bytes = job.panel * job.x_size, row_bytes = job.x_size
    if panel_bytes <= NARROW_BYTES:
        job.kernel.multiply = job.kernel.narrow
    while row_bytes < min(panel_bytes, 64):  # pad so that no short row crosses a cache line
        row_bytes *= 2
    job.packed_ld = (panel_bytes + row_bytes - 1) // row_bytes * row_bytes
    job.packed_ld = d.n if job.kernel.contiguous_x else job.packed_ld // job.x_size

    if job.x_column_stride != 1 or (job.kernel.contiguous_x and d.ldx != d.n):
        if job.packing == DIRECT:
            job.packing = SHARED
    elif d.ldx == job.packed_ld and <uintptr_t>d.x % row_bytes == 0:
        job.packing = DIRECT  # as good as packed already

    d.stream = (
        d.stream and d.alpha == 1 and d.beta == 0
        and (<uintptr_t>d.y | d.ldy * job.y_size) % 16 == 0
        and d.n % lanes == 0 and job.panel % lanes == 0
    )


cdef int64_t part_start(const Job *job, int64_t part) noexcept nogil:
    if part == 0 or part == job.parts or job.kernel.partition == NULL:
        return job.kernel.units * part // job.parts
    return job.kernel.partition(job.kernel.matrix, <double>part / job.parts)


cdef void pack_rows(
    const Job *job, char *buffer, int64_t panel, int64_t begin, int64_t end
) noexcept nogil:
    cdef int64_t column = panel * job.panel
    cdef int64_t offset = begin * job.dense.ldx + column * job.x_column_stride
    job.pack(
        buffer + begin * job.packed_ld * job.x_size, job.packed_ld,
        <const char *>job.dense.x + offset * job.x_size, job.dense.ldx, job.x_column_stride,
        end - begin, min(job.panel, job.dense.n - column),
    )


cdef void pack_task(void *shared, int64_t part, int thread) noexcept nogil:
    cdef Job *job = <Job *>shared
    cdef int64_t begin = job.x_rows * part // job.parts
    if not interrupted(&job.signals, thread):
        pack_rows(job, job.packed, job.first_panel, begin, job.x_rows * (part + 1) // job.parts)


cdef inline int64_t *packed_panel(const Job *job, int thread) noexcept nogil:
    """The last word of a thread's own buffer says which panel is in it."""
    return <int64_t *>(job.packed + (thread + 1) * job.packed_bytes) - 1


cdef void multiply_task(void *shared, int64_t task, int thread) noexcept nogil:
    cdef Job *job = <Job *>shared
    if interrupted(&job.signals, thread):
        return
    cdef int64_t panel = job.first_panel + task // job.parts, part = task % job.parts
    cdef int64_t column = panel * job.panel
    cdef Dense dense = job.dense
    dense.n = min(job.panel, dense.n - column)
    dense.y = <char *>dense.y + column * job.y_size
    if job.packing == DIRECT:
        dense.x = <const char *>dense.x + column * job.x_size
    else:
        dense.x, dense.ldx = job.packed, job.packed_ld
    if job.packing == PRIVATE:
        dense.x = job.packed + thread * job.packed_bytes
        if packed_panel(job, thread)[0] != panel:
            packed_panel(job, thread)[0] = panel
            pack_rows(job, <char *>dense.x, panel, 0, job.x_rows)
    job.kernel.multiply(job.kernel.matrix, &dense, part_start(job, part), part_start(job, part + 1))


cdef int run_job(Job *job, int64_t work, int threads) noexcept nogil:
    cdef int64_t panels = (job.dense.n + job.panel - 1) // job.panel, panel
    cdef int thread, obtained = 1
    cdef int64_t share = work // (threads * panels)
    cdef int64_t tasks = min(TASKS_PER_THREAD, share // TASK_WORK)
    # Stealing from another thread's panel means packing it too, which a small task won't repay.
    if threads == 1 or (job.packing == PRIVATE and panels > 1):
        tasks = 1
    job.first_panel = 0
    job.parts = threads * max(1, tasks, share // MAX_TASK_WORK)

    if job.packing == SHARED:
        for panel in range(panels):
            job.first_panel = panel
            parallel_for(pack_task, job, job.parts, threads)
            obtained = parallel_for(multiply_task, job, job.parts, threads)
        return obtained
    if job.packing == PRIVATE:
        for thread in range(threads):
            packed_panel(job, thread)[0] = -1
    return parallel_for(multiply_task, job, panels * job.parts, threads)
