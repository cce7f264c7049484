/* The tuned kernel on CSC and COO: each entry adds a multiple of a row of x to a row of y. */
#include "common.h"

enum { RUN = 16 /* column indices written at once */, AHEAD = 12 /* entries */ };

typedef struct {
    const index_t *rows, *columns;
    const real *values;
    int count;
} Coordinates;

/* A short vector, not a masked long one: the next entry may load what this one stores. */
typedef real piece __attribute__((vector_size(16), aligned(sizeof(real)), may_alias));

INLINE void axpy(real a, const real *x, real *y, const int64_t n) {
    const int lanes = vec_lanes();
    int64_t k = 0;
    for (; n > 1 && k + lanes <= n; k += lanes)
        vec_store(y + k, vec_fma(vec_broadcast(a), vec_load(x + k), vec_load(y + k)));
    for (; k + SPAN_128 <= n; k += SPAN_128) *(piece *)(y + k) += a * *(const piece *)(x + k);
    for (int left = 1; left < SPAN_128 && k < n; left++, k++) y[k] += a * x[k];
}

INLINE void add_entries(const Coordinates A, const Dense *d, const int64_t n, const int64_t ldx,
                        const int64_t ldy, const real alpha) {
    const real *x = d->x;
    real *y = d->y;
#define ADD(k) axpy(alpha * A.values[j + k], x + A.columns[j + k] * ldx, y + A.rows[j + k] * ldy, n);
    int j = 0;
    if (n == 1)
        for (; j + 8 <= A.count; j += 8) { EACH(ADD) }
    else if (d->prefetch)
        for (; j + AHEAD < A.count; j++) {
            const real *later_x = x + A.columns[j + AHEAD] * ldx;
            const real *later_y = y + A.rows[j + AHEAD] * ldy;
            for (int64_t k = 0; k < n; k += VECS_PER_LINE * vec_lanes())
                prefetch_l1(later_x + k), prefetch_l1(later_y + k);
            ADD(0)
        }
    for (; j < A.count; j++) ADD(0)
}

/* Out of line: with one copy of each loop, an entry is rounded alike however it came here. */
static __attribute__((noinline)) void add_block(const Coordinates A, const Dense *d) {
    const int lanes = vec_lanes();
#define WIDTH(n) add_entries(A, d, n, d->ldx, d->ldy, d->alpha)
    if (d->ldx == 1 && d->ldy == 1 && d->n == 1 && d->alpha == 1) add_entries(A, d, 1, 1, 1, 1);
    else if (d->n == 2) WIDTH(2);
    else if (d->n == lanes) WIDTH(lanes);
    else if (d->n == 2 * lanes) WIDTH(2 * lanes);
    else if (d->n == 4 * lanes) WIDTH(4 * lanes);
    else WIDTH(d->n);
}

/* Writing a whole run, and stepping back, spares short columns a branch that none could predict. */
INLINE void expand_columns(const Entries *A, int64_t first, int count, index_t *columns) {
    const index_t *indptr = A->indptr;
    int64_t column = 0;
    for (int64_t left = A->cols; left > 1; left -= left / 2)
        column += indptr[column + left / 2] <= first ? left / 2 : 0;
    for (int64_t at = 0; at < count; column++) {
        const int64_t stop = smaller(indptr[column + 1] - first, count);
        do {
            for (int i = 0; i < RUN; i++) columns[at + i] = column;
        } while ((at += RUN) < stop);
        at = stop;
    }
}

static void scatter(const Entries *A, const Dense *d, int64_t block, Span used, Span own) {
    index_t rows[BLOCK_ENTRIES], columns[BLOCK_ENTRIES + RUN];
    real values[BLOCK_ENTRIES];
    const int64_t first = block * BLOCK_ENTRIES;
    Coordinates all = {(const index_t *)A->row + first, columns, (const real *)A->values + first,
                       smaller(A->nnz - first, BLOCK_ENTRIES)};
    if (A->indptr) expand_columns(A, first, all.count, columns);
    else all.columns = (const index_t *)A->col + first;

    if (used.begin < own.begin || used.end > own.end) {
        int kept = 0;
        for (int j = 0; j < all.count; j++) {
            const index_t row = all.rows[j];
            rows[kept] = row, columns[kept] = all.columns[j], values[kept] = all.values[j];
            kept += (uint64_t)(row - own.begin) < (uint64_t)(own.end - own.begin);
        }
        all = (Coordinates){rows, columns, values, kept};
    }
    add_block(all, d);
}

static bool find_rows(const Entries *A, int64_t block, Span *used) {
    const int64_t first = block * BLOCK_ENTRIES, end = smaller(first + BLOCK_ENTRIES, A->nnz);
    const unsigned_index_t *row = A->row, *col = A->col;
    unsigned_index_t low = -1, high = 0, last_column = 0;
    for (int64_t j = first; j < end; j++)
        low = row[j] < low ? row[j] : low, high = row[j] > high ? row[j] : high;
    for (int64_t j = first; j < end && !A->indptr; j++)
        last_column = col[j] > last_column ? col[j] : last_column;
    if ((index_t)(high | last_column) < 0) return false;
    *used = (Span){low, high + UINT64_C(1)};
    return (int64_t)high < A->rows && (int64_t)last_column < A->cols;
}

/* Contiguous rows are one long one. */
#define EACH_ROW(d, rows, contiguous) \
    for (int64_t row = rows.begin, step = (contiguous) ? rows.end - row : 1, n = step * d->n; \
         row < rows.end; row += step)

static void scale_rows(const Dense *d, Span rows) {
    const real beta = d->beta;
    EACH_ROW(d, rows, d->ldy == d->n) {
        real *y = (real *)d->y + row * d->ldy;
        if (beta == 0) memset(y, 0, n * sizeof *y);
        else for (int64_t k = 0; k < n; k++) y[k] *= beta;
    }
}

static void add_rows(const Dense *d, Span rows) {
    EACH_ROW(d, rows, d->ldy == d->n) {
        const real *x = (const real *)d->x + row * d->n;
        real *y = (real *)d->y + row * d->ldy;
        for (int64_t k = 0; k < n; k++) y[k] += x[k];
    }
}

const ScatterKernels EXPORT_BY_INDEX(scatter) = {find_rows, scatter, scale_rows, add_rows};
