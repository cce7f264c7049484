# NumPy's arrays as the kernels take them, and new arrays for the kernels to fill.

cdef enum:
    ALIGNED_FROM = 1 << 16  # elements; aligning a smaller result costs more than it saves
    ALIGNMENT = 256  # the longest cache line, the A64FX's
    PAGE_BYTES = 4096
    MAX_SPARE_BYTES = 128 << 20

cdef object ndarray = np.ndarray, empty = np.empty
cdef object int32 = np.dtype(np.int32), int64 = np.dtype(np.int64)


cdef void *address(array) except? NULL:
    """Returns the data pointer of a contiguous array, which the caller must keep alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_ND)
    PyBuffer_Release(&view)
    return view.buf


ctypedef struct View:  # a dense operand, with strides in elements
    char *start
    char *low
    char *high
    int64_t rows, columns, row_stride, column_stride, itemsize
    bint writable


cdef bint view_dense(array, int tag, View *m) except -1:
    """Fills `m`, and returns whether the array is an aligned vector or matrix of that type."""
    if tag_of(array) != tag:
        return False
    cdef Py_buffer view
    cdef int64_t itemsize = number_types[tag].size
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    try:
        if not 1 <= view.ndim <= 2:
            return False
        m.start, m.writable, m.itemsize = <char *>view.buf, not view.readonly, itemsize
        m.rows = view.shape[0]
        m.columns = view.shape[1] if view.ndim == 2 else 1
        m.row_stride = view.strides[0] if m.rows > 1 else itemsize * m.columns
        m.column_stride = view.strides[1] if m.columns > 1 else itemsize
    finally:
        PyBuffer_Release(&view)
    cdef int64_t down = (m.rows - 1) * m.row_stride, across = (m.columns - 1) * m.column_stride
    m.low = m.start + min(down, 0) + min(across, 0)
    m.high = m.start + max(down, 0) + max(across, 0) + itemsize
    misaligned = (<uintptr_t>m.start | m.row_stride | m.column_stride) & (itemsize - 1)
    m.row_stride //= itemsize
    m.column_stride //= itemsize
    return not misaligned or m.rows == 0 or m.columns == 0


cdef bint view_operands(int variant, X, Y, View *x, View *y) except -1:
    """Fills `x` and `y`, and returns whether that variant can write a product of X into Y."""
    if variant < 0:
        return False
    if not (view_dense(X, variants[variant].x, x) and view_dense(Y, variants[variant].y, y)):
        return False
    if x.columns != y.columns or not y.writable:
        return False
    if y.rows == 0 or y.columns == 0:
        return True
    apart = x.rows == 0 or y.high <= x.low or x.high <= y.low
    return apart and y.column_stride == 1 and y.row_stride >= y.columns


def aligned_empty(shape, dtype):
    # Of that type, not of bytes: SciPy copies an array whose base has many more elements.
    raw = empty(prod(shape) + <int>ALIGNMENT // dtype.itemsize, dtype)
    return ndarray(shape, dtype, raw, -<uintptr_t>address(raw) % ALIGNMENT)


# Fresh memory costs a page fault for each page, which is more than packing it does. So the process
# keeps one buffer. The GIL is held throughout, so Python threads never share it.
cdef object spare = None


cdef borrow_scratch(int64_t size):
    global spare
    scratch, spare = spare, None
    fits = scratch is not None and len(scratch) >= size
    return scratch if fits else aligned_empty((size,), np.dtype(np.uint8))


cdef return_scratch(scratch):
    global spare
    if scratch is not None and len(scratch) <= MAX_SPARE_BYTES:
        spare = scratch


cpdef new_result(int64_t rows, tuple shape_of_x, dtype):
    if len(shape_of_x) == 1:
        return empty(rows, dtype)
    allocate = empty if rows * <int64_t>shape_of_x[1] < ALIGNED_FROM else aligned_empty
    return allocate((rows, shape_of_x[1]), dtype)


def copy(array):
    """Copies a contiguous vector, in parallel."""
    return first_touched(array.shape, array.dtype, <char *>address(array), 0)


ctypedef struct Copy:
    const char *source  # or NULL, only to touch the pages
    char *target
    int64_t size, parts


cdef first_touched(shape, dtype, const char *source, int64_t threads):
    """Allocates a vector whose pages are first written by the threads that will read them."""
    result = aligned_empty(shape, dtype)
    cdef Copy job = Copy(source=source, target=<char *>address(result), size=result.nbytes, parts=1)
    job.parts = thread_count(threads, job.size >> 18)
    with nogil:
        parallel_first_touch(copy_task, &job, job.parts, job.parts)
    return result


cdef void copy_task(void *shared, int64_t part, int thread) noexcept nogil:
    cdef const Copy *job = <const Copy *>shared
    cdef int64_t begin = job.size * part // job.parts, end = job.size * (part + 1) // job.parts
    cdef int64_t page
    if job.source:
        memcpy(job.target + begin, job.source + begin, end - begin)
    else:
        for page in range(begin // PAGE_BYTES, end // PAGE_BYTES):
            job.target[page * PAGE_BYTES] = 0
