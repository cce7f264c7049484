/* A user's kernel, written by "Adding a kernel" in the manual of 6e729e1. */
#include "../isa/vector.h"
#include "kernel.h"

KERNEL FOR_ISA(spmm_mine)(const share s) {
    const int lanes = vec_lanes(), step = smaller(s.knobs[0], lanes);
    for (ptrdiff_t i = s.rows.begin; i < s.rows.end; i++)
        for (ptrdiff_t k = 0; k < s.n; k += step) {
            const int count = smaller(step, s.n - k);
            vec sum = vec_zero();
            for (ptrdiff_t j = s.row_start[i]; j < s.row_start[i + 1]; j++) {
                const real *x = s.x + s.column[j] * s.n + k;
                prefetch_l1(x);
                sum = vec_fma(vec_broadcast(s.value[j]), vec_load_part(x, count, VEC_ANY_SPAN), sum);
            }
            vec_store_part(s.y + i * s.n + k, sum, count, VEC_ANY_SPAN);
        }
}
