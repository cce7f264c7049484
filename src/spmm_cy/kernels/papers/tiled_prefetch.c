/* Stratum-Roofline's Algorithm 1: vector accumulators for each tile of the width, with prefetch.
 *
 * As published it drops the columns that do not fill a vector, which is all of them in a narrow
 * tile. Here they go to one more accumulator, `rest`, under a mask. */
#include "../../core/simd/vector.h"
#include "kernel.h"

enum { TILE, DISTANCE, HINT };

/* Accumulators have names because SVE's vectors cannot be in an array. */
#define EACH_SUM(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7)
enum { REGISTER_SUMS = 8 };

/* Computes columns k to k + width of row i. The first `held` vectors are summed in registers, and
 * any others in Y. `held` is a constant, so the unused accumulators are optimised away. */
HELPER void tile_of_row(const share s, ptrdiff_t i, ptrdiff_t k, int width, int held, hint level) {
    const ptrdiff_t distance = s.knobs[DISTANCE];
    const int lanes = vec_lanes(), odd = width % lanes;
    const int whole = held < REGISTER_SUMS ? held * lanes : width - odd;
    float *y = s.y + i * s.n + k;

#define START(t) vec sum##t = vec_zero();
    EACH_SUM(START)
    vec rest = vec_zero();
    for (int c = held * lanes; c < whole; c += lanes) vec_store(y + c, vec_zero());

    for (ptrdiff_t j = s.row_start[i], end = s.row_start[i + 1]; j < end; j++) {
        if (distance && j + distance < end) prefetch(s.x + s.column[j + distance] * s.n + k, level);
        const vec a = vec_broadcast(s.value[j]);
        const float *x = s.x + s.column[j] * s.n + k;
#define ADD(t) if (t < held) sum##t = vec_fma(a, vec_load(x + t * lanes), sum##t);
        EACH_SUM(ADD)
        for (int c = held * lanes; c < whole; c += lanes)
            vec_store(y + c, vec_fma(a, vec_load(x + c), vec_load(y + c)));
        if (odd) rest = vec_fma(a, vec_load_part(x + whole, odd, VEC_ANY_SPAN), rest);
    }

#define STORE(t) if (t < held) vec_store(y + t * lanes, sum##t);
    EACH_SUM(STORE)
    if (odd) vec_store_part(y + whole, rest, odd, VEC_ANY_SPAN);
}

HELPER void multiply(const share s, hint level) {
    const ptrdiff_t tile = s.knobs[TILE];
    for (ptrdiff_t i = s.rows.begin; i < s.rows.end; i++)
        for (ptrdiff_t k = 0; k < s.n; k += tile) {
            const int width = smaller(tile, s.n - k);
            switch (width / vec_lanes()) {
#define CASE(held) case held: tile_of_row(s, i, k, width, held, level); break;
                EACH_SUM(CASE)
            default: tile_of_row(s, i, k, width, REGISTER_SUMS, level);
            }
        }
}

KERNEL FOR_ISA(spmm_tiled_prefetch)(const share s) {
    WITH_CONSTANT_HINT(multiply, s, s.knobs[HINT]);
}
