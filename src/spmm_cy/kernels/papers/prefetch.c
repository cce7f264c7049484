/* Stratum-Roofline's reference kernel, prefetching the row of X `distance` entries ahead. As
 * published, it prefetches one line of that row, and never past the end of the sparse row. */
#include "kernel.h"

enum { DISTANCE, HINT };

HELPER void multiply(const share s, hint level) {
    const ptrdiff_t distance = s.knobs[DISTANCE];
    for (ptrdiff_t i = s.rows.begin; i < s.rows.end; i++) {
        float *y = s.y + i * s.n;
        clear(y, s.n);
        for (ptrdiff_t j = s.row_start[i], end = s.row_start[i + 1]; j < end; j++) {
            if (distance && j + distance < end) prefetch(s.x + s.column[j + distance] * s.n, level);
            add_row(y, s.value[j], s.x + s.column[j] * s.n, s.n);
        }
    }
}

KERNEL spmm_prefetch(const share s) { WITH_CONSTANT_HINT(multiply, s, s.knobs[HINT]); }
