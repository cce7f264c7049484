/* Stoch-Loopline's Algorithm 1: row-parallel, and unrolled over the width. With a distance it is
 * the paper's prefetch ablation, which names no hint, so this uses the builtin's default. */
#include "kernel.h"

enum { UNROLL, DISTANCE };

HELPER void multiply(const share s, int unroll) {
    const ptrdiff_t distance = s.knobs[DISTANCE];
    for (ptrdiff_t i = s.rows.begin; i < s.rows.end; i++) {
        float *y = s.y + i * s.n;
        clear(y, s.n);
        for (ptrdiff_t j = s.row_start[i], end = s.row_start[i + 1]; j < end; j++) {
            if (distance && j + distance < end)
                prefetch(s.x + s.column[j + distance] * s.n, INTO_L1);
            add_row_unrolled(y, s.value[j], s.x + s.column[j] * s.n, s.n, unroll);
        }
    }
}

KERNEL spmm_v1(const share s) { s.knobs[UNROLL] == 4 ? multiply(s, 4) : multiply(s, 8); }
