/* What the tuned kernels and their driver share. Pointers to numbers are void here, since one
 * driver serves both precisions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The dense side of y = alpha * A @ x + beta * y: n columns, in rows ldx and ldy numbers apart. */
typedef struct {
    const void *x;
    void *y;
    int64_t n, ldx, ldy;
    double alpha, beta; /* with beta == 0, y is not read */
    int prefetch;       /* how many entries ahead to fetch rows of x, or 0 */
    bool far;           /* fetch them into the second cache, not the first */
    bool stream;        /* store y past the caches; its rows then start at multiples of 16 bytes */
} Dense;

/* The `rows` layout: CSR as SciPy has it, with 32-bit or 64-bit indices. */
typedef struct {
    const void *indptr, *indices, *values;
    int64_t rows, cols, nnz;
    int64_t longest;       /* a longer row counts as empty: the caller shares it among threads */
    const int32_t *places; /* in the `sorted` layout, each row's place in y; or NULL */
} Csr;

/* The `slices` layout, a sliced ELLPACK. Within a window of consecutive rows, rows are sorted by
 * length and grouped into slices of `height` lanes. A slice is stored step by step: the first
 * entry of each lane, then the second. So its rows advance together, in one predictable loop. */
typedef struct {
    uint32_t first_column;      /* its columns are stored less this */
    uint32_t steps, full_steps; /* after the full steps, some lanes hold padding */
    uint16_t rows;              /* lanes in use. A single row is dealt out over all the lanes */
    bool far;                   /* its columns take 32 bits, not 16 */
} Slice;

/* Where a window starts in each array of Slices. One more marks the end. */
typedef struct {
    int64_t row, slice, column, value;
} Window;

typedef struct {
    Window *windows;
    Slice *slices;
    uint16_t *order; /* the rows of each window, less its first, in the order of its slices */
    uint16_t *columns;
    void *values;
    int64_t window_count;
    int height;
} Slices;

/* The `sweeps` layout. The entries of a band of consecutive rows are sorted by their columns, and
 * so fall into tiles of 1 << TILE_BITS columns. */
typedef struct {
    const int32_t *edges; /* each band's first row, and the end */
    int32_t *starts;      /* for each band, its tiles' first entries, and the end */
    uint32_t *places;     /* column in the tile << TILE_BITS | row in the band */
    void *values;
    int64_t tiles;
} Sweeps;

/* COO; or CSC, which has `indptr` for `col`. They are read in blocks of BLOCK_ENTRIES. */
typedef struct {
    const void *row, *col, *indptr, *values;
    int64_t rows, cols, nnz;
} Entries;

typedef struct {
    int64_t begin, end;
} Span;

enum { BLOCK_ENTRIES = 1024 };
enum { ROWS_IN_FLIGHT = 8, WIDEST_GATHER = 4, MAX_LANES = 64, TILE_BITS = 16 };

/* A kernel multiplies the rows, windows or bands from begin to end. */
typedef void Multiply(const void *layout, const Dense *dense, int64_t begin, int64_t end);

/* What depends on the type of CSR's indices. */
typedef struct {
    Multiply *multiply;
    int64_t (*longest_row)(const Csr *A); /* or -1 if the row pointers are broken */
    bool (*columns_in_range)(const Csr *A, int64_t begin, int64_t end); /* of these entries */
    int64_t (*row_at)(const Csr *A, double share); /* where that share of the work is done */
} RowKernels;

typedef struct {
    bool (*find_rows)(const Entries *A, int64_t block, Span *used); /* false if it is broken */
    /* y += alpha * A @ x, for those entries of the block that are in the rows `own`. */
    void (*scatter)(const Entries *A, const Dense *dense, int64_t block, Span used, Span own);
    void (*scale_rows)(const Dense *dense, Span rows); /* y *= beta */
    void (*add_rows)(const Dense *dense, Span rows);   /* y += x, which is contiguous */
} ScatterKernels;

/* Copies `rows` x `n` numbers, any strides apart, to rows that are ld apart. */
typedef void Pack(void *panel, int64_t ld, const void *x, int64_t row_stride,
                  int64_t column_stride, int64_t rows, int64_t n);
