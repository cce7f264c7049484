/* The SELL kernel for the narrowest widths, where a row of x is a fraction of a vector: several are
 * gathered into each one. A slice is as tall as a vector, and takes `width` accumulators. x is
 * contiguous, and at most half a vector wide. */
#include "cursor.h"

REQUIRE_SUM_IN_ONE_TYPE

/* Leaves the sums of row r at sums[r * width]. */
INLINE void sum_slice(const Cursor *at, const Slice *slice, const real *x, real *sums, const int n,
                      const int width, const int bits) {
    const int lanes = vec_lanes(), rows_a_vector = lanes / width;
    const real *values = at->values;
    const real *full = values + (int64_t)slice->full_steps * lanes;
    const real *end = values + (int64_t)slice->steps * lanes;
    const uint16_t *columns = at->columns;
    EACH(DECLARE_ACC)

/* Accumulator k belongs to vector k % width of step k / width. */
#define ENTRY(k) (k / width * lanes + k % width * rows_a_vector)
#define ADD(k) \
    if (k < steps * width) \
        acc##k = (padded ? vec_fma_unpadded : vec_fma)( \
            vec_spread(vec_load(values + k / width * lanes), k % width * rows_a_vector, width), \
            vec_gather(x, n, columns + ENTRY(k) * bits / 16, bits, width), acc##k);
#define STEP_UP_TO(stop, how_many, is_padded) \
    for (const int steps = how_many, padded = is_padded; values + steps * lanes <= stop; \
         values += steps * lanes, columns += steps * lanes * bits / 16) { \
        prefetch_entries(values, columns); \
        if (steps > VECS_PER_LINE) \
            prefetch_entries(values + lanes, columns + lanes * bits / 16); \
        EACH(ADD) \
    }
    /* At width 1, two steps at a time give a second accumulator and halve the loop overhead. */
    if (width == 1) STEP_UP_TO(full, 2, false)
    if (width == 4) STEP_UP_TO(full, 1, false)
    STEP_UP_TO(end, 1, true)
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
    const bool contiguous = is_unscaled(d) && d->ldy == n;
    real sums[MAX_GATHER_WIDTH * MAX_LANES] __attribute__((aligned(64)));

    for (const Window *window = A->windows + begin; window < A->windows + end; window++) {
        Cursor at = open_window(A, window, d);
        const Slice *slice = A->slices + window->slice, *stop = A->slices + window[1].slice;
        for (; slice < stop; pass_slice(&at, slice++, vec_lanes())) {
            const real *x = (const real *)d->x + (int64_t)slice->first_column * n;
            if (slice->wide_index) sum_slice(&at, slice, x, sums, n, width, 32);
            else sum_slice(&at, slice, x, sums, n, width, 16);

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
