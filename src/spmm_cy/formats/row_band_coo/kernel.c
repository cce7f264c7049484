/* The kernel for a narrow x whose rows are used at random. A band's entries come in the order of
 * their columns, so x streams by, and the random accesses go to a piece of y in the cache. */
#include "kernels/common.h"
#include "row_band_coo.h"

#if SUM_IN_ONE_TYPE

typedef struct {
    int64_t n, ldx, ldy;
    real alpha;
} Shape;

/* A pair, not a masked vector, since the next entry may load what this one stores. */
typedef real pair __attribute__((vector_size(2 * sizeof(real)), aligned(sizeof(real)), may_alias));

INLINE void add_entry(uint32_t coordinate, real value, const real *x, real *y, const Shape shape) {
    x += (coordinate >> TILE_BITS) * shape.ldx;
    y += (uint16_t)coordinate * shape.ldy;
    value *= shape.alpha;
    int64_t k = 0;
    for (; k + 2 <= shape.n; k += 2) *(pair *)(y + k) += value * *(const pair *)(x + k);
    if (k < shape.n) y[k] += value * x[k];
}

INLINE void multiply_band(const RowBandCoo *A, const int32_t *starts, const real *x, real *y,
                       const Shape shape) {
    const uint32_t *coordinates = A->coordinates;
    const real *values = A->values;
    for (int64_t tile = 0; tile < A->tiles; tile++) {
        const real *part = x + (tile << TILE_BITS) * shape.ldx;
        int64_t j = starts[tile], end = starts[tile + 1];
#define ADD(k) add_entry(coordinates[j + k], values[j + k], part, y, shape);
        for (; j + 8 <= end; j += 8) {
            prefetch_entries(values + j, coordinates + j);
            EACH(ADD)
        }
        for (; j < end; j++) ADD(0)
    }
}

INLINE void multiply_bands(const RowBandCoo *A, const Dense *d, int64_t begin, int64_t end,
                        const Shape shape) {
    const real beta = d->beta;
    for (int64_t band = begin; band < end; band++) {
        real *y = (real *)d->y + A->edges[band] * shape.ldy;
        const int64_t size = (A->edges[band + 1] - A->edges[band]) * shape.ldy;
        for (int64_t at = 0; at < size; at += shape.ldy)
            for (int64_t k = at; k < at + shape.n; k++) y[k] = beta == 0 ? 0 : beta * y[k];
        multiply_band(A, A->starts + band * (A->tiles + 1), d->x, y, shape);
    }
}

void EXPORT(row_band_coo)(const void *A, const Dense *d, int64_t begin, int64_t end) {
    const bool contiguous = d->ldx == d->n && d->ldy == d->n && d->alpha == 1;
    if (contiguous && d->n == 1) multiply_bands(A, d, begin, end, (Shape){1, 1, 1, 1});
    else if (contiguous && d->n == 2) multiply_bands(A, d, begin, end, (Shape){2, 2, 2, 1});
    else multiply_bands(A, d, begin, end, (Shape){d->n, d->ldx, d->ldy, d->alpha});
}

#endif
