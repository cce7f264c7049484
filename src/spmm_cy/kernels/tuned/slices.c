/* The tuned kernels on slices, for widths at which one row has too little work to fill a core. */
#include "common.h"

/* A walk through the slices of one window. */
typedef struct {
    const uint16_t *order, *columns;
    const real *values;
    real *y; /* at the window's first row */
} Cursor;

INLINE Cursor open_window(const Slices *A, const Window *window, const Dense *d) {
    return (Cursor){A->order + window->row, A->columns + window->column,
                    (const real *)A->values + window->value, (real *)d->y + window->row * d->ldy};
}

INLINE void pass_slice(Cursor *at, const Slice *slice, int height) {
    at->order += slice->rows;
    at->values += (int64_t)slice->steps * height;
    at->columns += (int64_t)slice->steps * height << slice->far;
}

/* One column: a lane of the vector is a row, and x is gathered. */
INLINE vec gather_slice(const Cursor *at, const Slice *slice, const real *x, const bool far) {
    const int lanes = vec_lanes(), depth = VEC_CHAINS / 2;
    const int64_t full = (int64_t)slice->full_steps * lanes, end = (int64_t)slice->steps * lanes;
    int64_t j = 0;
    vec sum0 = vec_zero(), sum1 = sum0, sum2 = sum0, sum3 = sum0;

#define GATHER_AT(j) \
    (far ? vec_gather32(x, (const uint32_t *)at->columns + (j)) : vec_gather16(x, at->columns + (j)))
#define ADD_STEP(k) \
    if (k < depth) \
        sum##k = vec_fma(vec_load(at->values + j + k * lanes), GATHER_AT(j + k * lanes), sum##k);
    for (; j + depth * lanes <= full; j += depth * lanes) {
        ADD_STEP(0) ADD_STEP(1) ADD_STEP(2) ADD_STEP(3)
    }
    for (; j < end; j += lanes)
        sum0 = vec_fma_unpadded(vec_load(at->values + j), GATHER_AT(j), sum0);
    return depth > 2 ? vec_add(vec_add(sum0, sum1), vec_add(sum2, sum3)) : vec_add(sum0, sum1);
}

static void multiply_vector(const void *layout, const Dense *d, int64_t begin, int64_t end) {
    const Slices *A = layout;
    const bool plain = is_plain(d);
    const real alpha = d->alpha, beta = d->beta;
    const int64_t ldy = d->ldy;
    real sums[MOST_LANES] __attribute__((aligned(64))) = {0};

    for (const Window *window = A->windows + begin; window < A->windows + end; window++) {
        Cursor at = open_window(A, window, d);
        const Slice *slice = A->slices + window->slice, *stop = A->slices + window[1].slice;
        for (; slice < stop; pass_slice(&at, slice++, vec_lanes())) {
            const real *x = (const real *)d->x + slice->first_column;
            vec sum = slice->far ? gather_slice(&at, slice, x, true)
                                 : gather_slice(&at, slice, x, false);
            if (slice->rows == 1) sums[0] = vec_sum(sum);
            else vec_store(sums, sum);

            if (likely(plain && slice->rows == vec_lanes() && ldy == 1))
                for (int lane = 0; lane < vec_lanes(); lane++) at.y[at.order[lane]] = sums[lane];
            else
                for (int lane = 0; lane < slice->rows; lane++) {
                    real *y = at.y + at.order[lane] * ldy;
                    *y = beta == 0 ? alpha * sums[lane] : alpha * sums[lane] + beta * *y;
                }
        }
    }
}

/* Several columns: a vector is a piece of a row of x, and each of eight rows has its own sum. */
INLINE void multiply_slice(const Cursor *at, const Slice *slice, const Dense *d, bool plain,
                           int64_t column, const bool far, const int count, const int span) {
    static const real zeros[MOST_LANES];
    const int64_t ldx = d->ldx, ldy = d->ldy;
    const real *x = (const real *)d->x + slice->first_column * ldx + column, *values = at->values;
    const uint16_t *columns = at->columns;
    real *y = at->y + column;
    uint32_t step = 0;
    EACH(DECLARE_SUM)

#define ROW_OF_X(k) (x + (far ? ((const uint32_t *)columns)[k] : columns[k]) * ldx)
#define ADD_FROM(k, row) \
    sum##k = vec_fma(vec_broadcast(values[k]), vec_load_part(row, count, span), sum##k);
#define ADD(k) ADD_FROM(k, ROW_OF_X(k))
#define ADD_UNLESS_PADDING(k) ADD_FROM(k, is_padding(values + k) ? zeros : ROW_OF_X(k))
#define NEXT_STEP step++, values += ROWS_IN_FLIGHT, columns += ROWS_IN_FLIGHT << far
    for (; step < slice->full_steps; NEXT_STEP) { EACH(ADD) }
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

static void multiply(const void *layout, const Dense *d, int64_t begin, int64_t end) {
    const Slices *A = layout;
    const int lanes = vec_lanes(), quarter = BY_PRECISION(4, 2), half = BY_PRECISION(8, 4);
    for (const Window *window = A->windows + begin; window < A->windows + end; window++)
        for (int64_t column = 0; column < d->n; column += lanes) {
            int64_t left = d->n - column;
            if (left >= lanes) multiply_window(A, window, d, column, lanes, VEC_ANY_SPAN);
            else if (left <= quarter) multiply_window(A, window, d, column, left, quarter);
            else if (left <= half) multiply_window(A, window, d, column, left, half);
            else multiply_window(A, window, d, column, left, VEC_ANY_SPAN);
        }
}

static int lanes(void) { return vec_lanes(); }

const SliceKernels EXPORT(slices) = {multiply, multiply_vector, lanes};
