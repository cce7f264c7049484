# NumPy's arrays as the kernels take them.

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


cdef void *argmax_of(argmax, const View *y) except? NULL:
    """Returns the address of an array that is laid out as Y is, or NULL for None."""
    if argmax is None:
        return NULL
    if (argmax.size, argmax.itemsize) != (y.rows * y.columns, y.itemsize):
        raise ValueError("argmax does not have the result's shape and item size")
    return address(argmax)
