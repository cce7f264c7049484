/* The kernels of a product's gradients. Each takes the operands of y = A @ x, and writes another.
 *
 * SDDMM, the sampled dense-dense product, sets each value of A to the dot product of its row of y
 * and its row of x. A maximum has gradients only where `argmax` says that an entry won. */
#include "common.h"

#if REDUCTION_IS_SUM

enum { GROUP = 4 /* entries that share the loads of y */ };

/* An entry has one accumulator in a group of any size, so its sum is always the same. */
INLINE void dot_products(const Dense *d, const real *y, const index_t *columns, real *values,
                         const int entries) {
    const int lanes = vec_lanes();
    const real *x[GROUP];
    UNROLLED for (int k = 0; k < entries; k++) x[k] = (const real *)d->x + columns[k] * d->ldx;
    EACH(DECLARE_ACC)
    vec *const acc[] = {EACH(ADDRESS_OF_ACC)};

#define ADD_PRODUCTS(load, ...) { \
        const vec left = load(y + at, ##__VA_ARGS__); \
        UNROLLED for (int k = 0; k < entries; k++) \
            *acc[k] = vec_fma(left, load(x[k] + at, ##__VA_ARGS__), *acc[k]); \
    }
    int64_t at = 0;
    for (; at + lanes <= d->n; at += lanes) ADD_PRODUCTS(vec_load)
    if (at < d->n) ADD_PRODUCTS(vec_load_part, d->n - at, VEC_ANY_SPAN)
    UNROLLED for (int k = 0; k < entries; k++) values[k] = vec_sum(*acc[k]);
}

void EXPORT_BY_INDEX(sddmm)(const void *matrix, const Dense *d, int64_t begin, int64_t end) {
    const Csr *A = matrix;
    const Dense dense = *d;
    const index_t *indptr = A->indptr, *columns = A->indices;
    const int64_t fetched = dense.prefetch ? indptr[end] - dense.prefetch : 0;
    const real *x = dense.x;
    real *values = (real *)A->values;

#define TAKE(entries) \
    for (; j + entries <= stop; j += entries) { \
        for (int64_t k = j; k < smaller(j + entries, fetched); k++) \
            prefetch_span(x + columns[k + dense.prefetch] * dense.ldx, dense.n); \
        dot_products(&dense, y, columns + j, values + j, entries); \
    }
    for (int64_t row = begin; row < end; row++) {
        const real *y = (const real *)dense.y + row * dense.ldy;
        int64_t j = indptr[row], stop = indptr[row + 1];
        TAKE(GROUP) TAKE(1)
    }
}

#else

/* These two touch one number for each element of y, not for each entry and column, so they are
 * scalar. `statement` sees row and k, which name an element of y, and the entry j that won it. */
#define EACH_WINNER(rows, width, statement) \
    for (int64_t row = rows.begin; row < rows.end; row++) { \
        const real_bits *argmax = (const real_bits *)d->argmax + row * d->n; \
        for (int64_t k = width.begin; k < width.end; k++) \
            if (argmax[k] < (uint64_t)(indptr[row + 1] - indptr[row])) { \
                const int64_t j = indptr[row] + (int64_t)argmax[k]; \
                statement; \
            } \
    }

void EXPORT_BY_INDEX(sddmm)(const void *matrix, const Dense *d, int64_t begin, int64_t end) {
    const Csr *A = matrix;
    const index_t *indptr = A->indptr, *columns = A->indices;
    const real *x = d->x, *y = d->y;
    const Span rows = {begin, end}, width = {0, d->n};
    real *values = (real *)A->values;
    memset(values + indptr[begin], 0, (indptr[end] - indptr[begin]) * sizeof(real));
    EACH_WINNER(rows, width, values[j] += y[row * d->ldy + k] * x[columns[j] * d->ldx + k])
}

/* x = A.T @ y, over the winners. Any row may add to any row of x, so tasks take columns of x. */
void EXPORT_BY_INDEX(scatter_winners)(const void *matrix, const Dense *d, int64_t begin,
                                      int64_t end) {
    const Csr *A = matrix;
    const index_t *indptr = A->indptr, *columns = A->indices;
    const real *values = A->values, *y = d->y;
    const Span rows = {0, A->rows}, width = {begin, end};
    real *x = (real *)d->x;
    for (int64_t row = 0; row < A->cols; row++)
        memset(x + row * d->ldx + begin, 0, (end - begin) * sizeof(real));
    EACH_WINNER(rows, width, x[columns[j] * d->ldx + k] += values[j] * y[row * d->ldy + k])
}

#endif
