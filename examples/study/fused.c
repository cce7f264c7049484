/* Adds several rows of X in each pass over a row of Y, which saves loads and stores of Y. */
#include "kernel.h"

/* `count` is a constant at each call, so the loop over entries is unrolled. */
HELPER void add_rows(const share s, float *restrict y, ptrdiff_t j, int count) {
    float a[4];
    const float *x[4];
    for (int e = 0; e < count; e++) {
        a[e] = s.value[j + e];
        x[e] = s.x + s.column[j + e] * s.n;
    }
    for (ptrdiff_t k = 0; k < s.n; k++) {
        float sum = y[k];
        for (int e = 0; e < count; e++) sum += a[e] * x[e][k];
        y[k] = sum;
    }
}

KERNEL spmm_fused(const share s) {
    const int entries = s.knobs[0];
    for (ptrdiff_t i = s.rows.begin; i < s.rows.end; i++) {
        float *y = s.y + i * s.n;
        ptrdiff_t j = s.row_start[i], end = s.row_start[i + 1];
        clear(y, s.n);
        for (; entries == 4 && j + 4 <= end; j += 4) add_rows(s, y, j, 4);
        for (; j + 2 <= end; j += 2) add_rows(s, y, j, 2);
        if (j < end) add_rows(s, y, j, 1);
    }
}
