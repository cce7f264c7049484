/* The register-tile kernel: a group's rows times up to four vectors, in twelve accumulators. */
#include "kernels/common.h"
#include "register_tiles.h"

#if SUM_OF_REALS

enum { TILE = 4 /* vectors */ };

typedef struct {
    const Run *run;
    const int32_t *columns;
    const a_t *values;
    int64_t row;
} Cursor;

#define EACH_PATTERN(f) f(1) f(2) f(3) f(4) f(5) f(6) f(7)
#define USES(row) (pattern >> (row) & 1)
#define PLACE(row) __builtin_popcount(pattern & ((1 << (row)) - 1)) /* among the column's values */

/* Multiplies one group by `vectors` vectors from `column` on, the last with `count` lanes in use.
 * A narrow tile gives its spare accumulators to every other column. Returns the next group. */
INLINE Cursor multiply_tile(const Dense *d, bool unscaled, Cursor at, int64_t column,
                            const int vectors, const int count, const int span, const bool whole) {
    const int lanes = vec_lanes(), prefetch = d->prefetch;
    const int sets = vectors > (VEC_FEW_REGISTERS ? 1 : 2) ? 1 : 2;
    /* The accumulators, three values and a vector of x take 16 registers. If a mask or a conversion
     * needs one too, hold two vectors of x instead, and load each value twice. */
    const bool crowded = VEC_FEW_REGISTERS && vectors == TILE && !(whole && IS_REAL(SPMM_X));
    const int together = crowded ? 2 : 1, paired = whole ? vectors : vectors - 1;
    const int64_t row_bytes = d->ldx * sizeof(x_t);
    const x_t *x = (const x_t *)d->x + column;
    EACH_OF_12(DECLARE_ACC)

/* Accumulator k belongs to row k / TILE. It is vector k % TILE % vectors of its set. */
#define COUNT(v) ((v) == vectors - 1 ? count : lanes)
#define VALUE(row) \
    (vectors > 2 ? vec_broadcast(values[PLACE(row)]) : value_from(values, PLACE(row)))
#define LOAD(v) \
    (IS_PAIRED(v, paired) ? load_x_paired(row, v) \
     : v < vectors        ? load_x_part(row + (v) * lanes, COUNT(v), span) \
                          : vec_zero())
#define ADD(k) \
    if (USES(k / TILE) && k % TILE / vectors == set && k % TILE % vectors / together == piece) \
        acc##k = vec_fma(VALUE(k / TILE), k % TILE % vectors % together ? second : first, acc##k);
#define PIECE(which) \
    if (which * together < vectors) { \
        const int piece = which; \
        const a_t *values = piece && crowded ? (const a_t *)opaque(at.values) : at.values; \
        const vec first = LOAD(piece * together), second = crowded ? LOAD(2 * piece + 1) : first; \
        EACH_OF_12(ADD) \
    }
#define COLUMN(which) { \
        const int set = which; \
        const x_t *row = row_of_x(x, *at.columns * row_bytes, vectors); \
        if (vectors > 2 && unlikely(prefetch)) \
            prefetch_span(row_of_x(x, at.columns[prefetch] * row_bytes, 1), vectors * lanes); \
        PIECE(0) PIECE(1) PIECE(2) PIECE(3) \
        at.values += PLACE(GROUP); \
        if (unlikely(++at.columns == end)) continue; \
    }
#define RUN(which) \
    case which: \
        for (const int pattern = which; likely(at.columns != end);) { \
            if (vectors <= 2 && unlikely(prefetch)) prefetch_entries(at.values, at.columns); \
            COLUMN(0) if (sets > 1) COLUMN(1) \
        } \
        break;
    Run run;
    while ((run = *at.run++) % PATTERNS) {
        const int32_t *end = at.columns + run / PATTERNS;
        switch (run % PATTERNS) { EACH_PATTERN(RUN) }
    }

#define FOLD(into, from) acc##into = vec_add(acc##into, acc##from);
    if (vectors == 1) { FOLD(0, 1) FOLD(4, 5) FOLD(8, 9) }
    if (vectors == 2 && sets == 2) {
        FOLD(0, 2) FOLD(1, 3) FOLD(4, 6) FOLD(5, 7) FOLD(8, 10) FOLD(9, 11)
    }
    UNZIP(0, paired, acc0, acc1) UNZIP(0, paired, acc4, acc5) UNZIP(0, paired, acc8, acc9)
    UNZIP(2, paired, acc2, acc3) UNZIP(2, paired, acc6, acc7) UNZIP(2, paired, acc10, acc11)

#define IS_RESULT(k) (k / TILE == row && k % TILE < vectors)
#define STREAM(k) if (IS_RESULT(k)) stream_y(y + k % TILE * lanes, acc##k);
#define STORE_RESULT(k) \
    if (IS_RESULT(k)) \
        store_result(d, unscaled, y + k % TILE * lanes, acc##k, COUNT(k % TILE), span);
#define ROW(which) \
    if (which < run / PATTERNS) { \
        const int row = which; \
        y_t *y = (y_t *)d->y + at.row++ * d->ldy + column; \
        if (vectors == TILE && d->stream) { EACH_OF_12(STREAM) } \
        else { EACH_OF_12(STORE_RESULT) } \
    }
    ROW(0) ROW(1) ROW(2)
    return at;
}

/* Multiplies the groups that start before row `end` by the first `width` columns, in full tiles. */
static NOINLINE void multiply_full_tiles(const Dense *d, Cursor at, int64_t end, int64_t width) {
    const bool unscaled = is_unscaled(d);
    for (Cursor next; at.row < end; at = next) {
        int64_t column = 0;
        do next = multiply_tile(d, unscaled, at, column, TILE, vec_lanes(), VEC_ANY_SPAN, true);
        while ((column += TILE * vec_lanes()) < width);
    }
}

/* Multiplies `full` columns in full tiles, and then a last tile of `vectors` vectors. */
INLINE void multiply_groups(const Dense *d, Cursor at, int64_t end, int64_t full,
                            const int vectors, const int count, const int span) {
    const bool unscaled = is_unscaled(d);
    while (at.row < end) {
        if (full) multiply_full_tiles(d, at, at.row + 1, full);
        at = multiply_tile(d, unscaled, at, full, vectors, count, span, false);
    }
}

#if SUM_IN_ONE_TYPE
typedef real quad __attribute__((vector_size(4 * sizeof(real)), aligned(sizeof(real)), may_alias));

/* In SpMV the lanes are a column's values. The rest hold the next column's, and are dropped. */
INLINE void multiply_vector(const Dense *d, Cursor at, int64_t end, const int64_t ldx) {
    const real *x = d->x, alpha = d->alpha, beta = d->beta;
    const bool prefetch = d->prefetch;
#define X(k) x[(int64_t)index_from(at.columns, 32, k) * ldx]
#define TERM(k) (*(const quad *)(at.values + k * PLACE(GROUP)) * X(k))
#define LANE(row) (USES(row) ? even[PLACE(row)] : 0)
#define SUM_RUN(which) \
    case which: { \
        const int pattern = which; \
        quad even = {0}, odd = {0}; \
        for (; at.columns + 4 <= stop; at.columns += 4, at.values += 4 * PLACE(GROUP)) { \
            if (unlikely(prefetch)) prefetch_entries(at.values, at.columns); \
            even += TERM(0) + TERM(2), odd += TERM(1) + TERM(3); \
        } \
        for (; at.columns < stop; at.columns++, at.values += PLACE(GROUP)) odd += TERM(0); \
        even += odd; \
        sums += (quad){LANE(0), LANE(1), LANE(2)}; \
        break; \
    }
    while (at.row < end) {
        quad sums = {0};
        Run run;
        while ((run = *at.run++) % PATTERNS) {
            const int32_t *stop = at.columns + run / PATTERNS;
            switch (run % PATTERNS) { EACH_PATTERN(SUM_RUN) }
        }
        for (int row = 0; row < GROUP && row < run / PATTERNS; row++) {
            real *y = (real *)d->y + at.row++ * d->ldy;
            *y = beta == 0 ? alpha * sums[row] : alpha * sums[row] + beta * *y;
        }
    }
}
#else
#define multiply_vector(d, at, end, ldx) __builtin_unreachable()
#endif

void EXPORT(register_tiles)(const void *matrix, const Dense *d, int64_t begin, int64_t end) {
    const RegisterTiles *A = matrix;
    const Band *first = A->bands + begin;
    Cursor at = {A->runs + first->run, A->columns + first->column,
                 (const a_t *)A->values + first->value, first->row};
    const int lanes = vec_lanes();
    const int64_t n = d->n, full = n / (TILE * lanes) * (TILE * lanes), stop = A->bands[end].row;
    const int vectors = (n - full + lanes - 1) / lanes, count = (n - 1) % lanes + 1;

#define CASE(k) \
    if (k < TILE && vectors == k + 1) \
        multiply_groups(d, at, stop, full, k + 1, count, VEC_ANY_SPAN);
    if (SUM_IN_ONE_TYPE && n == 1 && d->ldx == 1) multiply_vector(d, at, stop, 1);
    else if (SUM_IN_ONE_TYPE && n == 1) multiply_vector(d, at, stop, d->ldx);
    else if (n <= SPAN_128 && SPAN_128 < lanes) multiply_groups(d, at, stop, 0, 1, count, SPAN_128);
    else if (n == full) multiply_full_tiles(d, at, stop, full);
    else { EACH(CASE) }
    if (d->stream) vec_stream_fence();
}

#endif
