/* What the driver hands to a kernel. Pointers to numbers are void: one driver serves all types. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How the products a * x of a row become one number. Only the CSR kernel does more than sum. */
typedef enum { REDUCE_sum, REDUCE_mean, REDUCE_max, REDUCE_min } Reduction;

/* The dense side of y = alpha * A @ x + beta * y: n columns, in rows ldx and ldy numbers apart. */
typedef struct {
    const void *x;
    void *y;
    int64_t n, ldx, ldy;
    double alpha, beta; /* with beta == 0, y is not read */
    int prefetch;       /* how many entries ahead to prefetch rows of x, or 0. Any kernel then
                           prefetches A too, and the narrow ones nothing else */
    bool prefetch_l2;   /* into L2, not L1 */
    bool stream;        /* use non-temporal stores; y's rows then start at multiples of 16 bytes */
    void *scratch;      /* the thread's own, if the format asks for any */
    Reduction reduce;
    void *argmax;       /* or NULL. For each element of y, the place in its row of the entry that is
                           the maximum or minimum, or -1. It has y's layout, in integers as wide */
} Dense;

/* CSR as SciPy has it, with 32-bit or 64-bit indices. Every other format is built from it. */
typedef struct {
    const void *indptr, *indices, *values;
    int64_t rows, cols, nnz;
    int64_t max_row_length;   /* a longer row counts as empty: the caller splits it among threads */
    const int32_t *row_order; /* the row of y that each row belongs in; or NULL for its own */
} Csr;

/* Returns where a row ends, or where it starts if it counts as empty. Indices must have 32 bits. */
static inline int32_t row_end(const Csr *A, int64_t row) {
    const int32_t *starts = (const int32_t *)A->indptr + row;
    return starts[1] - starts[0] > A->max_row_length ? starts[0] : starts[1];
}

/* COO; or CSC, which has `indptr` for `col`. They are read in blocks of BLOCK_ENTRIES. */
typedef struct {
    const void *row, *col, *indptr, *values;
    int64_t rows, cols, nnz;
} Coo;

enum { BLOCK_ENTRIES = 1024 };

typedef struct {
    int64_t begin, end;
} Span;

/* A format divides its matrix into units of whole rows. Multiply computes a range of units, and
 * Partition returns the unit before which the given fraction of the work lies. */
typedef void Multiply(const void *matrix, const Dense *dense, int64_t begin, int64_t end);
typedef int64_t Partition(const void *matrix, double fraction);

typedef struct {
    Partition *partition;
    int64_t (*longest_row)(const Csr *A); /* or -1 if the row pointers are broken */
    bool (*columns_in_range)(const Csr *A, int64_t begin, int64_t end); /* of these entries */
    /* Multiplies rows whose columns are yet to be checked. It stops at a wrong one, and says so. */
    bool (*multiply_checked)(Multiply *multiply, const Csr *A, const Dense *dense, Span rows);
} CsrChecks;

typedef struct {
    bool (*find_rows)(const Coo *A, int64_t block, Span *used); /* false if it is broken */
    /* y += alpha * A @ x, for those entries of the block that are in the rows `own`. */
    void (*scatter)(const Coo *A, const Dense *dense, int64_t block, Span used, Span own);
    void (*scale_rows)(const Dense *dense, Span rows); /* y *= beta */
    void (*add_rows)(const Dense *dense, Span rows);   /* y += x, which is contiguous */
} ScatterKernels;

/* Copies `rows` x `n` numbers, any strides apart, to rows that are ld apart. */
typedef void Pack(void *panel, int64_t ld, const void *x, int64_t row_stride,
                  int64_t column_stride, int64_t rows, int64_t n);

/* Building a format moves values as bits, whatever their type. */
static inline void copy_value(void *target, int64_t to, const void *source, int64_t at, int size) {
    if (size == 4) ((int32_t *)target)[to] = ((const int32_t *)source)[at];
    else if (size == 8) ((int64_t *)target)[to] = ((const int64_t *)source)[at];
    else __builtin_memcpy((char *)target + 16 * to, (const char *)source + 16 * at, 16);
}

/* For a flag that several tasks may set. */
#define is_set(flag) __atomic_load_n(flag, __ATOMIC_RELAXED)
#define set_flag(flag) __atomic_store_n(flag, 1, __ATOMIC_RELAXED)
