/* The CSR kernel: a row at a time, with its accumulators in registers. */
#include "common.h"

enum { TILE = 8 /* vectors */, ROW_COST = 4 /* entries that a row's own work is worth */ };

/* On Intel, an FMA with an indexed address costs twice as much, so compute the address first. */
INLINE const x_t *row_of_x(const x_t *x, int64_t bytes, const int vectors) {
    const void *row = (const char *)x + bytes;
    return vectors > 1 ? opaque(row) : row;
}

/* NumPy aligns to 16 bytes, so every vector of x may lie across two cache lines. If all rows have
 * the same misalignment, a tile loads aligned vectors instead, with its two ends sharing the first,
 * and rotates its accumulators before it stores them. No bit of the result changes. */
INLINE int misalignment(const Dense *d) { return (uintptr_t)d->x / sizeof(real) % vec_lanes(); }

INLINE bool can_rotate(const Dense *d) {
    return VEC_SPLITS_LINES && IS_REAL(SPMM_X) && misalignment(d) && (uintptr_t)d->x % 16 == 0 &&
           (d->n | d->ldx) % vec_lanes() == 0;
}

/* One row of A times `vectors` vectors of x, the last with `count` lanes in use. A narrow tile
 * takes several entries at a time, so that there are always enough independent chains. */
INLINE void multiply_tile(const Dense *d, bool unscaled, const index_t *columns, const a_t *values,
                          int64_t j, int64_t end, int ahead, const x_t *x, y_t *y,
                          const int vectors, const int count, const int span, const bool rotate) {
    const int depth = vectors < VEC_CHAINS ? VEC_CHAINS / vectors : 1;
    const int lanes = vec_lanes();
    const int64_t row_bytes = d->ldx * sizeof(x_t);
    const int shift = rotate ? misalignment(d) : 0;
    x -= shift;
    EACH(DECLARE_ACC)

/* Accumulator k belongs to vector k % vectors of entry j + k / vectors. */
#define ADDRESS(k, j) \
    (row_of_x(x, columns[(j) + k / vectors] * row_bytes, vectors) + k % vectors * lanes)
#define VALUE(k) values[j + k / vectors]
#define IS_LAST(k) (k % vectors == vectors - 1)
#define LOAD(k) \
    (rotate && k % vectors == 0 ? vec_load_ends((real *)ADDRESS(k, j), vectors * lanes, shift) \
     : IS_LAST(k) && !rotate    ? load_x_part(ADDRESS(k, j), count, span) \
                                : load_x(ADDRESS(k, j)))
#define ADD(k) \
    if (k < entries * vectors) acc##k = vec_accumulate(acc##k, vec_broadcast(VALUE(k)), LOAD(k));
#define PREFETCH(k, prefetch) \
    if (k < entries * vectors && k % vectors % VECS_PER_LINE == 0) \
        prefetch(ADDRESS(k, j + ahead)); \
    if (k < entries * vectors && IS_LAST(k) && VEC_SPLITS_LINES) /* may end in the next line */ \
        prefetch(ADDRESS(k, j + ahead) + shift + count - 1);
#define PREFETCH_L1(k) PREFETCH(k, prefetch_l1)
#define PREFETCH_L2(k) PREFETCH(k, prefetch_l2)
#define NO_PREFETCH(k)
#define TAKE(how_many, fetch) \
    for (const int entries = how_many; j + entries <= end; j += entries) { EACH(fetch) EACH(ADD) }
#define TAKE_ALL(fetch) { TAKE(depth, fetch) if (depth > 1) TAKE(1, fetch) }

    /* Each kind of prefetch has its own loop: branching around the prefetches would cost 10%. */
    if (!ahead) TAKE_ALL(NO_PREFETCH)
    else if (d->prefetch_l2) TAKE_ALL(PREFETCH_L2)
    else TAKE_ALL(PREFETCH_L1)

#define FOLD(into, from) acc##into = vec_combine(acc##into, acc##from);
    if (depth * vectors > 4 && depth > 1) {
        if (vectors == 3) { FOLD(0, 3) FOLD(1, 4) FOLD(2, 5) }
        else { FOLD(0, 4) FOLD(1, 5) FOLD(2, 6) FOLD(3, 7) }
    }
    if (vectors <= 2) { FOLD(0, 2) FOLD(1, 3) }
    if (vectors == 1) { FOLD(0, 1) }

#define ROTATE(k, next) \
    if (k < vectors) acc##k = vec_splice(acc##k, IS_LAST(k) ? ends : acc##next, shift);
    if (rotate) {
        const vec ends = acc0;
        ROTATE(0, 1) ROTATE(1, 2) ROTATE(2, 3) ROTATE(3, 4)
        ROTATE(4, 5) ROTATE(5, 6) ROTATE(6, 7) ROTATE(7, 0)
    }

#define STREAM(k) if (k < vectors) vec_stream((real *)y + k * lanes, acc##k);
#define STORE_RESULT(k) \
    if (k < vectors) \
        store_result(d, unscaled, y + k * lanes, acc##k, IS_LAST(k) ? count : lanes, span);
    if (span == VEC_ANY_SPAN && IS_REAL(SPMM_Y) && d->stream) { EACH(STREAM) }
    else { EACH(STORE_RESULT) }
}

/* This is not inlined, or each specialisation of the last tile below would have a copy. */
static __attribute__((noinline)) void multiply_full_tiles(const Dense *d, const index_t *columns,
                                                          const a_t *values, int64_t j,
                                                          int64_t end, int ahead, y_t *y,
                                                          int64_t width) {
    const Dense dense = *d;
    const x_t *x = dense.x;
#define FULL_TILE(rotate) \
    multiply_tile(&dense, is_unscaled(d), columns, values, j, end, ahead, x + at, y + at, TILE, \
                  vec_lanes(), VEC_ANY_SPAN, rotate)
    for (int64_t at = 0; at < width; at += TILE * vec_lanes())
        can_rotate(&dense) ? FULL_TILE(true) : FULL_TILE(false);
}

/* Returns a reordered row's place in y. Hardware cannot predict it, so prefetch a later one. */
INLINE y_t *row_of_y(const Dense *d, const int32_t *order, int64_t row, int64_t end) {
    const y_t *later = (y_t *)d->y + order[row + 2 < end ? row + 2 : row] * d->ldy;
    for (int64_t k = 0; k < d->n; k += VECS_PER_LINE * vec_lanes()) prefetch_l1(later + k);
    prefetch_l1(later + d->n - 1);
    return (y_t *)d->y + order[row] * d->ldy;
}

/* Multiplies `full` columns in full tiles, and then a last tile of `vectors` vectors. */
INLINE void multiply_rows(const Csr *A, const Dense *d, int64_t begin, int64_t end, int64_t full,
                          const int vectors, const int count, const int span, const bool rotate) {
    const Dense dense = *d; /* a copy that stores to y cannot change */
    const bool unscaled = is_unscaled(d);
    const index_t *indptr = A->indptr, *columns = A->indices;
    const a_t *values = A->values;
    const x_t *x = (const x_t *)dense.x + full;
    const int64_t longest = A->max_row_length, last_to_fetch_from = A->nnz - dense.prefetch;
    const int32_t *order = A->row_order;
    y_t *y = (y_t *)dense.y + begin * dense.ldy;

    for (int64_t row = begin; row < end; row++, y += dense.ldy) {
        if (!likely(order == NULL)) y = row_of_y(&dense, order, row, end);
        int64_t first = indptr[row], stop = indptr[row + 1];
        if (stop - first > longest) stop = first;
        prefetch_entries(values + first, columns + first);
        /* Prefetching runs on into the next rows: most rows are shorter than its distance. */
        int ahead = stop <= last_to_fetch_from ? dense.prefetch : 0;
        if (full) multiply_full_tiles(d, columns, values, first, stop, ahead, y, full);
        multiply_tile(&dense, unscaled, columns, values, first, stop, ahead, x, y + full, vectors,
                      count, span, rotate);
    }
}

/* SpMV is scalar, since gathering along a row is no faster. */
INLINE void multiply_column(const Csr *A, const Dense *d, int64_t begin, int64_t end,
                            const int64_t ldx) {
    const index_t *indptr = A->indptr, *columns = A->indices;
    const a_t *values = A->values;
    const x_t *x = d->x;
    const real alpha = d->alpha, beta = d->beta;
    const int64_t longest = A->max_row_length, ldy = d->ldy;
    y_t *y = (y_t *)d->y + begin * ldy;

#define TERM(j) ((real)values[j] * x[columns[j] * ldx])
    for (int64_t row = begin; row < end; row++, y += ldy) {
        int64_t j = indptr[row], stop = indptr[row + 1];
        real even = IDENTITY, odd = IDENTITY;
        if (stop - j > longest) stop = j;
        prefetch_entries(values + j, columns + j);
        if (stop - j >= 8)
            for (; j + 4 <= stop; j += 4) {
                prefetch_entries(values + j, columns + j);
                even = combine(even, combine(TERM(j), TERM(j + 2)));
                odd = combine(odd, combine(TERM(j + 1), TERM(j + 3)));
                __asm__("" : "+r"(j)); /* blocks the vectoriser, which slows short loops */
            }
        for (; j < stop; j++) {
            even = combine(even, TERM(j));
            __asm__("" : "+r"(j));
        }
        *y = beta == 0 ? alpha * combine(even, odd) : alpha * combine(even, odd) + beta * *y;
    }
}

static void multiply(const void *A, const Dense *d, int64_t begin, int64_t end) {
    const int lanes = vec_lanes();
    const int64_t n = d->n, full = (n - 1) / (TILE * lanes) * (TILE * lanes);
    const int vectors = (n - full - 1) / lanes + 1, count = (n - 1) % lanes + 1;
    const bool column = n == 1 && ((const Csr *)A)->row_order == NULL;

#define ROWS(full, vectors, span) multiply_rows(A, d, begin, end, full, vectors, count, span, false)
#define CASE(k) if (vectors == k + 1) ROWS(full, k + 1, VEC_ANY_SPAN);
#define ROTATING_CASE(k) /* one vector is loaded faster across two lines than in two pieces */ \
    if (k > 0 && vectors == k + 1) \
        multiply_rows(A, d, begin, end, full, k + 1, lanes, VEC_ANY_SPAN, true);
    if (column && d->ldx == 1) multiply_column(A, d, begin, end, 1);
    else if (column) multiply_column(A, d, begin, end, d->ldx);
    else if (can_rotate(d) && vectors > 1) { EACH(ROTATING_CASE) }
    else if (n <= SPAN_128 && SPAN_128 < lanes) ROWS(0, 1, SPAN_128);
    else if (n <= lanes) ROWS(0, 1, VEC_ANY_SPAN);
    else { EACH(CASE) }
    if (d->stream) vec_stream_fence();
}

/* The checks are here so that they are vectorised for each instruction set too. */

static int64_t longest_row(const Csr *A) {
    const index_t *indptr = A->indptr;
    index_t longest = 0, signs = 0;
    for (int64_t row = 0; row < A->rows; row++) {
        index_t length = (unsigned_index_t)indptr[row + 1] - (unsigned_index_t)indptr[row];
        signs |= length | indptr[row + 1];
        longest = length > longest ? length : longest;
    }
    return signs < 0 || indptr[0] < 0 || indptr[A->rows] > A->nnz ? -1 : longest;
}

static bool columns_in_range(const Csr *A, int64_t begin, int64_t end) {
    const unsigned_index_t *columns = A->indices;
    unsigned_index_t largest = 0;
    for (int64_t j = begin; j < end; j++) largest = columns[j] > largest ? columns[j] : largest;
    return begin == end || ((index_t)largest >= 0 && (int64_t)largest < A->cols);
}

static int64_t partition(const void *matrix, double fraction) {
    const Csr *A = matrix;
    const index_t *indptr = A->indptr;
    const double work = indptr[0] + fraction * (indptr[A->rows] - indptr[0] + ROW_COST * A->rows);
    int64_t low = 0, high = A->rows;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (indptr[middle] + ROW_COST * middle < work) low = middle + 1;
        else high = middle;
    }
    return low;
}

const CsrKernels EXPORT_BY_INDEX(csr) = {multiply, partition, longest_row, columns_in_range};
