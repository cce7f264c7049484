/* Stoch-Loopline's K-blocked kernel, which the paper does not define. Ours takes A's columns in
 * blocks, so that each pass over the rows reads `block` rows of X. Unsorted rows lose that locality
 * but no entry: the last block takes whatever is left. */
#include "kernel.h"

enum { BLOCK };

KERNEL spmm_kblocked(const share s) {
    const ptrdiff_t block = s.knobs[BLOCK];
    int32_t *next_entry = s.scratch; /* of each row */
    for (ptrdiff_t i = s.rows.begin; i < s.rows.end; i++) {
        clear(s.y + i * s.n, s.n);
        next_entry[i] = s.row_start[i];
    }
    for (ptrdiff_t first = 0; first < s.cols; first += block)
        for (ptrdiff_t i = s.rows.begin; i < s.rows.end; i++) {
            ptrdiff_t j = next_entry[i];
            for (; j < s.row_start[i + 1] && s.column[j] < first + block; j++)
                add_row(s.y + i * s.n, s.value[j], s.x + s.column[j] * s.n, s.n);
            next_entry[i] = j;
        }
}
