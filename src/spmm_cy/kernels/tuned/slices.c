/* The tuned kernel on slices, for widths at which one row has too little work to fill a core: a
 * vector is a piece of a row of x, and each of eight rows has its own sum. */
#include "cursor.h"

INLINE void multiply_slice(const Cursor *at, const Slice *slice, const Dense *d, bool plain,
                           int64_t column, const bool far, const int count, const int span) {
    static const real zeros[MOST_LANES];
    const int64_t ldx = d->ldx, ldy = d->ldy;
    const real *x = settled((const real *)d->x + slice->first_column * ldx + column);
    const real *values = at->values;
    const uint16_t *columns = at->columns;
    real *y = at->y + column;
    uint32_t step = 0;
    EACH(DECLARE_SUM)

#define ROW_OF_X(k) (x + (int64_t)index_at(columns, far ? 32 : 16, k) * ldx)
#define ADD_FROM(k, row) sum##k = vec_fma_part(values[k], row, sum##k, count, span);
#define ADD(k) ADD_FROM(k, ROW_OF_X(k))
#define ADD_UNLESS_PADDING(k) ADD_FROM(k, is_padding(values + k) ? zeros : ROW_OF_X(k))
#define NEXT_STEP step++, values += ROWS_IN_FLIGHT, columns += ROWS_IN_FLIGHT << far
    for (; step < slice->full_steps; NEXT_STEP) {
        fetch_entries_ahead(values, columns);
        EACH(ADD)
    }
    for (; step < slice->steps; NEXT_STEP) { EACH(ADD_UNLESS_PADDING) }

#define PUT(k) put(d, plain, y + at->order[k] * ldy, sum##k, count, span);
#define PUT_IF_USED(k) if (k < slice->rows) PUT(k)
    if (likely(slice->rows == ROWS_IN_FLIGHT && plain)) {
        EACH(PUT)
        return;
    }
    if (slice->rows == 1)
        sum0 = vec_add(vec_add(vec_add(sum0, sum1), vec_add(sum2, sum3)),
                       vec_add(vec_add(sum4, sum5), vec_add(sum6, sum7)));
    EACH(PUT_IF_USED)
}

INLINE void multiply_window(const Slices *A, const Window *window, const Dense *d, int64_t column,
                            const int count, const int span) {
    const Dense dense = *d; /* a copy that stores to y cannot change */
    const bool plain = is_plain(d);
    Cursor at = open_window(A, window, d);
    const Slice *slice = A->slices + window->slice, *stop = A->slices + window[1].slice;
    for (; slice < stop; pass_slice(&at, slice++, ROWS_IN_FLIGHT)) {
        if (slice->far) multiply_slice(&at, slice, &dense, plain, column, true, count, span);
        else multiply_slice(&at, slice, &dense, plain, column, false, count, span);
    }
}

void EXPORT(slices)(const void *layout, const Dense *d, int64_t begin, int64_t end) {
    const Slices *A = layout;
    const int lanes = vec_lanes();
    for (const Window *window = A->windows + begin; window < A->windows + end; window++)
        for (int64_t column = 0; column < d->n; column += lanes) {
            int64_t left = d->n - column;
            if (left >= lanes) multiply_window(A, window, d, column, lanes, VEC_ANY_SPAN);
            else if (left == SPAN_256) multiply_window(A, window, d, column, SPAN_256, SPAN_256);
            else if (left <= SPAN_128) multiply_window(A, window, d, column, left, SPAN_128);
            else if (left <= SPAN_256) multiply_window(A, window, d, column, left, SPAN_256);
            else multiply_window(A, window, d, column, left, VEC_ANY_SPAN);
        }
}
