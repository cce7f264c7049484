/* Stoch-Loopline's tiling and packing: the threads copy a tile of X's columns into a contiguous
 * panel, and multiply by that. */
#include "kernel.h"

enum { TILE };

KERNEL spmm_packed(const share s) {
    const ptrdiff_t tile = s.knobs[TILE];
    float *panel = s.scratch;
    for (ptrdiff_t k = 0; k < s.n; k += tile) {
        const ptrdiff_t width = smaller(tile, s.n - k);
        for (ptrdiff_t r = s.x_rows.begin; r < s.x_rows.end; r++)
            for (ptrdiff_t c = 0; c < width; c++) panel[r * width + c] = s.x[r * s.n + k + c];
        s.wait_for_team();

        for (ptrdiff_t i = s.rows.begin; i < s.rows.end; i++) {
            float *y = s.y + i * s.n + k;
            clear(y, width);
            for (ptrdiff_t j = s.row_start[i], end = s.row_start[i + 1]; j < end; j++)
                add_row(y, s.value[j], panel + s.column[j] * width, width);
        }
        s.wait_for_team();
    }
}
