"""The idea of fused.c in Cython, for two entries at a time."""

from libc.string cimport memset

from spmm_cy.kernels.share cimport share


cdef public void spmm_pairs(share s) noexcept nogil:
    cdef Py_ssize_t i, j, other, k
    cdef float a, b
    cdef const float *u
    cdef const float *v
    cdef float *y
    for i in range(s.rows.begin, s.rows.end):
        y = s.y + i * s.n
        memset(y, 0, s.n * sizeof(float))
        for j in range(s.row_start[i], s.row_start[i + 1], 2):
            other = min(j + 1, s.row_start[i + 1] - 1)  # an odd entry is paired with a zero
            a, b = s.value[j], s.value[other] if other > j else 0
            u, v = s.x + s.column[j] * s.n, s.x + s.column[other] * s.n
            for k in range(s.n):
                y[k] += a * u[k] + b * v[k]
