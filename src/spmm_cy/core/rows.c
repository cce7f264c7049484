/* The tuned kernel on CSR: a row at a time, with its sums in registers. */
#include "common.h"

enum { TILE = 8 /* vectors */, ROW_COST = 4 /* entries that a row's own work is worth */ };

/* On Intel, each FMA that adds up an address for itself costs twice. */
INLINE const real *row_of_x(const real *x, int64_t bytes, const int vectors) {
    const void *row = (const char *)x + bytes;
    return vectors > 1 ? settled(row) : row;
}

/* NumPy aligns to 16 bytes, so every vector of x may lie across two cache lines. If all rows have
 * the same skew, a tile loads the aligned vectors instead, with its two ends sharing the first, and
 * turns its sums back before it stores them. No bit of the result changes. */
INLINE int skew_of(const Dense *d) { return (uintptr_t)d->x / sizeof(real) % vec_lanes(); }

INLINE bool is_skewed(const Dense *d) {
    return VEC_SKEWS && skew_of(d) && (uintptr_t)d->x % 16 == 0 &&
           (d->n | d->ldx) % vec_lanes() == 0;
}

/* One row of A times `vectors` vectors of x, the last with `count` lanes in use. A narrow tile
 * takes several entries at a time, so that there are always enough independent sums. */
INLINE void multiply_tile(const Dense *d, bool plain, const index_t *columns, const real *values,
                          int64_t j, int64_t end, int ahead, const real *x, real *y,
                          const int vectors, const int count, const int span, const bool skewed) {
    const int depth = vectors < VEC_CHAINS ? VEC_CHAINS / vectors : 1;
    const int lanes = vec_lanes();
    const int64_t row_bytes = d->ldx * sizeof(real);
    const int skew = skewed ? skew_of(d) : 0;
    x -= skew;
    EACH(DECLARE_SUM)

/* Sum k belongs to vector k % vectors of entry j + k / vectors. */
#define ADDRESS(k, j) \
    (row_of_x(x, columns[(j) + k / vectors] * row_bytes, vectors) + k % vectors * lanes)
#define VALUE(k) values[j + k / vectors]
#define IS_LAST(k) (k % vectors == vectors - 1)
#define LOAD(k) \
    (skewed && k % vectors == 0 ? vec_load_ends(ADDRESS(k, j), vectors * lanes, skew) \
     : IS_LAST(k) && !skewed    ? vec_load_part(ADDRESS(k, j), count, span) \
                                : vec_load(ADDRESS(k, j)))
#define ADD(k) \
    if (k < entries * vectors) sum##k = vec_fma(vec_broadcast(VALUE(k)), LOAD(k), sum##k);
#define FETCH(k, prefetch) \
    if (k < entries * vectors && k % vectors % VECS_PER_LINE == 0) \
        prefetch(ADDRESS(k, j + ahead)); \
    if (k < entries * vectors && IS_LAST(k) && VEC_SKEWS) /* the end may be in one line more */ \
        prefetch(ADDRESS(k, j + ahead) + skew + count - 1);
#define FETCH_NEAR(k) FETCH(k, prefetch_l1)
#define FETCH_FAR(k) FETCH(k, prefetch_l2)
#define FETCH_NOTHING(k)
#define TAKE(how_many, fetch) \
    for (const int entries = how_many; j + entries <= end; j += entries) { EACH(fetch) EACH(ADD) }
#define TAKE_ALL(fetch) { TAKE(depth, fetch) if (depth > 1) TAKE(1, fetch) }

    /* A loop for each: jumping over the prefetches would cost a tenth. */
    if (!ahead) TAKE_ALL(FETCH_NOTHING)
    else if (d->far) TAKE_ALL(FETCH_FAR)
    else TAKE_ALL(FETCH_NEAR)

#define FOLD(into, from) sum##into = vec_add(sum##into, sum##from);
    if (depth * vectors > 4 && depth > 1) {
        if (vectors == 3) { FOLD(0, 3) FOLD(1, 4) FOLD(2, 5) }
        else { FOLD(0, 4) FOLD(1, 5) FOLD(2, 6) FOLD(3, 7) }
    }
    if (vectors <= 2) { FOLD(0, 2) FOLD(1, 3) }
    if (vectors == 1) { FOLD(0, 1) }

#define TURN(k, next) \
    if (k < vectors) sum##k = vec_splice(sum##k, IS_LAST(k) ? ends : sum##next, skew);
    if (skewed) {
        const vec ends = sum0;
        TURN(0, 1) TURN(1, 2) TURN(2, 3) TURN(3, 4) TURN(4, 5) TURN(5, 6) TURN(6, 7) TURN(7, 0)
    }

#define STREAM(k) if (k < vectors) vec_stream(y + k * lanes, sum##k);
#define PUT(k) \
    if (k < vectors) put(d, plain, y + k * lanes, sum##k, IS_LAST(k) ? count : lanes, span);
    if (span == VEC_ANY_SPAN && d->stream) { EACH(STREAM) }
    else { EACH(PUT) }
}

/* Out of line, or each kind of last tile below would have a copy. */
static __attribute__((noinline)) void multiply_full_tiles(const Dense *d, const index_t *columns,
                                                          const real *values, int64_t j,
                                                          int64_t end, int ahead, real *y,
                                                          int64_t width) {
    const Dense dense = *d;
    const real *x = dense.x;
#define FULL_TILE(skewed) \
    multiply_tile(&dense, is_plain(d), columns, values, j, end, ahead, x + at, y + at, TILE, \
                  vec_lanes(), VEC_ANY_SPAN, skewed)
    for (int64_t at = 0; at < width; at += TILE * vec_lanes())
        is_skewed(&dense) ? FULL_TILE(true) : FULL_TILE(false);
}

/* Where a sorted row belongs in y. No hardware foresees that, so a later one is fetched here. */
INLINE real *scattered_row(const Dense *d, const int32_t *places, int64_t row, int64_t end) {
    const real *later = (real *)d->y + places[row + 2 < end ? row + 2 : row] * d->ldy;
    for (int64_t k = 0; k < d->n; k += VECS_PER_LINE * vec_lanes()) prefetch_l1(later + k);
    prefetch_l1(later + d->n - 1);
    return (real *)d->y + places[row] * d->ldy;
}

/* `full` columns in full tiles, then a last tile of `vectors` vectors. */
INLINE void multiply_rows(const Csr *A, const Dense *d, int64_t begin, int64_t end, int64_t full,
                          const int vectors, const int count, const int span, const bool skewed) {
    const Dense dense = *d; /* a copy that stores to y cannot change */
    const bool plain = is_plain(d);
    const index_t *indptr = A->indptr, *columns = A->indices;
    const real *values = A->values, *x = (const real *)dense.x + full;
    const int64_t longest = A->longest, last_to_fetch_from = A->nnz - dense.prefetch;
    const int32_t *places = A->places;
    real *y = (real *)dense.y + begin * dense.ldy;

    for (int64_t row = begin; row < end; row++, y += dense.ldy) {
        if (!likely(places == NULL)) y = scattered_row(&dense, places, row, end);
        int64_t first = indptr[row], stop = indptr[row + 1];
        if (stop - first > longest) stop = first;
        fetch_entries_ahead(values + first, columns + first);
        /* Prefetching runs on into the next rows: most rows are shorter than its distance. */
        int ahead = stop <= last_to_fetch_from ? dense.prefetch : 0;
        if (full) multiply_full_tiles(d, columns, values, first, stop, ahead, y, full);
        multiply_tile(&dense, plain, columns, values, first, stop, ahead, x, y + full, vectors,
                      count, span, skewed);
    }
}

/* One column needs no vectors: gathering along a row is no faster than this. */
INLINE void multiply_column(const Csr *A, const Dense *d, int64_t begin, int64_t end,
                            const int64_t ldx) {
    const index_t *indptr = A->indptr, *columns = A->indices;
    const real *values = A->values, *x = d->x, alpha = d->alpha, beta = d->beta;
    const int64_t longest = A->longest, ldy = d->ldy;
    real *y = (real *)d->y + begin * ldy;

#define TERM(j) (values[j] * x[columns[j] * ldx])
    for (int64_t row = begin; row < end; row++, y += ldy) {
        int64_t j = indptr[row], stop = indptr[row + 1];
        real even = 0, odd = 0;
        if (stop - j > longest) stop = j;
        fetch_entries_ahead(values + j, columns + j);
        if (stop - j >= 8)
            for (; j + 4 <= stop; j += 4) {
                fetch_entries_ahead(values + j, columns + j);
                even += TERM(j) + TERM(j + 2);
                odd += TERM(j + 1) + TERM(j + 3);
                __asm__("" : "+r"(j)); /* keeps the vectoriser, which slows short loops, away */
            }
        for (; j < stop; j++) {
            even += TERM(j);
            __asm__("" : "+r"(j));
        }
        *y = beta == 0 ? alpha * (even + odd) : alpha * (even + odd) + beta * *y;
    }
}

static void multiply(const void *A, const Dense *d, int64_t begin, int64_t end) {
    const int lanes = vec_lanes();
    const int64_t n = d->n, full = (n - 1) / (TILE * lanes) * (TILE * lanes);
    const int vectors = (n - full - 1) / lanes + 1, count = (n - 1) % lanes + 1;
    const bool column = n == 1 && ((const Csr *)A)->places == NULL;

#define ROWS(full, vectors, span) multiply_rows(A, d, begin, end, full, vectors, count, span, false)
#define CASE(k) if (vectors == k + 1) ROWS(full, k + 1, VEC_ANY_SPAN);
#define SKEWED_CASE(k) /* one vector is loaded faster across two lines than in two pieces */ \
    if (k > 0 && vectors == k + 1) \
        multiply_rows(A, d, begin, end, full, k + 1, lanes, VEC_ANY_SPAN, true);
    if (column && d->ldx == 1) multiply_column(A, d, begin, end, 1);
    else if (column) multiply_column(A, d, begin, end, d->ldx);
    else if (is_skewed(d) && vectors > 1) { EACH(SKEWED_CASE) }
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

static int64_t row_at(const Csr *A, double share) {
    const index_t *indptr = A->indptr;
    const double work = indptr[0] + share * (indptr[A->rows] - indptr[0] + ROW_COST * A->rows);
    int64_t low = 0, high = A->rows;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (indptr[middle] + ROW_COST * middle < work) low = middle + 1;
        else high = middle;
    }
    return low;
}

const RowKernels EXPORT_BY_INDEX(rows) = {multiply, longest_row, columns_in_range, row_at};
