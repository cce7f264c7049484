/* Stoch-Loopline's Algorithm 2: a window of rows "in flight". As published, the window is cleared
 * at once, and then each row is still finished before the next starts. */
#include "kernel.h"

enum { UNROLL, WINDOW };

HELPER void multiply(const share s, int unroll) {
    const ptrdiff_t window = s.knobs[WINDOW];
    for (ptrdiff_t first = s.rows.begin; first < s.rows.end; first += window) {
        const ptrdiff_t last = smaller(first + window, s.rows.end);
        for (ptrdiff_t i = first; i < last; i++) clear(s.y + i * s.n, s.n);
        for (ptrdiff_t i = first; i < last; i++)
            for (ptrdiff_t j = s.row_start[i], end = s.row_start[i + 1]; j < end; j++)
                add_row_unrolled(s.y + i * s.n, s.value[j], s.x + s.column[j] * s.n, s.n, unroll);
    }
}

KERNEL spmm_v3(const share s) { s.knobs[UNROLL] == 4 ? multiply(s, 4) : multiply(s, 8); }
