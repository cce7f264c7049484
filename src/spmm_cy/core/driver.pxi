# One product, as tasks: panels of X's columns times parts of A's rows.

cdef enum:
    THREAD_WORK = 12000  # entries times cache lines of X: less is not worth waking a thread for
    TASK_WORK = 8000
    TASKS_PER_THREAD = 32
    PANEL_ALIGNMENT = 256
    NARROW_BYTES = 32

cdef enum Packing:  # as in planning.schedule
    DIRECT, PRIVATE, SHARED

ctypedef struct Job:
    const void *layout
    Multiply *multiply
    const RowKernels *rows  # or NULL, for slices
    int64_t units  # rows, windows or bands
    bint even_units  # they were cut to equal work
    int64_t parts

    Dense dense  # the whole product
    int64_t x_rows, x_column_stride, itemsize
    int64_t panel, first_panel

    Packing packing
    Pack *pack
    char *packed  # a buffer, or one for each thread
    int64_t packed_ld, packed_bytes

    Signals signals


cdef int64_t part_start(const Job *job, int64_t part) noexcept nogil:
    if part == 0 or part == job.parts:
        return job.units if part else 0
    if job.even_units:
        return job.units * part // job.parts
    if job.rows == NULL:
        return window_at(<const Slices *>job.layout, <double>part / job.parts)
    return job.rows.row_at(<const Csr *>job.layout, <double>part / job.parts)


cdef void pack_rows(
    const Job *job, char *buffer, int64_t panel, int64_t begin, int64_t end
) noexcept nogil:
    cdef int64_t column = panel * job.panel
    cdef int64_t offset = begin * job.dense.ldx + column * job.x_column_stride
    job.pack(
        buffer + begin * job.packed_ld * job.itemsize, job.packed_ld,
        <const char *>job.dense.x + offset * job.itemsize, job.dense.ldx, job.x_column_stride,
        end - begin, min(job.panel, job.dense.n - column),
    )


cdef void pack_task(void *shared, int64_t part, int thread) noexcept nogil:
    cdef Job *job = <Job *>shared
    cdef int64_t begin = job.x_rows * part // job.parts
    if not interrupted(&job.signals, thread):
        pack_rows(job, job.packed, job.first_panel, begin, job.x_rows * (part + 1) // job.parts)


cdef inline int64_t *held_panel(const Job *job, int thread) noexcept nogil:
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
    dense.y = <char *>dense.y + column * job.itemsize
    if job.packing == DIRECT:
        dense.x = <const char *>dense.x + column * job.itemsize
    else:
        dense.x, dense.ldx = job.packed, job.packed_ld
    if job.packing == PRIVATE:
        dense.x = job.packed + thread * job.packed_bytes
        if held_panel(job, thread)[0] != panel:
            held_panel(job, thread)[0] = panel
            pack_rows(job, <char *>dense.x, panel, 0, job.x_rows)
    job.multiply(job.layout, &dense, part_start(job, part), part_start(job, part + 1))


cdef int run_job(Job *job, int64_t work, int team) noexcept nogil:
    cdef int64_t panels = (job.dense.n + job.panel - 1) // job.panel, panel
    cdef int thread, obtained = 1
    cdef int64_t share = work // (team * panels)
    cdef int64_t tasks = min(TASKS_PER_THREAD, share // TASK_WORK)
    # Helping with another thread's panel means packing that one too, which a small task won't repay.
    if team == 1 or (job.packing == PRIVATE and panels > 1):
        tasks = 1
    job.first_panel = 0
    job.parts = team * max(1, tasks, share // LONGEST_TASK)

    if job.packing == SHARED:
        for panel in range(panels):
            job.first_panel = panel
            parallel_for(pack_task, job, job.parts, team)
            obtained = parallel_for(multiply_task, job, job.parts, team)
        return obtained
    if job.packing == PRIVATE:
        for thread in range(team):
            held_panel(job, thread)[0] = -1
    return parallel_for(multiply_task, job, panels * job.parts, team)
