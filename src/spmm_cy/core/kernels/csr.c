/* The CSR kernel: a row at a time, with its accumulators in registers. */
#include "common.h"
#include "csr_column.h"
#include "spmv.h"
#if SUM_IN_ONE_TYPE
#include "csr_checks.h"
#endif

/* A maximum keeps its argmax beside each accumulator, so half as many fit in the registers. */
enum { TILE = REDUCTION_IS_SUM ? 8 : 4 /* vectors */ };
enum { LONG_ROW = 48 /* entries */, MIN_ROTATED_BYTES = 128 };

/* Each refinement multiplies the time to compile, so the rarer variants go without some. */
enum { IS_REFINED = REDUCTION_IS_SUM && !IS_COMPLEX(SPMM_A) };
enum { HAS_PLAIN_LOOP = IS_REFINED && sizeof(index_t) == 4 && IS_REAL(SPMM_X) };

/* The last tile may have one vector more, which would otherwise need a pass of its own. */
#define EACH_OF_9(f) EACH(f) f(8)

/* A minimum is -max(-a * x). */
INLINE int sign_of(const Dense *d) { return !REDUCTION_IS_SUM && d->reduce == REDUCE_min ? -1 : 1; }

/* Places in a row lie in a vec as the bits of integers, which are only ever moved. */
INLINE vec vec_place(int64_t place) {
    const union { real_bits bits; real number; } both = {place};
    return vec_broadcast(both.number);
}

/* NumPy aligns to 16 bytes, so every vector of x may lie across two cache lines. If all rows have
 * the same misalignment, a tile loads aligned vectors instead, with its two ends sharing the first,
 * and rotates its accumulators before it stores them. No bit of the result changes. */
INLINE int misalignment(const Dense *d) { return (uintptr_t)d->x / sizeof(real) % vec_lanes(); }

enum { MAY_ROTATE = IS_REFINED && VEC_SPLITS_LINES && IS_REAL(SPMM_X) };

INLINE bool can_rotate(const Dense *d) {
    return MAY_ROTATE && misalignment(d) && (uintptr_t)d->x % 16 == 0 &&
           (d->n | d->ldx) % vec_lanes() == 0 && d->n * sizeof(real) >= MIN_ROTATED_BYTES;
}

/* One row of A times `vectors` vectors of x, the last with `count` lanes in use. A narrow tile
 * takes several entries at a time, so that there are always enough independent chains; but not for
 * a maximum, in which the first of equals wins. */
INLINE void multiply_tile(const Dense *d, bool unscaled, const index_t *columns, const a_t *values,
                          int64_t j, int64_t end, int ahead, const x_t *x, y_t *y,
                          const int vectors, const int count, const int span, const bool rotate,
                          const bool whole) {
    const Tile tile = {vectors, count, span, whole};
    const int depth = REDUCTION_IS_SUM && vectors < VEC_CHAINS ? VEC_CHAINS / vectors : 1;
    const int lanes = vec_lanes(), per_line = VECS_PER_LINE * sizeof(real) / sizeof(x_t);
    const int64_t row_bytes = d->ldx * sizeof(x_t), first = j;
    const int shift = rotate ? misalignment(d) : 0;
    x -= shift;
#define DECLARE(k) \
    vec acc##k = REDUCTION_IS_SUM || j < end ? vec_identity() : vec_broadcast(sign_of(d) * 0.0); \
    vec argmax##k = vec_place(-1);
    EACH_OF_9(DECLARE) /* an empty row gives 0 */

/* Accumulator k belongs to vector k % vectors of set k / vectors, which takes entry j + set. */
#define IS_LAST(k) (k % vectors == vectors - 1)
#define LOAD(v) \
    (rotate && v == 0 ? vec_load_ends((real *)row, vectors * lanes, shift) \
                      : load_vector(row, tile, v))
#if REDUCTION_IS_SUM
#define NOTE_WINNER(k) (void)argmax##k
#else
#define NOTE_WINNER(k) \
    argmax##k = vec_if_greater(vec_mul(vec_broadcast(value), loaded), acc##k, \
                               vec_place(j - first), argmax##k)
#endif
#define ADD(k) \
    if (k == set * vectors + v) NOTE_WINNER(k), acc##k = accumulate(acc##k, value, loaded);
#define TAKE(prefetch) { \
        prefetch; \
        const x_t *row = row_of_x(x, columns[j + set] * row_bytes, vectors); \
        const a_t value = REDUCTION_IS_SUM ? values[j + set] : sign_of(d) * values[j + set]; \
        EACH_VECTOR_OF(tile) { \
            const vec loaded = LOAD(v); \
            EACH_OF_9(ADD) \
        } \
    }
#define PREFETCH(prefetch) { \
        const x_t *later = row_of_x(x, columns[j + set + ahead] * row_bytes, vectors); \
        UNROLLED for (int v = 0; v < vectors; v += per_line) prefetch(later + v * lanes); \
        if (VEC_SPLITS_LINES) /* it may end in the next line */ \
            prefetch(later + (vectors - 1) * lanes + shift + count - 1); \
    }
#define EACH_SET UNROLLED for (int set = 0; set < depth; set++)
/* A short row leaves its loop after any entry: a second loop for the rest would mispredict too. */
#define TAKE_ALL(fetch) { \
        if (depth > 1 && end - j >= LONG_ROW) \
            for (; j + depth < end; j += depth) EACH_SET TAKE(fetch) \
        for (;; j += depth) EACH_SET { \
            TAKE(fetch) \
            if (j + set + 1 == end) goto summed; \
        } \
    }

    /* Each kind of prefetch has its own loop: branching around the prefetches would cost 10%. */
    if (j >= end) goto summed;
    else if (!ahead) TAKE_ALL()
    else if (IS_REFINED && d->prefetch_l2) TAKE_ALL(PREFETCH(prefetch_l2))
    else TAKE_ALL(PREFETCH(prefetch_l1))

summed:
#define FOLD(into, from) acc##into = vec_combine(acc##into, acc##from);
    if (depth * vectors > 4 && depth > 1) {
        if (vectors == 3) { FOLD(0, 3) FOLD(1, 4) FOLD(2, 5) }
        else { FOLD(0, 4) FOLD(1, 5) FOLD(2, 6) FOLD(3, 7) }
    }
    if (vectors <= 2 && depth > 1) { FOLD(0, 2) FOLD(1, 3) }
    if (vectors == 1 && depth > 1) { FOLD(0, 1) }

#define ROTATE(k, next) \
    if (k < vectors) acc##k = vec_splice(acc##k, IS_LAST(k) ? ends : acc##next, shift);
    if (rotate) {
        const vec ends __attribute__((unused)) = acc0;
        ROTATE(0, 1) ROTATE(1, 2) ROTATE(2, 3) ROTATE(3, 4)
        ROTATE(4, 5) ROTATE(5, 6) ROTATE(6, 7) ROTATE(7, 8) ROTATE(8, 0)
    }

    vec *const acc[] = {EACH_OF_9(ADDRESS_OF_ACC)};
    if (!REDUCTION_IS_SUM)
        EACH_VECTOR_OF(tile) *acc[v] = vec_mul(*acc[v], vec_broadcast(sign_of(d)));
    else if (unlikely(!unscaled) && d->reduce == REDUCE_mean && first < end)
        EACH_VECTOR_OF(tile) *acc[v] = vec_div(*acc[v], vec_broadcast(end - first));

    if (REDUCTION_IS_SUM && span == VEC_ANY_SPAN && d->stream)
        store_tile(d, unscaled, true, y, acc, tile);
    else store_tile(d, unscaled, false, y, acc, tile);

#define STORE_ARGMAX(k) \
    if (k < vectors) \
        vec_store_part((real *)d->argmax + (y - (y_t *)d->y) + k * lanes, argmax##k, \
                       lanes_of(tile, k), span);
    if (!REDUCTION_IS_SUM && d->argmax) { EACH(STORE_ARGMAX) }
}

/* This is not inlined, or each specialisation of the last tile below would have a copy. */
static NOINLINE void multiply_full_tiles(const Dense *d, const index_t *columns, const a_t *values,
                                         int64_t j, int64_t end, int ahead, y_t *y, int64_t width) {
    const Dense dense = *d;
    const x_t *x = dense.x;
#define FULL_TILE(rotate) \
    multiply_tile(&dense, is_unscaled(d), columns, values, j, end, ahead, x + at, y + at, TILE, \
                  vec_lanes(), VEC_ANY_SPAN, rotate, true)
    for (int64_t at = 0; at < width; at += TILE * vec_lanes())
        MAY_ROTATE && can_rotate(&dense) ? FULL_TILE(true) : FULL_TILE(false);
}

/* Multiplies `full` columns in full tiles, and then a last tile of `vectors` vectors. Short rows
 * run 10% faster without the options, so the `plain` product has a loop of its own. */
INLINE void multiply_rows(const Csr *A, const Dense *d, int64_t begin, int64_t end, int64_t full,
                          const int vectors, const int count, const int span, const bool rotate,
                          const bool whole, const bool plain) {
    const Dense dense = *d; /* a copy that stores to y cannot change */
    const bool unscaled = plain || is_unscaled(d), all_alike = vectors == TILE;
    const index_t *indptr = A->indptr, *columns = A->indices;
    const a_t *values = A->values;
    const int64_t longest = A->max_row_length, last_to_fetch_from = A->nnz - dense.prefetch;
    const int32_t *order = plain ? NULL : A->row_order;
    y_t *y = (y_t *)dense.y + begin * dense.ldy;
    if (plain && !all_alike) full = 0;

    for (int64_t row = begin; row < end; row++, y += dense.ldy) {
        if (unlikely(order)) y = reordered_row(&dense, order, row, end);
        int64_t first = indptr[row], stop = indptr[row + 1], at = all_alike ? 0 : full;
        int ahead = 0;
        if (stop - first > longest) stop = first;
        if (!plain && dense.prefetch) {
            prefetch_entries(values + first, columns + first);
            /* Prefetching runs on into the next rows: most rows are shorter than its distance. */
            ahead = stop <= last_to_fetch_from ? dense.prefetch : 0;
        }
        if (at) multiply_full_tiles(d, columns, values, first, stop, ahead, y, full);
        do multiply_tile(&dense, unscaled, columns, values, first, stop, ahead,
                         (const x_t *)dense.x + at, y + at, vectors,
                         all_alike && at < full ? vec_lanes() : count, span, rotate, whole);
        while (all_alike && (at += TILE * vec_lanes()) <= full);
    }
}

/* Each shape of the last tile has a function of its own, which keeps more in registers. */
typedef void Rows(const Csr *A, const Dense *d, int64_t begin, int64_t end, int64_t full);
#define SHAPE(name, vectors, span, rotate, whole) \
    static void name(const Csr *A, const Dense *d, int64_t begin, int64_t end, int64_t full) { \
        const int count = whole ? vec_lanes() : (d->n - 1) % vec_lanes() + 1; \
        if (vectors == 1) full = 0; \
        if (HAS_PLAIN_LOOP && is_unscaled(d) && !d->prefetch && !A->row_order && \
            (!full || vectors == TILE)) \
            multiply_rows(A, d, begin, end, full, vectors, count, span, rotate, whole, true); \
        else multiply_rows(A, d, begin, end, full, vectors, count, span, rotate, whole, false); \
    }
#define SHAPES(k) \
    SHAPE(masked##k, k + 1, VEC_ANY_SPAN, false, false) \
    SHAPE(whole##k, k + 1, VEC_ANY_SPAN, false, true) \
    SHAPE(rotating##k, k + 1, VEC_ANY_SPAN, true, true)
EACH_OF_9(SHAPES)
SHAPE(narrow, 1, SPAN_128, false, false)

/* Whole vectors need no mask, which matters in a narrow tile, and for a 16-bit x. Only the shapes
 * that can be chosen here are compiled. */
static Rows *shape_of(const Dense *d, int vectors) {
    const bool whole = d->n % vec_lanes() == 0;
    if (d->n <= SPAN_128 && SPAN_128 < vec_lanes()) return narrow;
#define CHOOSE(k) \
    if (k <= TILE && vectors == k + 1) { \
        if (MAY_ROTATE && k > 0 && can_rotate(d)) return rotating##k; \
        if (IS_REFINED && (k < 2 || (IS_HALF(SPMM_X) && k % 4 == 3)) && whole) return whole##k; \
        return masked##k; \
    }
    EACH_OF_9(CHOOSE)
    __builtin_unreachable();
}

extern Multiply EXPORT_BY_INDEX(spmv);

void EXPORT_BY_INDEX(csr)(const void *matrix, const Dense *d, int64_t begin, int64_t end) {
    const Csr *A = matrix;
    const int64_t before = (d->n - 1) / vec_lanes(); /* vectors before the last */
    const int vectors = before && before % TILE == 0 ? TILE + 1 : before % TILE + 1;
    const int column = IS_COMPLEX(SPMM_A) ? 2 : 1; /* its width */
    if (!HAS_SPMV || d->n > column || A->row_order || d->reduce != REDUCE_sum)
        shape_of(d, vectors)(A, d, begin, end, (before + 1 - vectors) * vec_lanes());
#if SUM_IN_ONE_TYPE
    else if (d->ldx == 1 && passes_over(A, sizeof(real))) EXPORT_BY_INDEX(spmv)(A, d, begin, end);
#endif
    else if (d->ldx == column) multiply_column(A, d, begin, end, column);
    else multiply_column(A, d, begin, end, d->ldx);
    if (d->stream) vec_stream_fence();
}
