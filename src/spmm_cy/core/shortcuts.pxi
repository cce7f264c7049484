# The usual products, which need nothing converted. Many take less time than checking their operands
# in Python would. Each gives the result; or None, having done nothing, and the caller looks closer.

from scipy.sparse import coo_array, coo_matrix, csc_array, csc_matrix, csr_array, csr_matrix

cdef object ndarray = np.ndarray, empty = np.empty
cdef object int32 = np.dtype(np.int32), int64 = np.dtype(np.int64)

cdef enum:
    ALIGNED_FROM = 1 << 16  # numbers in a result; below, aligning it costs more than it saves


cpdef new_result(int64_t rows, tuple shape_of_x, dtype):
    if len(shape_of_x) == 1:
        return empty(rows, dtype)
    allocate = empty if rows * <int64_t>shape_of_x[1] < ALIGNED_FROM else aligned_empty
    return allocate((rows, shape_of_x[1]), dtype)


cdef bint is_float(array) except -1:
    return array.dtype.num in (11, 12)  # NumPy's numbers for float32 and float64


cdef int64_t plain_width(X, out, alpha, beta, threads) except -1:
    """The columns of X, or 0 if any argument is unusual."""
    if type(X) is not ndarray or type(alpha) is not float or type(beta) is not float:
        return 0
    if threads is not None and not (type(threads) is int and 0 < threads < 1 << 20):
        return 0
    if beta != 0 if out is None else type(out) is not ndarray or out.ndim != X.ndim:
        return 0
    if not is_float(X) or not (out is None or is_float(out)):
        return 0
    cdef Matrix x
    if not (view_matrix(X, 4, &x) or view_matrix(X, 8, &x)) or x.column_stride != 1:
        return 0
    return x.columns


def multiply_ready(dict ready, X, out, alpha, beta, threads):
    """By a plan, which has a layout and a schedule `ready` for each width that it has met."""
    entry = ready.get(plain_width(X, out, alpha, beta, threads))
    if entry is None:
        return None
    cdef Layout layout = entry[0]
    Y = new_result(layout.rows, X.shape, X.dtype) if out is None else out
    if layout.multiply(X, Y, alpha, beta, threads or 0, entry[1]):
        return Y


cdef bint is_plain_vector(array, dtype) except -1:
    if type(array) is not ndarray or array.dtype != dtype or array.ndim != 1:
        return False
    flags = array.flags
    return flags.c_contiguous and flags.aligned


cdef bint are_plain_indices(first, second) except -1:
    index = int32 if is_plain_vector(first, int32) else int64
    return (index is int32 or is_plain_vector(first, int64)) and is_plain_vector(second, index)


def multiply_scipy(A, X, alpha, threads, schedule_for):
    """By a SciPy matrix. For CSR, schedule_for(rows, cols, nnz, n, itemsize) is called for a
    schedule, and for the longest row that it takes."""
    cdef int64_t n = plain_width(X, None, alpha, 0.0, threads)
    kind = type(A)
    cdef bint csr = kind is csr_array or kind is csr_matrix
    cdef bint csc = kind is csc_array or kind is csc_matrix
    if n == 0 or not (csr or csc or kind is coo_array or kind is coo_matrix):
        return None
    values, shape = A.data, A.shape
    if len(shape) != 2 or len(X) != shape[1] or not is_plain_vector(values, X.dtype):
        return None
    if not (csr or scatter_pays(len(values), n * X.itemsize)):
        return None
    if csr or csc:
        indptr, indices = A.indptr, A.indices
        if not are_plain_indices(indptr, indices) or len(indptr) != shape[csc] + 1:
            return None
        if csc:
            return multiply_entries(indices, indptr, True, values, shape[0], X, alpha, threads or 0)
        rows = Rows(indptr, indices, values, shape[1])
        return multiply_rows(rows, X, n, alpha, threads or 0, schedule_for)
    row, col = A.row, A.col
    if are_plain_indices(row, col) and len(row) == len(col) == len(values):
        return multiply_entries(row, col, False, values, shape[0], X, alpha, threads or 0)


cdef multiply_rows(Rows rows, X, int64_t n, double alpha, int64_t threads, schedule_for):
    schedule, longest = schedule_for(rows.rows, rows.cols, rows.entries, n, rows.job.itemsize)
    if 0 <= rows.check(threads) <= longest:
        Y = new_result(rows.rows, X.shape, X.dtype)
        if rows.multiply(X, Y, alpha, 0, threads, schedule):
            return Y


cdef multiply_entries(row, col, bint compressed, values, rows, X, double alpha, int64_t threads):
    Y = new_result(rows, X.shape, X.dtype)
    if scatter(row, col, compressed, values, X, Y, alpha, 0, threads):
        return Y
