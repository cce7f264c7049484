"""operands.h, as Cython sees it."""

from libc.stdint cimport int32_t, int64_t


cdef extern from "operands.h" nogil:
    ctypedef enum Reduction:
        SUM "REDUCE_sum"
        MEAN "REDUCE_mean"
        MAX "REDUCE_max"
        MIN "REDUCE_min"

    ctypedef struct Dense:
        const void *x
        void *y
        int64_t n, ldx, ldy
        double alpha, beta
        int prefetch
        bint prefetch_l2
        bint stream
        void *scratch
        Reduction reduce
        void *argmax

    ctypedef struct Csr:
        const void *indptr
        const void *indices
        const void *values
        int64_t rows, cols, nnz, max_row_length
        const int32_t *row_order

    ctypedef struct Coo:
        const void *row
        const void *col
        const void *indptr
        const void *values
        int64_t rows, cols, nnz

    enum: BLOCK_ENTRIES

    ctypedef struct Span:
        int64_t begin, end

    ctypedef void Multiply(const void *, const Dense *, int64_t, int64_t) noexcept nogil
    ctypedef int64_t Partition(const void *, double) noexcept nogil
    ctypedef void Pack(
        void *, int64_t, const void *, int64_t, int64_t, int64_t, int64_t
    ) noexcept nogil

    ctypedef struct CsrChecks:
        Partition *partition
        int64_t (*longest_row)(const Csr *) noexcept nogil
        bint (*columns_in_range)(const Csr *, int64_t, int64_t) noexcept nogil
        bint (*multiply_checked)(Multiply *, const Csr *, const Dense *, Span) noexcept nogil

    ctypedef struct ScatterKernels:
        bint (*find_rows)(const Coo *, int64_t, Span *) noexcept nogil
        void (*scatter)(const Coo *, const Dense *, int64_t, Span, Span) noexcept nogil
        void (*scale_rows)(const Dense *, Span) noexcept nogil
        void (*add_rows)(const Dense *, Span) noexcept nogil

    void copy_value(void *target, int64_t to, const void *source, int64_t at, int size)
    bint is_set(const bint *flag)
    void set_flag(bint *flag)
