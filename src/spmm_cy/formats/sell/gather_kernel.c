/* The SELL kernel for the narrowest widths, where a row of x is a fraction of a vector: several are
 * gathered into each one. A slice is as tall as a vector, and takes `width` accumulators. x is
 * contiguous, and at most half a vector wide. */
#include "cursor.h"

#if SUM_IN_ONE_TYPE

/* Like vec_gather, for consecutive rows. */
INLINE vec load_rows(const real *x, const int n, const int width, size_t first) {
    static const uint16_t counting[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return n == width ? vec_load(x + first * n) : vec_gather(x + first * n, n, counting, 16, width);
}

/* Leaves the sums of row r at sums[r * width]. */
INLINE void sum_slice(const Cursor *at, const Slice *slice, const real *x, real *sums, const int n,
                      const int width, const Indices kind, bool prefetch) {
    const int lanes = vec_lanes(), rows_a_vector = lanes / width;
    const int bits = kind == SHORT_INDICES ? 16 : 32;
    const real *values = at->values;
    const int step = column_words(kind, lanes), unroll = width == 1 ? 2 : 1;
    const uint16_t *columns = at->columns, *full = columns + (int64_t)slice->full_steps * step;
    const uint16_t *end = columns + (int64_t)slice->steps * step;
    EACH(DECLARE_ACC)

/* Accumulator k belongs to vector k % width of step k / width. */
#define ROWS(k) \
    (kind == DIAGONAL \
         ? load_rows(x, n, width, index_at(columns, 32, k / width) + k % width * rows_a_vector) \
         : vec_gather(x, n, columns + (k / width * lanes + k % width * rows_a_vector) * bits / 16, \
                      bits, width))
#define ADD(k) \
    if (k < steps * width) \
        acc##k = (padded ? vec_fma_unpadded : vec_fma)( \
            vec_spread(vec_load(values + k / width * stride), k % width * rows_a_vector, width), \
            ROWS(k), acc##k);
#define STEP_UP_TO(stop, how_many, is_padded, value_stride) \
    for (const int steps = how_many, padded = is_padded, stride = value_stride; \
         columns + steps * step <= stop; values += steps * stride, columns += steps * step) { \
        if (unlikely(prefetch)) { \
            prefetch_entries(values, columns); \
            if (steps > VECS_PER_LINE) prefetch_entries(values + stride, columns + step); \
        } \
        EACH(ADD) \
    }
    /* At width 1, two steps at a time give a second accumulator and halve the loop overhead. */
    if (slice->shares_values) {
        STEP_UP_TO(full, unroll, false, 0)
        if (columns == full) values += lanes; /* or else the last full step is still to come */
    } else {
        STEP_UP_TO(full, unroll, false, lanes)
    }
    STEP_UP_TO(end, 1, true, lanes)
    if (width == 1) acc0 = vec_add(acc0, acc1);

#define STORE(k) if (k < width) vec_store(sums + k * lanes, acc##k);
#define FOLD(k) if (0 < k && k < width) acc0 = vec_add(acc0, acc##k);
    if (slice->rows > 1) {
        EACH(STORE)
    } else if (width == 1) {
        sums[0] = vec_sum(acc0);
    } else {
        EACH(FOLD)
        vec_store(sums, acc0);
        for (int row = 1; row < rows_a_vector; row++)
            for (int k = 0; k < width; k++) sums[k] += sums[row * width + k];
    }
}

INLINE void copy_row(real *y, const real *sums, const int n) {
    if (n == 3) vec_store_part(y, vec_load_part(sums, 4, 4), 3, 4); /* one store, not two */
    else memcpy(y, sums, n * sizeof(real));
}

INLINE void multiply_windows(const Sell *A, const Dense *d, int64_t begin, int64_t end,
                             const int n) {
    const int width = n == 3 ? 4 : n;
    const bool contiguous = is_unscaled(d) && d->ldy == n, prefetch = d->prefetch;
    real sums[MAX_GATHER_WIDTH * MAX_LANES] __attribute__((aligned(64)));

    for (const Window *window = A->windows + begin; window < A->windows + end; window++) {
        Cursor at = open_window(A, window, d);
        const Slice *slice = A->slices + window->slice, *stop = A->slices + window[1].slice;
        for (; slice < stop; pass_slice(&at, slice++, vec_lanes(), true)) {
            const real *x = (const real *)d->x + (int64_t)slice->first_column * n;
            const bool in_place = n == 1 && slice->in_order && contiguous;
            real *to = in_place ? at.y + at.order[0] * n : sums;
#define SUM(kind) sum_slice(&at, slice, x, to, n, width, kind, prefetch)
            if (slice->indices == SHORT_INDICES) SUM(SHORT_INDICES);
            else if (slice->indices == WIDE_INDICES) SUM(WIDE_INDICES);
            else SUM(DIAGONAL);
            if (in_place) continue;

            if (likely(contiguous && slice->rows == vec_lanes()))
                for (int row = 0; row < vec_lanes(); row++)
                    copy_row(at.y + at.order[row] * n, sums + row * width, n);
            else
                for (int row = 0; row < slice->rows; row++)
                    store_result(d, is_unscaled(d), at.y + at.order[row] * d->ldy,
                                 vec_load_part(sums + row * width, n, width), n, width);
        }
    }
}

void EXPORT(sell_gathers)(const void *A, const Dense *d, int64_t begin, int64_t end) {
#define CASE(k) \
    if (d->n == k + 1 && (k == 0 || k < vec_lanes() / 2)) multiply_windows(A, d, begin, end, k + 1);
    CASE(0) CASE(1) CASE(2) CASE(3)
}

#endif
