# Fast paths for products that need no conversion, many of which take less time than checking their
# operands in Python would. Each returns the result, or None to make the caller take the slow path.

from scipy.sparse import coo_array, coo_matrix, csc_array, csc_matrix, csr_array, csr_matrix


cdef dict parts = {np.dtype(t): np.finfo(t).dtype for t in (np.complex64, np.complex128)}


cpdef as_reals(X):
    """Views a complex operand as the kernels take it: a real one of twice the width."""
    part = parts.get(X.dtype)
    return X if part is None else (X if X.ndim == 2 else X[:, None]).view(part)


cdef int64_t plain_width(X, out, alpha, beta, threads) except -1:
    """Returns the width of X in real numbers, or 0 if any argument needs the slow path."""
    if type(X) is not ndarray or type(alpha) is not float or type(beta) is not float:
        return 0
    if threads is not None and not (type(threads) is int and 0 < threads < 1 << 20):
        return 0
    if beta != 0 if out is None else type(out) is not ndarray or out.ndim != X.ndim:
        return 0
    cdef View x
    cdef int tag = tag_of(X)
    if tag < 0 or not view_dense(X, tag, &x) or x.column_stride != 1:
        return 0
    if tag >= TAG_complex64:
        return 2 * x.columns if out is None else 0
    return x.columns


def multiply_planned(dict by_width, X, out, alpha, beta, threads):
    """Multiplies by a plan. `by_width` maps each known width to a storage, its schedule and the
    type of its values. The widths of a 16-bit X are negative."""
    cdef int64_t n = plain_width(X, out, alpha, beta, threads)
    entry = by_width.get(-n if n and X.itemsize == 2 else n)
    if entry is None:
        return None
    cdef Storage storage = entry[0]
    if X.dtype in parts:
        Y = new_result(storage.rows, X.shape, X.dtype)
        x, y = as_reals(X), as_reals(Y)
    elif entry[2] in parts:  # the kernel would take a real X for pairs
        return None
    else:
        x = X
        y = Y = new_result(storage.rows, X.shape, entry[2]) if out is None else out
    if storage.multiply(x, y, alpha, beta, threads or 0, entry[1]):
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
    """Multiplies by a SciPy matrix. For CSR, `schedule_for(rows, cols, nnz, n, dtype)` returns the
    schedule and the length above which a row must be split."""
    cdef int64_t n = plain_width(X, None, alpha, 0.0, threads)
    kind = type(A)
    cdef bint csr = kind is csr_array or kind is csr_matrix
    cdef bint csc = kind is csc_array or kind is csc_matrix
    if n == 0 or X.itemsize == 2 or not (csr or csc or kind is coo_array or kind is coo_matrix):
        return None
    values, shape = A.data, A.shape
    x = as_reals(X)
    if len(shape) != 2 or len(X) != shape[1]:
        return None
    if not (is_plain_vector(values, x.dtype) or is_plain_vector(values, X.dtype)):
        return None
    cdef int64_t nnz = len(values), row_bytes = n * x.itemsize
    if not csr and (
        panels_pay(shape[0], shape[1], nnz, row_bytes) or not scatter_pays(nnz, row_bytes)
    ):
        return None
    if csr or csc:
        indptr, indices = A.indptr, A.indices
        if not are_plain_indices(indptr, indices) or len(indptr) != shape[csc] + 1:
            return None
        entries = indices, indptr, True, values
    else:
        row, col = A.row, A.col
        if not (are_plain_indices(row, col) and len(row) == len(col) == len(values)):
            return None
        entries = row, col, False, values

    Y = new_result(shape[0], X.shape, X.dtype)
    y = as_reals(Y)
    if not csr:
        return Y if scatter(entries, threads or 0, x, y, alpha, 0, True) else None
    cdef CsrStorage storage = CsrStorage(indptr, indices, values, shape[1])
    schedule, max_row_length = schedule_for(storage.rows, storage.cols, storage.nnz, n, x.dtype)
    storage.kernel.checks = storage.checks  # Y is ours, so a wrong index may be found midway
    if 0 <= storage.checks.longest_row(&storage.csr) <= max_row_length:
        return Y if storage.multiply(x, y, alpha, 0, threads or 0, schedule) else None
