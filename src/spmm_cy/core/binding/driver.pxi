# Splits one product into tasks. Each multiplies a range of A's rows by a panel of X's columns.

cdef enum:
    TASK_WORK = 8000
    TASKS_PER_THREAD = 32
    NARROW_BYTES = 32

cpdef enum Packing:
    DIRECT  # X is read in place
    PRIVATE  # each thread copies a panel for itself
    SHARED  # the threads copy a panel together
    REPLICATED  # the threads of each NUMA domain copy a panel together, for that domain

ctypedef struct Tile:  # what one task multiplies
    int64_t panel
    Span units

ctypedef struct Job:
    Kernel kernel
    Multiply *multiply
    Domains domains
    int64_t parts, parts_per_thread  # of the matrix

    Dense dense  # the whole product
    int64_t x_rows, x_column_stride
    int64_t x_size, y_size  # bytes per element
    int64_t panel  # columns
    int64_t first_panel, panels  # of the current parallel loop

    Packing packing
    Pack *pack
    char *packed  # a buffer, or one for each thread or domain
    int64_t packed_ld, packed_bytes
    int64_t number  # which no other job has

    Signals signals
    bint broken  # a column was out of range


cdef void adapt_to_operands(Job *job, int lanes) noexcept:
    """Adjusts the job to the strides and alignment of X and Y. The result stays bit-identical."""
    cdef Dense *d = &job.dense
    cdef int64_t panel_bytes = job.panel * job.x_size, row_bytes = job.x_size
    while row_bytes < min(panel_bytes, 64):  # pad so that no short row crosses a cache line
        row_bytes *= 2
    job.packed_ld = (panel_bytes + row_bytes - 1) // row_bytes * row_bytes
    job.packed_ld = d.n if job.kernel.contiguous_x else job.packed_ld // job.x_size

    if job.x_column_stride != 1 or (job.kernel.contiguous_x and d.ldx != d.n):
        if job.packing == DIRECT:
            job.packing = SHARED
    elif d.ldx == job.packed_ld and <uintptr_t>d.x % row_bytes == 0:
        if job.packing != REPLICATED or job.domains.count == 1:
            job.packing = DIRECT  # as good as packed already

    d.stream = (
        d.stream and d.alpha == 1 and d.beta == 0 and d.reduce == SUM
        and (<uintptr_t>d.y | d.ldy * job.y_size) % 16 == 0
        and d.n % lanes == 0 and job.panel % lanes == 0
    )


cdef int copies_of_x(const Job *job) noexcept nogil:
    if job.packing == PRIVATE:
        return job.domains.first[job.domains.count]
    return job.domains.count if job.packing == REPLICATED else 1


cdef void divide(Job *job, int64_t work, int threads) noexcept nogil:
    cdef int64_t panels = (job.dense.n + job.panel - 1) // job.panel
    cdef int64_t share = work // (threads * panels)
    cdef int64_t tasks = min(TASKS_PER_THREAD, share // TASK_WORK)
    # Stealing from another thread's panel means packing it too, which a small task won't repay.
    if threads == 1 or (job.packing == PRIVATE and panels > 1):
        tasks = 1
    job.parts_per_thread = max(1, tasks, share // MAX_TASK_WORK)
    job.parts = threads * job.parts_per_thread
    job.first_panel, job.panels = 0, 1 if job.packing in (SHARED, REPLICATED) else panels


cdef int64_t part_start(const Kernel *kernel, int64_t part, int64_t parts) noexcept nogil:
    if part == 0 or part == parts or not (kernel.partition or kernel.work):
        return kernel.units * part // parts
    if kernel.partition:
        return kernel.partition(kernel.matrix, <double>part / parts)
    cdef double work = <double>part / parts * kernel.work[kernel.units]
    cdef int64_t low = 0, high = kernel.units, middle
    while low < high:  # find the first unit whose middle lies past that work
        middle = (low + high) // 2
        if kernel.work[middle] + kernel.work[middle + 1] < 2 * work:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline Span parts_of(const Job *job, int domain) noexcept nogil:
    cdef const uint16_t *first = &job.domains.first[domain]
    return Span(first[0] * job.parts_per_thread, first[1] * job.parts_per_thread)


cdef Tile tile_of(const Job *job, int64_t task) noexcept nogil:
    """A domain's tasks cover the same rows in every panel, so A and Y never leave it."""
    cdef int owner = task // (job.panels * job.parts_per_thread)
    cdef Span parts = parts_of(job, domain_of(&job.domains, owner))
    cdef int64_t count = parts.end - parts.begin, place = task - parts.begin * job.panels
    cdef int64_t part = parts.begin + place % count
    cdef Span units = Span(
        part_start(&job.kernel, part, job.parts), part_start(&job.kernel, part + 1, job.parts)
    )
    return Tile(job.first_panel + place // count, units)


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
    cdef Span parts = Span(0, job.parts)
    cdef int copy = 0
    if job.packing == REPLICATED:
        copy = domain_of(&job.domains, part // job.parts_per_thread)
        parts = parts_of(job, copy)
    cdef int64_t count = parts.end - parts.begin, place = part - parts.begin
    if not interrupted(&job.signals, thread):
        pack_rows(
            job, job.packed + copy * job.packed_bytes, job.first_panel,
            job.x_rows * place // count, job.x_rows * (place + 1) // count,
        )


cdef extern from * nogil:
    "static _Thread_local int64_t packed_job, packed_panel;"
    int64_t packed_job, packed_panel  # what this thread last put in its private buffer


cdef void multiply_task(void *shared, int64_t task, int thread) noexcept nogil:
    global packed_job, packed_panel
    cdef Job *job = <Job *>shared
    if interrupted(&job.signals, thread):
        return
    cdef Tile tile = tile_of(job, task)
    if tile.units.begin == tile.units.end:
        return
    cdef int64_t column = tile.panel * job.panel
    cdef Dense dense = job.dense
    dense.n = min(job.panel, dense.n - column)
    dense.y = <char *>dense.y + column * job.y_size
    if dense.argmax:
        dense.argmax = <char *>dense.argmax + column * job.y_size
    if job.packing == DIRECT:
        dense.x = <const char *>dense.x + column * job.x_size
    else:
        dense.x, dense.ldx = job.packed, job.packed_ld
    if job.packing == REPLICATED:
        dense.x = job.packed + domain_of(&job.domains, thread) * job.packed_bytes
    elif job.packing == PRIVATE:
        dense.x = job.packed + thread * job.packed_bytes
        if packed_job != job.number or packed_panel != tile.panel:
            packed_job, packed_panel = job.number, tile.panel
            pack_rows(job, <char *>dense.x, tile.panel, 0, job.x_rows)
    dense.scratch = <char *>dense.scratch + thread * job.kernel.scratch_bytes
    cdef const Csr *A = <const Csr *>job.kernel.matrix
    if job.kernel.checks == NULL:
        job.multiply(job.kernel.matrix, &dense, tile.units.begin, tile.units.end)
    elif not job.kernel.checks.multiply_checked(job.multiply, A, &dense, tile.units):
        set_flag(&job.broken)


cdef int run_job(Job *job, int64_t work, int threads) noexcept nogil:
    cdef int obtained = 1
    divide(job, work, threads)
    while job.first_panel * job.panel < job.dense.n:
        if job.packing == SHARED:
            parallel_for(pack_task, job, job.parts, threads)
        elif job.packing == REPLICATED:
            parallel_first_touch(pack_task, job, job.parts, threads)
        obtained = parallel_for(multiply_task, job, job.panels * job.parts, threads)
        job.first_panel += job.panels
    return obtained
