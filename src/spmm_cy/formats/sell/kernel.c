/* The SELL kernel, for widths at which one row has too little work to fill a core: a vector is a
 * piece of a row of x, and the eight accumulators are divided among several rows. */
#include "cursor.h"

/* Multiplies the rows from `lane` on, each in `vectors` accumulators, the last `count` wide. */
INLINE void multiply_lanes(const Cursor *at, const Slice *slice, int lane, const Dense *d,
                           bool unscaled, int64_t column, const bool wide_index, const int vectors,
                           const int count, const int span) {
    const int lanes = vec_lanes(), together = SLICE_HEIGHT / vectors;
    const int64_t row_bytes = d->ldx * sizeof(x_t), ldy = d->ldy;
    const x_t *x = opaque((const x_t *)d->x + slice->first_column * d->ldx + column);
    const a_t *values = at->values + lane;
    const uint16_t *columns = at->columns + (lane << wide_index);
    const a_t *full = values + (int64_t)slice->full_steps * SLICE_HEIGHT;
    const a_t *end = values + (int64_t)slice->steps * SLICE_HEIGHT;
    const int stride = slice->rows == 1 ? together : SLICE_HEIGHT; /* one row has all lanes */
    y_t *y = at->y + column;
    EACH(DECLARE_ACC)

/* Accumulator k belongs to vector k % vectors of row k / vectors. */
#define COUNT(k) (k % vectors == vectors - 1 ? count : lanes)
#define ROW_OF_X(k) \
    row_of_x(x, index_from(columns, wide_index ? 32 : 16, k / vectors) * row_bytes, vectors)
#define ADD_BY(k, add) \
    acc##k = add(acc##k, value_from(values, k / vectors), \
                 load_x_part(ROW_OF_X(k) + k % vectors * lanes, COUNT(k), span));
#define ADD(k) ADD_BY(k, vec_accumulate)
#define UNPADDED(so_far, a, x) vec_fma_unpadded(a, x, so_far)
#define ADD_UNLESS_PADDING(k) /* a sum needs no branch */ \
    if (SUM_OF_REALS) { ADD_BY(k, UNPADDED) } \
    else if (!is_padding(values + k / vectors, sizeof(a_t))) { ADD(k) }
    for (; values < full; values += stride, columns += stride << wide_index) {
        if (unlikely(d->prefetch)) prefetch_entries(values, columns);
        EACH(ADD)
    }
    for (; values < end; values += stride, columns += stride << wide_index) {
        EACH(ADD_UNLESS_PADDING)
    }

#define STORE_RESULT(k) \
    store_result(d, unscaled, y + at->order[lane + k / vectors] * ldy + k % vectors * lanes, \
                 acc##k, COUNT(k), span);
#define STORE_IF_USED(k) if (lane + k / vectors < slice->rows) STORE_RESULT(k)
    if (likely(slice->rows == SLICE_HEIGHT && unscaled)) {
        EACH(STORE_RESULT)
        return;
    }
    if (slice->rows == 1) {
        acc0 = vec_combine(vec_combine(acc0, acc2), vec_combine(acc4, acc6));
        acc1 = vec_combine(vec_combine(acc1, acc3), vec_combine(acc5, acc7));
        if (vectors == 1) acc0 = vec_combine(acc0, acc1);
    }
    EACH(STORE_IF_USED)
}

INLINE void multiply_window(const Sell *A, const Window *window, const Dense *d, int64_t column,
                            const int vectors, const int count, const int span) {
    const Dense dense = *d; /* a copy that stores to y cannot change */
    const bool unscaled = is_unscaled(d);
    Cursor at = open_window(A, window, d);
    const Slice *slice = A->slices + window->slice, *stop = A->slices + window[1].slice;
#define LANES(wide_index) \
    multiply_lanes(&at, slice, lane, &dense, unscaled, column, wide_index, vectors, count, span)
    for (; slice < stop; pass_slice(&at, slice++, SLICE_HEIGHT, false)) {
        int lane = 0;
        do slice->indices == WIDE_INDICES ? LANES(true) : LANES(false);
        while (vectors > 1 && (lane += SLICE_HEIGHT / vectors) < slice->rows);
    }
}

void EXPORT(sell)(const void *matrix, const Dense *d, int64_t begin, int64_t end) {
    const Sell *A = matrix;
    const int lanes = vec_lanes();
#define WINDOW(vectors, count, span) multiply_window(A, window, d, column, vectors, count, span)
    for (const Window *window = A->windows + begin; window < A->windows + end; window++)
        for (int64_t column = 0; column < d->n; column += 2 * lanes) {
            int64_t left = d->n - column;
            if (left >= 2 * lanes) WINDOW(2, lanes, VEC_ANY_SPAN);
            else if (left > lanes) WINDOW(2, left - lanes, VEC_ANY_SPAN);
            else if (left == lanes) WINDOW(1, lanes, VEC_ANY_SPAN);
            else if (left <= SPAN_128) WINDOW(1, left, SPAN_128);
            else WINDOW(1, left, VEC_ANY_SPAN);
        }
}
