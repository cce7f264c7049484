/* The blocked SELL kernel. Its inner loop loads only whole, aligned vectors from a cached buffer,
 * in which a 16-bit x has been widened already. */
#include "blocked_sell.h"
#include "kernels/common.h"

#if SUM_OF_REALS

/* A position in the blocks of one band, for one panel of x and y. */
typedef struct {
    const int32_t *columns;
    const Slice *slice;
    const uint16_t *offsets;
    const a_t *values;
    const x_t *x;
    y_t *y;
    real *buffer;
    real *sums; /* of the blocks so far */
    int rows, panel;
    int count; /* lanes in use in the last vector */
} Cursor;

#define COUNT(k) (k % vectors == vectors - 1 ? count : lanes)

INLINE void pack_block(Cursor *at, const Block *block, int64_t ldx, const int vectors,
                       const int span) {
    const int lanes = vec_lanes(), count = at->count, panel = at->panel;
    const int32_t *column = at->columns, *end = at->columns += block->columns;
    const x_t *x = at->x;
    for (real *to = at->buffer + panel; column < end; column++, to += panel) {
        const x_t *from = x + *column * ldx;
        prefetch_span(x + column[LOOKAHEAD] * ldx, vectors * smaller(span, lanes));
#define COPY(k) \
    if (k < vectors) vec_store(to + k * lanes, load_x_part(from + k * lanes, COUNT(k), span));
        EACH(COPY)
    }
}

/* The first block starts the rows' sums, and the last stores them in y. */
INLINE void multiply_block(Cursor *at, const Block *block, const Dense *d, bool first, bool last,
                           const int height, const int vectors, const int span) {
    const int lanes = vec_lanes(), count = at->count, rows = at->rows;
    const int sets = vectors > 2 ? height : STEP; /* of accumulators; a step's entries take turns */
    const int64_t ldy = d->ldy;
    const bool unscaled = is_unscaled(d);
    const Slice *slice = at->slice, *stop = at->slice += block->slices;
    const uint16_t *offsets = at->offsets;
    const a_t *values = at->values;
    const x_t *buffer = (const x_t *)at->buffer;
    real *sums = at->sums;
    y_t *y = at->y;

/* Accumulator k belongs to vector k % vectors of set k / vectors. */
#define IS_RESULT(k) (k < height * vectors)
#define ROW(k) slice->rows[k / vectors % STEP]
#define SUMS(k) (sums + (ROW(k) * vectors + k % vectors) * lanes)
#define RESUME(k) if (IS_RESULT(k)) acc##k = vec_load(SUMS(k));
#define SUSPEND(k) if (IS_RESULT(k)) vec_store(SUMS(k), acc##k);
#define LOAD(p) (span < lanes ? vec_load_part(p, span, span) : vec_load(p))
#define ADD(k) \
    if (k / vectors == entry % sets) \
        acc##k = vec_fma(value, LOAD(row + k % vectors * lanes), acc##k);
#define ENTRY(which) { \
        const int entry = which; \
        const vec value = value_from(values, entry); \
        const int64_t offset = index_from(offsets, 16, entry) * OFFSET_UNIT; \
        const real *row = (const real *)row_of_x(buffer, offset, vectors); \
        EACH(ADD) \
    }
#define FOLD(into, from) acc##into = vec_add(acc##into, acc##from);
#define PREFETCH_Y(k) \
    if (k < height) \
        prefetch_span(y + slice[2].rows[k % STEP] * ldy, vectors * smaller(span, lanes));
#define STORE_RESULT(k) \
    if (IS_RESULT(k) && likely(ROW(k) < rows)) \
        store_result(d, unscaled, y + ROW(k) * ldy + k % vectors * lanes, acc##k, COUNT(k), span);
    for (; slice < stop; slice++) {
        EACH(DECLARE_ACC)
        if (!first) { EACH(RESUME) }
        if (last) { EACH(PREFETCH_Y) }
        for (const a_t *end = values + (int64_t)slice->steps * STEP; likely(values < end);
             values += STEP, offsets += STEP) {
            ENTRY(0) ENTRY(1) ENTRY(2) ENTRY(3)
        }
        if (sets > height && vectors == 1) { FOLD(0, 2) FOLD(1, 3) }
        if (sets > height && vectors == 2) { FOLD(0, 4) FOLD(1, 5) FOLD(2, 6) FOLD(3, 7) }
        if (last) { EACH(STORE_RESULT) }
        else { EACH(SUSPEND) }
    }
    at->offsets = offsets, at->values = values;
}

/* Each shape has a function of its own, since GCC spills accumulators in a large one. */
#define SHAPE(name, height, vectors, span) \
    static NOINLINE void name(Cursor *at, const Block *block, const Dense *d, bool first, \
                              bool last) { \
        pack_block(at, block, d->ldx, vectors, span); \
        multiply_block(at, block, d, first, last, height, vectors, span); \
    }
SHAPE(rows4_narrow, 4, 1, SPAN_128)
SHAPE(rows4_vectors1, 4, 1, VEC_ANY_SPAN)
SHAPE(rows4_vectors2, 4, 2, VEC_ANY_SPAN)
SHAPE(rows2_vectors1, 2, 1, VEC_ANY_SPAN)
SHAPE(rows2_vectors2, 2, 2, VEC_ANY_SPAN)
SHAPE(rows2_vectors3, 2, 3, VEC_ANY_SPAN)
SHAPE(rows2_vectors4, 2, 4, VEC_ANY_SPAN)

static void multiply_panel(const BlockedSell *A, const Band *band, const Dense *d, int64_t column,
                           int width) {
    const int lanes = vec_lanes(), vectors = (width - 1) / lanes + 1;
    Cursor at = {
        A->columns + band->column, A->slices + band->slice, A->offsets + band->entry,
        (const a_t *)A->values + band->entry, (const x_t *)d->x + column,
        (y_t *)d->y + band->row * d->ldy + column, d->scratch,
        (real *)((char *)d->scratch + A->buffer_bytes), band[1].row - band->row, A->panel,
        (width - 1) % lanes + 1,
    };
    static __typeof__(rows4_narrow) *const shapes[][4] = {
        {rows2_vectors1, rows2_vectors2, rows2_vectors3, rows2_vectors4},
        {rows4_vectors1, rows4_vectors2},
    };
    const bool narrow = A->height == 4 && width <= SPAN_128 && SPAN_128 < lanes;
    const Block *first = A->blocks + band->block, *last = A->blocks + band[1].block - 1;
    for (const Block *block = first; block <= last; block++)
        (narrow ? rows4_narrow : shapes[A->height == 4][vectors - 1])(&at, block, d, block == first,
                                                                      block == last);
}

void EXPORT(blocked_sell)(const void *matrix, const Dense *d, int64_t begin, int64_t end) {
    const BlockedSell *A = matrix;
    const int most = smaller(A->panel, 8 / A->height * vec_lanes());
    memset(d->scratch, 0, (A->panel + vec_lanes()) * sizeof(real));
    for (const Band *band = A->bands + begin; band < A->bands + end; band++)
        for (int64_t column = 0; column < d->n; column += most)
            multiply_panel(A, band, d, column, smaller(most, d->n - column));
}

#endif
