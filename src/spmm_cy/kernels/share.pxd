# papers/share.h for Cython: for the module that runs the kernels, and for a study's own.

from libc.stdint cimport int32_t


cdef extern from "papers/share.h":
    ctypedef struct span "range":
        Py_ssize_t begin, end

    ctypedef struct share:
        const int32_t *row_start
        const int32_t *column
        const float *value
        const float *x
        float *y
        Py_ssize_t cols, n
        const int32_t *knobs
        void *scratch
        span rows, x_rows
        void (*wait_for_team)() noexcept nogil
