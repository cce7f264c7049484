# A sparse matrix in some storage format, and the schedule by which it multiplies one width.

@cython.dataclasses.dataclass(frozen=True)
cdef class Schedule:
    format: object
    panel: int64_t  # columns of X in one pass over the matrix
    packing: Packing
    prefetch: cython.int = 0  # entries ahead, or 0
    stream: cython.bint = False  # write Y with non-temporal stores
    prefetch_l2: cython.bint = False  # L2 can have more misses outstanding than L1


cdef int64_t jobs_started = 0


cdef class Storage:
    """The base of every format's storage. A subclass adds `nbytes`, `arrays` and `with_values` (see
    _core.pyi), and either binds a compiled kernel or, in Python, defines `run`."""

    def __init__(self, Storage source):
        self.rows, self.cols, self.nnz = source.rows, source.cols, source.nnz
        self.isa, self.variant, self.max_width = source.isa, source.variant, INT64_MAX

    cdef int lanes(self) noexcept:
        return lanes_table[compilation(self.isa, packing_variant(self.variant))]()

    cdef void bind(self, Multiply **table, const void *matrix, int64_t units, work=None) except *:
        """`work` holds the work before each unit, and in all, unless the units are equal."""
        self.kernel.matrix, self.kernel.table, self.kernel.units = matrix, table, units
        self.skips_long_rows = True
        if work is not None:
            self.work = np.array(work, np.int64)
            self.kernel.work = <int64_t *>address(self.work)

    def share_kernel(self, Storage other):
        """Multiplies as `other` does from now on. The caller must keep it alive."""
        self.kernel, self.extents, self.max_width = other.kernel, other.extents, other.max_width
        self.isa, self.skips_long_rows = other.isa, other.skips_long_rows

    def threads(self, int64_t n, int64_t threads):
        """Returns the threads used at width `n`, given a limit of `threads` (0 for the default)."""
        if self.kernel.table == NULL:
            return 1
        cdef int64_t row_bytes = n * number_types[variants[self.variant].x].size
        return thread_count(threads, useful_threads(self.rows, self.nnz, row_bytes))

    @property
    def first_rows(self):
        """The row at which each unit begins, and the number of rows."""
        return range(self.rows + 1)

    def first_units(self, int threads):
        """Returns the unit at which each of that many threads begins a product."""
        return [part_start(&self.kernel, thread, threads) for thread in range(threads)]

    def placing_threads(self, int64_t threads):
        """Returns how many of them place the arrays: those of a product of moderate width."""
        return thread_count(threads, useful_threads(self.rows, self.nnz, 64))

    def placement(self):
        """Lists the arrays that are first touched as `first_units` says, as (itemsize, starts)."""
        return list((self.extents or {}).values())

    cdef allocate(self, name, dtype, starts, source=None):
        """Returns a new array, or a copy of `source`, in which unit u begins at starts[u]. Its
        pages lie in the domains of the threads that will read them. Bind the kernel first."""
        self.extents = (self.extents or {}) | {name: (dtype.itemsize, starts)}
        cdef int64_t count = starts[self.kernel.units] if source is None else len(source)
        cdef char *values = NULL if source is None else <char *>address(source)
        if domain_count == 1 or self.kernel.table == NULL:
            if values == NULL:
                return aligned_empty((count,), dtype)
            return first_touched(count, dtype, values, 0)
        cuts = [starts[unit] for unit in self.first_units(self.placing_threads(0))]
        return first_touched(count, dtype, values, 0, cuts)

    cdef padded(self, name, dtype, starts, int count):
        """Like `allocate`, with that many zeros at the end, for a kernel that reads ahead."""
        starts = np.array(starts)
        starts[self.kernel.units] += count
        array = self.allocate(name, dtype, starts)
        memset(address(array[-count:]), 0, count * dtype.itemsize)
        return array

    cdef placed(self, name, array, starts):
        """Like `allocate`, for an array that is the storage's own and need not be copied."""
        if domain_count > 1:
            return self.allocate(name, array.dtype, starts, array)
        self.extents = (self.extents or {}) | {name: (array.itemsize, starts)}
        return array

    cpdef int multiply(
        self, X, Y, double alpha, double beta, int64_t threads, schedule, reduce="sum", argmax=None
    ) except -1:
        """Sets Y = alpha * A @ X + beta * Y, and returns the threads used. It does nothing and
        returns 0 if the operands overlap, or have the wrong types, shapes or strides. Only a
        CsrStorage takes another reduction, and `argmax` needs a contiguous Y: see operands.h."""
        global jobs_started
        cdef Job job
        cdef View x, y
        cdef Reduction reduction = SUM if reduce == "sum" else reductions[reduce]
        cdef int variant = self.variant
        if reduction != SUM or not view_operands(variant, X, Y, &x, &y):
            if self.kernel.table == NULL or (reduction != SUM and not isinstance(self, CsrStorage)):
                return 0
            variant = find_variant(variants[variant].a, tag_of(X), tag_of(Y), reduction)
            if not view_operands(variant, X, Y, &x, &y):
                return 0
        if argmax is not None and y.row_stride != y.columns:
            return 0
        if x.rows != self.cols or y.rows != self.rows or x.columns > self.max_width:
            return 0
        if y.rows == 0 or y.columns == 0:
            return 1
        if self.kernel.table == NULL:
            self.products += 1
            self.run(X, Y, alpha, beta)
            return 1

        cdef Schedule how = <Schedule?>schedule
        cdef int64_t sum_size = max(x.itemsize, 4)  # sums of 16-bit numbers are float32
        cdef int isa = self.isa
        if min(how.panel, x.columns) * sum_size <= NARROW_BYTES and not self.kernel.fixed_lanes:
            isa = narrow_isa(isa)
        job.kernel, job.multiply = self.kernel, self.kernel.table[compilation(isa, variant)]
        if job.multiply == NULL:
            return 0
        self.products += 1
        job.pack = pack_table[compilation(self.isa, packing_variant(variant))]
        job.dense = Dense(
            x=x.start, y=y.start, n=x.columns, ldx=x.row_stride, ldy=y.row_stride, alpha=alpha,
            beta=beta, prefetch=how.prefetch, stream=how.stream, prefetch_l2=how.prefetch_l2,
            scratch=NULL, reduce=reduction, argmax=argmax_of(argmax, &y),
        )
        job.x_rows, job.x_column_stride = x.rows, x.column_stride
        job.x_size, job.y_size = x.itemsize, y.itemsize
        job.panel, job.packing = min(how.panel, x.columns), how.packing

        cdef int64_t work = product_work(self.rows, self.nnz, x.columns * sum_size)
        cdef int used = thread_count(threads, work // THREAD_WORK)
        jobs_started += 1
        job.domains, job.number = domains_of(used), jobs_started
        adapt_to_operands(&job, self.lanes())
        cdef int copies = copies_of_x(&job), obtained
        panels = scratch = None
        if job.packing != DIRECT:
            if <double>job.x_rows * job.panel * used > 2.0**56:  # or its size would overflow
                raise MemoryError("X has too many rows to copy a panel of it")
            job.packed_bytes = job.x_rows * job.packed_ld * job.x_size
            job.packed_bytes = (job.packed_bytes // ALIGNMENT + 2) * ALIGNMENT
            panels = borrow_scratch(job.packed_bytes, copies)
            if domain_count > 1:  # a copy then has the pages that it had in earlier products
                job.packed_bytes = len(panels) // copies // ALIGNMENT * ALIGNMENT
            job.packed = <char *>address(panels)
        if job.kernel.scratch_bytes:
            scratch = borrow_scratch(job.kernel.scratch_bytes, used, KERNEL_SCRATCH)
            job.dense.scratch = address(scratch)
        job.signals, job.broken = signals_during(work), False
        if work < THREAD_WORK:
            obtained = run_job(&job, work, used)
        else:
            with nogil:
                obtained = run_job(&job, work, used)
        if panels is not None:
            return_scratch(panels, copies)
        if scratch is not None:
            return_scratch(scratch, used, KERNEL_SCRATCH)
        return -1 if job.signals.raised else 0 if job.broken else obtained
