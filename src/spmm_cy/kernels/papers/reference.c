/* Stratum-Roofline's reference kernel: loops over rows, then entries, then the width. */
#include "kernel.h"

KERNEL spmm_reference(const share s) {
    for (ptrdiff_t i = s.rows.begin; i < s.rows.end; i++) {
        float *y = s.y + i * s.n;
        clear(y, s.n);
        for (ptrdiff_t j = s.row_start[i], end = s.row_start[i + 1]; j < end; j++)
            add_row(y, s.value[j], s.x + s.column[j] * s.n, s.n);
    }
}
