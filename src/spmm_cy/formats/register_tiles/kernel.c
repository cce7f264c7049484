/* The register-tile kernel: a group's rows times up to four vectors, or eight if there are 32
 * registers. */
#include "kernels/common.h"
#include "register_tiles.h"

#if SUM_OF_REALS

enum { TILE = 4 /* vectors */, WIDE_TILE = VEC_FEW_REGISTERS ? TILE : 2 * TILE };

typedef struct {
    const Run *run;
    const int32_t *columns;
    const a_t *values;
    int64_t row;
} Cursor;

typedef struct {
    const x_t *x;
    int64_t row_bytes;
    int prefetch;
} Panel;

#define EACH_OF_24(f) \
    EACH(f) f(8) f(9) f(10) f(11) f(12) f(13) f(14) f(15) f(16) f(17) f(18) f(19) f(20) f(21) \
    f(22) f(23)
#define EACH_PATTERN(f) f(1) f(2) f(3) f(4) f(5) f(6) f(7)
#define EACH_ROW(row) UNROLLED for (int row = 0; row < GROUP; row++)
#define USES(row) (pattern >> (row) & 1)
#define PLACE(row) __builtin_popcount(pattern & ((1 << (row)) - 1)) /* among the column's values */

/* A narrow tile gives its spare accumulators to every other column. */
INLINE int sets_of(const Tile tile) { return tile.vectors <= WIDE_TILE / 4 ? 2 : 1; }

/* Adds one column to the rows that use it. Vector v of a row is in *acc[row * WIDE_TILE + v]. */
INLINE void add_column(vec *const *acc, const x_t *x, const a_t *values, const int pattern,
                       const Tile tile) {
    /* The accumulators, three values and a vector of x take 16 registers. If a mask or a conversion
     * needs one too, hold two vectors of x instead, and load each value twice. */
    const bool crowded =
        VEC_FEW_REGISTERS && tile.vectors == TILE && !(tile.whole && IS_REAL(SPMM_X));
    const bool bound_by_loads = VEC_FEW_REGISTERS && tile.vectors <= 2;
    UNROLLED for (int v = 0; v < tile.vectors; v += 1 + crowded) {
        if (crowded && v) values = (const a_t *)opaque(values);
        const vec first = vec_in_register(load_vector(x, tile, v));
        const vec second = crowded ? vec_in_register(load_vector(x, tile, v + 1)) : first;
        EACH_ROW(row) if (USES(row)) {
            const vec value = bound_by_loads ? value_from(values, PLACE(row))
                                             : vec_broadcast(values[PLACE(row)]);
            vec *const *sums = acc + row * WIDE_TILE + v;
            *sums[0] = vec_fma(value, first, *sums[0]);
            if (crowded) *sums[1] = vec_fma(value, second, *sums[1]);
        }
    }
}

/* Adds the column at the cursor, and moves past it. */
INLINE void take_column(vec *const *acc, Cursor *at, const Panel panel, const int pattern,
                        const Tile tile) {
    if (tile.vectors > 2 && unlikely(panel.prefetch))
        prefetch_span(row_of_x(panel.x, at->columns[panel.prefetch] * panel.row_bytes, 1),
                      tile.vectors * vec_lanes());
    const x_t *row = row_of_x(panel.x, *at->columns++ * panel.row_bytes, tile.vectors);
    add_column(acc, row, at->values, pattern, tile);
    at->values += PLACE(GROUP);
}

INLINE void take_run(vec *const *acc, Cursor *at, const int32_t *end, const Panel panel,
                     const int pattern, const Tile tile) {
    do {
        if (tile.vectors <= 2 && unlikely(panel.prefetch))
            prefetch_entries(at->values, at->columns);
        take_column(acc, at, panel, pattern, tile);
        if (sets_of(tile) == 1) continue;
        if (unlikely(at->columns == end)) break;
        take_column(acc + tile.vectors, at, panel, pattern, tile);
    } while (likely(at->columns != end));
}

INLINE void store_row(const Dense *d, bool unscaled, y_t *y, vec *const *acc, const Tile tile) {
    if (sets_of(tile) > 1) EACH_VECTOR_OF(tile) *acc[v] = vec_add(*acc[v], *acc[tile.vectors + v]);
    if (tile.vectors >= TILE && d->stream) store_tile(d, unscaled, true, y, acc, tile);
    else store_tile(d, unscaled, false, y, acc, tile);
}

/* Multiplies one group by a tile of x from `column` on, and returns the next group. */
INLINE Cursor multiply_tile(const Dense *d, bool unscaled, Cursor at, int64_t column,
                            const Tile tile) {
    const Panel panel = {(const x_t *)d->x + column, d->ldx * sizeof(x_t), d->prefetch};
    EACH_OF_24(DECLARE_ACC)
    vec *const acc[] = {EACH_OF_24(ADDRESS_OF_ACC)};

#define RUN(pattern) case pattern: take_run(acc, &at, end, panel, pattern, tile); break;
    Run run;
    while ((run = *at.run++) % PATTERNS) {
        const int32_t *end = at.columns + run / PATTERNS;
        switch (run % PATTERNS) { EACH_PATTERN(RUN) }
    }
    EACH_ROW(row) if (row < run / PATTERNS) {
        y_t *y = (y_t *)d->y + at.row++ * d->ldy + column;
        store_row(d, unscaled, y, acc + row * WIDE_TILE, tile);
    }
    return at;
}

/* Multiplies the groups that start before row `end` by the first `width` columns, in full tiles. */
static NOINLINE void multiply_full_tiles(const Dense *d, Cursor at, int64_t end, int64_t width) {
    const bool unscaled = is_unscaled(d);
    const int lanes = vec_lanes();
#define TILES_OF(vectors) \
    for (; column + vectors * lanes <= width; column += vectors * lanes) \
        next = multiply_tile(d, unscaled, at, column, (Tile){vectors, lanes, VEC_ANY_SPAN, true});
    for (Cursor next = at; at.row < end; at = next) {
        int64_t column = 0;
        if (WIDE_TILE > TILE) TILES_OF(WIDE_TILE)
        TILES_OF(TILE)
    }
}

/* Multiplies `full` columns in full tiles, and then a last tile. */
INLINE void multiply_groups(const Dense *d, Cursor at, int64_t end, int64_t full,
                            const int vectors, const int count, const int span) {
    const bool unscaled = is_unscaled(d);
    while (at.row < end) {
        if (full) multiply_full_tiles(d, at, at.row + 1, full);
        at = multiply_tile(d, unscaled, at, full, (Tile){vectors, count, span, false});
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

#define CASE(k) if (vectors == k) multiply_groups(d, at, stop, full, k, count, VEC_ANY_SPAN);
    if (SUM_IN_ONE_TYPE && n == 1 && d->ldx == 1) multiply_vector(d, at, stop, 1);
    else if (SUM_IN_ONE_TYPE && n == 1) multiply_vector(d, at, stop, d->ldx);
    else if (n <= SPAN_128 && SPAN_128 < lanes) multiply_groups(d, at, stop, 0, 1, count, SPAN_128);
    else if (n == full) multiply_full_tiles(d, at, stop, full);
    else { CASE(1) CASE(2) CASE(3) CASE(4) }
    if (d->stream) vec_stream_fence();
}

#endif
