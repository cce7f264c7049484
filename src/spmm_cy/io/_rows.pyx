# cython: language_level=3, boundscheck=False, wraparound=False
"""The steps of a counting sort of entries into rows, each over one thread's share.

They check nothing: reading/assembly.py has. A value is any eight bytes.
"""

from libc.stdint cimport int32_t, uint64_t


cdef extern from *:
    void __builtin_prefetch(const void *, int) nogil


cdef enum:
    AHEAD = 24  # entries between the prefetch of a place and the store to it
    SHORT_ROW = 96  # the most entries that insertion sorts faster than SciPy does


def count(const int32_t[::1] rows, int32_t[::1] lengths):
    cdef Py_ssize_t k
    with nogil:
        for k in range(rows.shape[0]):
            lengths[rows[k]] += 1


def place(
    const int32_t[::1] rows,
    const int32_t[::1] cols,
    const uint64_t[::1] values,
    int32_t[::1] next_free,
    int32_t[::1] indices,
    uint64_t[::1] data,
):
    cdef Py_ssize_t k, at, entries = rows.shape[0]
    with nogil:
        for k in range(entries):
            if k + AHEAD < entries:
                at = next_free[rows[k + AHEAD]]
                __builtin_prefetch(&indices[at], 1)
                __builtin_prefetch(&data[at], 1)
            at = next_free[rows[k]]
            next_free[rows[k]] += 1
            indices[at], data[at] = cols[k], values[k]


def sort_short_rows(const int32_t[::1] indptr, int32_t[::1] indices, uint64_t[::1] data):
    cdef Py_ssize_t row, first, k, at
    cdef int32_t col
    cdef uint64_t value
    with nogil:
        for row in range(indptr.shape[0] - 1):
            first = indptr[row]
            if indptr[row + 1] - first > SHORT_ROW:
                continue
            for k in range(first + 1, indptr[row + 1]):
                at, col, value = k, indices[k], data[k]
                while at > first and indices[at - 1] > col:
                    indices[at], data[at] = indices[at - 1], data[at - 1]
                    at -= 1
                indices[at], data[at] = col, value
