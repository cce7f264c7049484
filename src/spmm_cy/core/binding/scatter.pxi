# Multiplies CSC and COO without conversion. Two threads must not add to one row of Y, so the work
# is cut in two ways. Each chunk of the entries has a private Y, and these are summed in order; the
# number of chunks does not depend on the thread count. Any further threads share a chunk by ranges
# of rows, which does not change the order of any sum.

cdef extern from "kernels/spmv.h":
    int64_t passes_over(const Csr *A, int itemsize)

cdef enum:
    SAMPLES_PER_RANGE = 128  # the most row indices sampled, to balance the ranges' entries
    PARTIAL_PASSES = 3  # over a chunk's own Y: one to clear it, and two to add it
    PARTIAL_BYTES = 1 << 24
    CACHED_BYTES = 1 << 18  # X and Y of this size need no prefetch
    MAX_SCATTER_BYTES = 512  # bytes in a row of X
    FEW_ENTRIES = 10000
    DENSE_ENOUGH = 32  # entries for each row of X and Y, from which copying those costs little
    CHUNKS_PER_CPU = 8  # if they are cheap, so that a late thread holds up less

cdef int64_t cpus = os.cpu_count() or 1

ctypedef struct Scatter:
    Coo A
    const ScatterKernels *kernels
    Csr transpose  # of a CSC matrix
    const CsrChecks *checks
    Multiply *spmv  # or NULL. It takes the place of `kernels.scatter`, with chunks of columns
    Dense dense
    int64_t itemsize, blocks, chunks, ranges, parts
    Span *used  # the span of rows that each block touches
    int64_t *edges  # the boundaries of the row ranges
    char *partials  # the Y of each chunk but the first
    int64_t partial_bytes
    bint checks_as_it_goes, broken
    Signals signals


cdef void find_rows_task(void *shared, int64_t part, int thread) noexcept nogil:
    cdef Scatter *job = <Scatter *>shared
    cdef int64_t block
    for block in range(job.blocks * part // job.parts, job.blocks * (part + 1) // job.parts):
        if not job.kernels.find_rows(&job.A, block, job.used + block):
            set_flag(&job.broken)


cdef int ascending(const void *a, const void *b) noexcept nogil:
    cdef int64_t left = (<const int64_t *>a)[0], right = (<const int64_t *>b)[0]
    return (left > right) - (left < right)


cdef void cut_ranges(Scatter *job, bint wide_index) noexcept nogil:
    cdef int64_t each = min(<int64_t>SAMPLES_PER_RANGE, job.blocks // job.ranges + 15), i, j
    if job.ranges > 1:
        for i in range(each * job.ranges):
            j = job.A.nnz * (2 * i + 1) // (2 * each * job.ranges)
            job.edges[i] = index_at(job.A.row, wide_index, j)
        qsort(job.edges, each * job.ranges, sizeof(int64_t), ascending)
    for i in range(1, job.ranges):
        job.edges[i] = job.edges[i * each]
    job.edges[0], job.edges[job.ranges] = 0, job.A.rows


cdef int64_t first_column(const Scatter *job, int64_t chunk) noexcept nogil:
    if chunk == job.chunks:
        return job.A.cols
    return job.checks.partition(&job.transpose, <double>chunk / job.chunks)


cdef void scatter_task(void *shared, int64_t task, int thread) noexcept nogil:
    cdef Scatter *job = <Scatter *>shared
    cdef int64_t chunk = task // job.ranges, block
    cdef Span own = Span(job.edges[task % job.ranges], job.edges[task % job.ranges + 1]), used
    cdef Dense dense = job.dense
    if chunk:
        dense.y, dense.ldy, dense.beta = job.partials + (chunk - 1) * job.partial_bytes, dense.n, 0

    if job.spmv:
        job.kernels.scale_rows(&dense, own)
        used = Span(first_column(job, chunk), first_column(job, chunk + 1))
        if not interrupted(&job.signals, thread):
            if not job.checks.multiply_checked(job.spmv, &job.transpose, &dense, used):
                set_flag(&job.broken)
        return

    cdef int64_t scaled = own.begin  # rows are scaled just before first use, to stay in cache
    for block in range(job.blocks * chunk // job.chunks, job.blocks * (chunk + 1) // job.chunks):
        if job.checks_as_it_goes and not job.kernels.find_rows(&job.A, block, job.used + block):
            set_flag(&job.broken)
            return
        used = job.used[block]
        if used.begin < own.end and own.begin < used.end:
            if interrupted(&job.signals, thread):
                return
            if scaled < min(used.end, own.end):
                job.kernels.scale_rows(&dense, Span(scaled, min(used.end, own.end)))
                scaled = min(used.end, own.end)
            job.kernels.scatter(&job.A, &dense, block, used, own)
    job.kernels.scale_rows(&dense, Span(scaled, own.end))


cdef void sum_task(void *shared, int64_t part, int thread) noexcept nogil:
    cdef const Scatter *job = <const Scatter *>shared
    cdef Span rows = Span(job.A.rows * part // job.parts, job.A.rows * (part + 1) // job.parts)
    cdef Dense dense = job.dense
    cdef int64_t partial
    for partial in range(job.chunks - 1):
        dense.x = job.partials + partial * job.partial_bytes
        job.kernels.add_rows(&dense, rows)


cdef int64_t affordable_chunks(const Scatter *job) noexcept:
    """Returns the most chunks whose private Ys cost less to clear and sum than the entries do, and
    together fit in PARTIAL_BYTES or in half the size of A's values."""
    cdef int64_t in_entries = 1 + PARTIAL_PASSES * min(job.A.rows, job.partial_bytes // 32)
    cdef int64_t room = max(<int64_t>PARTIAL_BYTES, job.A.nnz * job.itemsize // 2)
    return min(job.A.nnz // in_entries, room // job.partial_bytes)


cdef int run_scatter(Scatter *job, bint wide_index, int threads) noexcept nogil:
    job.parts = threads if job.A.nnz > 4 * THREAD_WORK else 1
    if not job.checks_as_it_goes:
        parallel_for(find_rows_task, job, job.parts, job.parts)
    if job.broken:
        return 0
    cut_ranges(job, wide_index)
    threads = parallel_for(scatter_task, job, job.chunks * job.ranges, threads)
    if job.broken:
        return 0
    if job.chunks > 1 and not job.signals.raised:
        job.parts = min(threads, 1 + job.chunks * job.partial_bytes // (8 * THREAD_WORK))
        parallel_for(sum_task, job, job.parts, job.parts)
    return threads


cpdef bint scatter_pays(int64_t nnz, int64_t row_bytes) noexcept:
    """Returns whether to skip conversion, which pays for a wide X as CSR writes Y only once."""
    return row_bytes <= MAX_SCATTER_BYTES or nnz <= FEW_ENTRIES


cpdef bint panels_pay(int64_t rows, int64_t cols, int64_t nnz, int64_t row_bytes) except -1:
    """Returns whether to scatter copies of X, in panels of a width that the kernel keeps in
    registers: 1, 2, 4 or 8 whole vectors."""
    if row_bytes <= 16 or nnz <= FEW_ENTRIES or nnz // DENSE_ENOUGH < rows + cols:
        return False
    in_registers = row_bytes / <double>vector_bytes() in (1, 2, 4, 8)
    return not (in_registers and scatter_pays(nnz, row_bytes))


cpdef int scatter(
    A, int64_t max_threads, X, Y, double alpha, double beta, bint new_y=False
) except -1:
    """Sets Y = alpha * A @ X + beta * Y, and returns the threads used. It does nothing and returns
    0 if the kernels cannot take X or Y, or if A is invalid. A `new_y` may be partly written by
    then, which saves a pass over the indices.

    A is a core.sparse.Coo. If it is `compressed`, `col` holds CSC's pointers, one more than X has
    rows. Otherwise the three arrays are equally long."""
    row, col, compressed, values = A
    cdef Scatter job
    cdef View x, y
    cdef int variant = find_variant(tag_of(values), tag_of(X), tag_of(Y))
    if not view_operands(variant, X, Y, &x, &y) or x.column_stride != 1:
        return 0

    cdef bint wide_index = row.itemsize == 8
    cdef int compiled = compilation(chosen_isa, variant)
    if scatter32_table[compiled] == NULL:
        return 0
    job.kernels = (scatter64_table if wide_index else scatter32_table)[compiled]
    job.itemsize, job.broken = y.itemsize, False
    job.A = Coo(
        row=address(row), col=address(col), indptr=NULL, values=address(values),
        rows=y.rows, cols=x.rows, nnz=min(len(row), len(values)),
    )
    cdef const CsrChecks **table = csr_checks64_table if wide_index else csr_checks32_table
    cdef Multiply **spmvs = transposed_spmv64_table if wide_index else transposed_spmv32_table
    job.checks, job.spmv = table[compilation(chosen_isa, 0)], NULL
    if compressed:
        job.transpose = Csr(
            indptr=job.A.col, indices=job.A.row, values=job.A.values, rows=x.rows, cols=y.rows,
            nnz=job.A.nnz, max_row_length=INT64_MAX, row_order=NULL,
        )
        if job.checks.longest_row(&job.transpose) < 0 or col[0] != 0:
            return 0
        job.A.indptr, job.A.nnz = job.A.col, col[x.rows]
        if y.row_stride == 1 and passes_over(&job.transpose, y.itemsize):
            job.spmv = spmvs[compilation(narrow_isa(chosen_isa), variant)]
    job.dense = Dense(
        x=x.start, y=y.start, n=x.columns, ldx=x.row_stride, ldy=y.row_stride, alpha=alpha,
        beta=beta, prefetch=(x.rows + y.rows) * x.columns * job.itemsize > CACHED_BYTES,
        stream=False, prefetch_l2=False, scratch=NULL, reduce=SUM, argmax=NULL,
    )

    cdef int64_t work = work_of(job.A.nnz + y.rows, x.columns * x.itemsize)
    cdef int64_t useful = min(work // THREAD_WORK, job.A.nnz)
    cdef int threads = thread_count(max_threads, useful)
    job.blocks = (job.A.nnz + BLOCK_ENTRIES - 1) // BLOCK_ENTRIES
    job.partial_bytes = (y.rows * x.columns * job.itemsize // ALIGNMENT + 1) * ALIGNMENT
    cdef int64_t affordable = min(useful, job.blocks, affordable_chunks(&job))
    job.chunks = max(1, min(cpus, affordable), min(CHUNKS_PER_CPU * cpus, affordable // 32))
    job.ranges = 1 if job.spmv else max(1, threads // job.chunks)
    job.checks_as_it_goes = new_y and job.ranges == 1
    cdef int64_t partials = (job.chunks - 1) * job.partial_bytes
    cdef int64_t samples = job.ranges * SAMPLES_PER_RANGE * sizeof(int64_t)
    scratch = borrow_scratch(partials + job.blocks * sizeof(Span) + samples, 1)
    job.partials = <char *>address(scratch)
    job.used = <Span *>(job.partials + partials)
    job.edges = <int64_t *>(job.used + job.blocks)
    job.signals = signals_during(work)
    if work < THREAD_WORK:
        threads = run_scatter(&job, wide_index, threads)
    else:
        with nogil:
            threads = run_scatter(&job, wide_index, threads)
    return_scratch(scratch, 1)
    return -1 if job.signals.raised else threads
