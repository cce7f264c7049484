/* The tuned kernel on slices, for widths at which one row has too little work to fill a core: a
 * vector is a piece of a row of x, and the eight sums are shared out among several rows. */
#include "cursor.h"

/* The rows from `lane` on, with `vectors` sums each. The last vector has `count` lanes. */
INLINE void multiply_lanes(const Cursor *at, const Slice *slice, int lane, const Dense *d,
                           bool plain, int64_t column, const bool far, const int vectors,
                           const int count, const int span) {
    static const real zeros[2 * MAX_LANES];
    const int lanes = vec_lanes(), together = ROWS_IN_FLIGHT / vectors;
    const int64_t ldx = d->ldx, ldy = d->ldy;
    const real *x = settled((const real *)d->x + slice->first_column * ldx + column);
    const real *values = at->values + lane;
    const uint16_t *columns = at->columns + (lane << far);
    const real *full = values + (int64_t)slice->full_steps * ROWS_IN_FLIGHT;
    const real *end = values + (int64_t)slice->steps * ROWS_IN_FLIGHT;
    const int stride = slice->rows == 1 ? together : ROWS_IN_FLIGHT; /* one row has all lanes */
    real *y = at->y + column;
    EACH(DECLARE_SUM)

/* Sum k belongs to vector k % vectors of row k / vectors. */
#define COUNT(k) (k % vectors == vectors - 1 ? count : lanes)
#define ROW_OF_X(k) (x + (int64_t)index_at(columns, far ? 32 : 16, k / vectors) * ldx)
#define ADD_FROM(k, row) \
    sum##k = vec_fma(vec_broadcast(values[k / vectors]), \
                     vec_load_part((row) + k % vectors * lanes, COUNT(k), span), sum##k);
#define ADD(k) ADD_FROM(k, ROW_OF_X(k))
#define ADD_UNLESS_PADDING(k) ADD_FROM(k, is_padding(values + k / vectors) ? zeros : ROW_OF_X(k))
    for (; values < full; values += stride, columns += stride << far) {
        fetch_entries_ahead(values, columns);
        EACH(ADD)
    }
    for (; values < end; values += stride, columns += stride << far) { EACH(ADD_UNLESS_PADDING) }

#define PUT(k) \
    put(d, plain, y + at->order[lane + k / vectors] * ldy + k % vectors * lanes, sum##k, COUNT(k), \
        span);
#define PUT_IF_USED(k) if (lane + k / vectors < slice->rows) PUT(k)
    if (likely(slice->rows == ROWS_IN_FLIGHT && plain)) {
        EACH(PUT)
        return;
    }
    if (slice->rows == 1) {
        sum0 = vec_add(vec_add(sum0, sum2), vec_add(sum4, sum6));
        sum1 = vec_add(vec_add(sum1, sum3), vec_add(sum5, sum7));
        if (vectors == 1) sum0 = vec_add(sum0, sum1);
    }
    EACH(PUT_IF_USED)
}

INLINE void multiply_window(const Slices *A, const Window *window, const Dense *d, int64_t column,
                            const int vectors, const int count, const int span) {
    const Dense dense = *d; /* a copy that stores to y cannot change */
    const bool plain = is_plain(d);
    Cursor at = open_window(A, window, d);
    const Slice *slice = A->slices + window->slice, *stop = A->slices + window[1].slice;
#define LANES(far) \
    multiply_lanes(&at, slice, lane, &dense, plain, column, far, vectors, count, span)
    for (; slice < stop; pass_slice(&at, slice++, ROWS_IN_FLIGHT)) {
        int lane = 0;
        do slice->far ? LANES(true) : LANES(false);
        while (vectors > 1 && (lane += ROWS_IN_FLIGHT / vectors) < slice->rows);
    }
}

void EXPORT(slices)(const void *layout, const Dense *d, int64_t begin, int64_t end) {
    const Slices *A = layout;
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
