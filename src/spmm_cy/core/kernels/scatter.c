/* The kernel for CSC and COO: each entry adds a multiple of a row of x to a row of y.
 *
 * Every loop here adds a row's entries in their stored order, with the same rounding. So the
 * result is bit-identical whichever loop a block takes, a choice that depends on the threads. */
#include "common.h"

#if SUM_IN_ONE_TYPE || IS_COMPLEX(SPMM_A)

enum { RUN = 16 /* column indices written at once */, AHEAD = 12 /* entries */ };
enum { SHORT = 4 }; /* entries per column; with fewer, the branch at its end dominates */

typedef struct {
    const index_t *rows, *columns;
    const a_t *values;
    int count;
} Coordinates;

#if defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(__FP_FAST_FMA)
#define multiply_add BY_PRECISION(__builtin_fmaf, __builtin_fma)
#else
#define multiply_add(a, x, y) ((a) * (x) + (y))
#endif

INLINE bool is_vector(const Dense *d) {
    return !IS_COMPLEX(SPMM_A) && d->ldx == 1 && d->ldy == 1 && d->n == 1 && d->alpha == 1;
}

INLINE void fetch_row(const real *row, const int64_t n) {
    for (int64_t k = 0; k < n; k += VECS_PER_LINE * vec_lanes()) prefetch_l1(row + k);
}

/* Kernels for arbitrary entries, at any width */

/* Tails use 128-bit vectors, not masks, since the next entry may load what this one stores. */
typedef real piece __attribute__((vector_size(16), aligned(sizeof(real)), may_alias));

INLINE void axpy(a_t a, const real *x, real *y, const int64_t n) {
    const int lanes = vec_lanes();
    int64_t k = 0;
    for (; n > 1 && k + lanes <= n; k += lanes)
        vec_store(y + k, accumulate(vec_load(y + k), a, vec_load(x + k)));
#if IS_COMPLEX(SPMM_A)
    for (; k < n; k += 2) {
        const real re = multiply_add(-__imag__ a, x[k + 1], y[k]);
        const real im = multiply_add(__imag__ a, x[k], y[k + 1]);
        y[k] = multiply_add(__real__ a, x[k], re);
        y[k + 1] = multiply_add(__real__ a, x[k + 1], im);
    }
#else
    for (; k + SPAN_128 <= n; k += SPAN_128) *(piece *)(y + k) += a * *(const piece *)(x + k);
    for (int left = 1; left < SPAN_128 && k < n; left++, k++) y[k] = multiply_add(a, x[k], y[k]);
#endif
}

INLINE void add_entries(const Coordinates A, const Dense *d, const int64_t n, const int64_t ldx,
                        const int64_t ldy, const real alpha) {
    const real *x = d->x;
    real *y = d->y;
#define ADD(k) \
    axpy(alpha * A.values[j + k], x + A.columns[j + k] * ldx, y + A.rows[j + k] * ldy, n);
    int j = 0;
    if (n == 1)
        for (; j + 8 <= A.count; j += 8) { EACH(ADD) }
    else if (d->prefetch)
        for (; j + AHEAD < A.count; j++) {
            fetch_row(x + A.columns[j + AHEAD] * ldx, n), fetch_row(y + A.rows[j + AHEAD] * ldy, n);
            ADD(0)
        }
    for (; j < A.count; j++) ADD(0)
}

/* Runs of entries in one row or one column, which keep that row of y or x in registers */

#define IN_TILE(k, statement) if (k < vectors) statement;
#define AT(k) (k * vec_lanes())

INLINE void add_row_runs(const Coordinates A, const Dense *d, const int vectors) {
    const int64_t ldx = d->ldx, ldy = d->ldy, fetched = d->prefetch ? A.count - AHEAD : 0;
    const real alpha = d->alpha, *all_x = d->x;
    for (int j = 0; j < A.count;) {
        const index_t row = A.rows[j];
        real *y = (real *)d->y + row * ldy;
        EACH(DECLARE_ACC)
#define LOAD_Y(k) IN_TILE(k, acc##k = vec_load(y + AT(k)))
        EACH(LOAD_Y)
        do {
            if (j < fetched) fetch_row(all_x + A.columns[j + AHEAD] * ldx, AT(vectors));
            const real *x = all_x + A.columns[j] * ldx;
            const a_t a = alpha * A.values[j];
#define ADD_X(k) IN_TILE(k, acc##k = accumulate(acc##k, a, vec_load(x + AT(k))))
            EACH(ADD_X)
        } while (++j < A.count && A.rows[j] == row);
#define STORE_Y(k) IN_TILE(k, vec_store(y + AT(k), acc##k))
        EACH(STORE_Y)
    }
}

INLINE void add_row_runs_of_vector(const Coordinates A, const real *x, real *y) {
    for (int j = 0; j < A.count;) {
        const index_t row = A.rows[j];
        real sum = y[row];
        do sum = multiply_add(A.values[j], x[A.columns[j]], sum);
        while (++j < A.count && A.rows[j] == row);
        y[row] = sum;
    }
}

INLINE void add_columns(const Coo *A, const Dense *d, int64_t column, Span entries,
                        const int vectors) {
    const index_t *indptr = A->indptr, *rows = A->row;
    const a_t *values = A->values;
    const real alpha = d->alpha;
    const int64_t ldy = d->ldy, fetched = d->prefetch ? A->nnz - AHEAD : 0;
    real *all_y = d->y;
    for (int64_t j = entries.begin; j < entries.end; column++) {
        const real *x = (const real *)d->x + column * d->ldx;
#define LOAD_X(k) const vec x##k = k < vectors ? vec_load(x + AT(k)) : vec_zero();
        EACH(LOAD_X)
        for (const int64_t stop = smaller(indptr[column + 1], entries.end); j < stop; j++) {
            if (j < fetched) fetch_row(all_y + rows[j + AHEAD] * ldy, AT(vectors));
            real *y = all_y + rows[j] * ldy;
            const a_t a = alpha * values[j];
#define ADD_TO_Y(k) IN_TILE(k, vec_store(y + AT(k), accumulate(vec_load(y + AT(k)), a, x##k)))
            EACH(ADD_TO_Y)
        }
    }
}

INLINE void add_columns_of_vector(const Coo *A, int64_t column, Span entries, const real *x,
                                  real *y) {
    const index_t *indptr = A->indptr, *rows = A->row;
    const real *values = A->values;
    for (int64_t j = entries.begin; j < entries.end; column++) {
        const real factor = x[column];
        const int64_t stop = smaller(indptr[column + 1], entries.end);
#pragma GCC unroll 4
        for (; j < stop; j++) y[rows[j]] = multiply_add(values[j], factor, y[rows[j]]);
    }
}

/* A block of entries */

/* Calls `tile` with a constant, and returns, if the width is that many vectors. */
#define IF_TILE(tile, vectors) if (d->n == AT(vectors)) { tile(vectors); return; }
#define IF_ANY_TILE(tile) { IF_TILE(tile, 1) IF_TILE(tile, 2) IF_TILE(tile, 4) IF_TILE(tile, 8) }

static void add_block(const Coordinates A, const Dense *d, Span used) {
    /* If the rows ascend and are few for so many entries, assume that they come in runs. */
    const int64_t span = A.rows[A.count - 1] - A.rows[0] + 1;
    const int64_t run = 2 * span > used.end - used.begin ? A.count / span : 0;
#define ROW_RUNS(vectors) add_row_runs(A, d, vectors)
#define WIDTH(n) add_entries(A, d, n, d->ldx, d->ldy, d->alpha)
#define ENTRIES(vectors) WIDTH(AT(vectors))
    if (run >= 3) IF_ANY_TILE(ROW_RUNS)
    IF_TILE(ENTRIES, 1) IF_TILE(ENTRIES, 2) IF_TILE(ENTRIES, 4)
    if (is_vector(d) && run >= 12) add_row_runs_of_vector(A, d->x, d->y);
    else if (is_vector(d)) add_entries(A, d, 1, 1, 1, 1);
    else if (d->n == 2) WIDTH(2);
    else WIDTH(d->n);
}

/* Finds the column of a CSC entry by binary search. */
INLINE int64_t column_of(const Coo *A, int64_t entry) {
    const index_t *indptr = A->indptr;
    int64_t column = 0;
    for (int64_t left = A->cols; left > 1; left -= left / 2)
        column += indptr[column + left / 2] <= entry ? left / 2 : 0;
    return column;
}

/* Writes RUN indices and then steps back, which spares short columns an unpredictable branch. */
INLINE void expand_columns(const index_t *indptr, index_t column, int64_t first, int count,
                           index_t *columns) {
    for (int64_t at = 0, stop; at < count; at = stop, column++) {
        stop = indptr[column + 1] - first;
        for (int i = 0; i < RUN; i++) columns[at + i] = column;
        if (!likely(stop - at <= RUN))
            while ((at += RUN) < smaller(stop, count))
                for (int i = 0; i < RUN; i++) columns[at + i] = column;
    }
}

static void scatter(const Coo *A, const Dense *d, int64_t block, Span used, Span own) {
    index_t rows[BLOCK_ENTRIES], columns[BLOCK_ENTRIES + RUN];
    a_t values[BLOCK_ENTRIES];
    const int64_t first = block * BLOCK_ENTRIES, end = smaller(first + BLOCK_ENTRIES, A->nnz);
    const bool owns_all = own.begin <= used.begin && used.end <= own.end;
    Coordinates all = {(const index_t *)A->row + first, columns, (const a_t *)A->values + first,
                       end - first};
    if (A->indptr) {
        const index_t column = column_of(A, first);
#define COLUMNS(vectors) add_columns(A, d, column, (Span){first, end}, vectors)
        const index_t *indptr = A->indptr;
        const bool short_columns = indptr[smaller(column + BLOCK_ENTRIES / SHORT, A->cols)] < end;
        if (owns_all && is_vector(d) && !short_columns) {
            add_columns_of_vector(A, column, (Span){first, end}, d->x, d->y);
            return;
        }
        if (owns_all) IF_ANY_TILE(COLUMNS)
        expand_columns(A->indptr, column, first, all.count, columns);
    } else {
        all.columns = (const index_t *)A->col + first;
    }

    if (!owns_all) {
        int kept = 0;
        for (int j = 0; j < all.count; j++) {
            const index_t row = all.rows[j];
            rows[kept] = row, columns[kept] = all.columns[j], values[kept] = all.values[j];
            kept += (uint64_t)(row - own.begin) < (uint64_t)(own.end - own.begin);
        }
        all = (Coordinates){rows, columns, values, kept};
    }
    if (all.count) add_block(all, d, used);
}

static bool find_rows(const Coo *A, int64_t block, Span *used) {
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

/* Treats contiguous rows as one long row. */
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

#endif
