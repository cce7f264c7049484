/* Stratum-Roofline's tiled kernel: a row of A is read again for each tile of the width. */
#include "kernel.h"

enum { TILE };

KERNEL spmm_tiled(const share s) {
    const ptrdiff_t tile = s.knobs[TILE];
    for (ptrdiff_t i = s.rows.begin; i < s.rows.end; i++)
        for (ptrdiff_t k = 0; k < s.n; k += tile) {
            const ptrdiff_t width = smaller(tile, s.n - k);
            float *y = s.y + i * s.n + k;
            clear(y, width);
            for (ptrdiff_t j = s.row_start[i], end = s.row_start[i + 1]; j < end; j++)
                add_row(y, s.value[j], s.x + s.column[j] * s.n + k, width);
        }
}
