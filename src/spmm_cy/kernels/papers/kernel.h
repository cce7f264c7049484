/* What the papers' kernels have in common. */
#pragma once

#include "share.h"

#define HELPER static inline __attribute__((always_inline))

/* Kernels are found by name, in the installed module and in each of the study's builds. */
#define KERNEL __attribute__((visibility("default"))) void

HELPER ptrdiff_t smaller(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

HELPER void clear(float *y, ptrdiff_t count) {
    for (ptrdiff_t k = 0; k < count; k++) y[k] = 0;
}

/* y += a x, left to the compiler's vectoriser. */
HELPER void add_row(float *restrict y, float a, const float *restrict x, ptrdiff_t count) {
    for (ptrdiff_t k = 0; k < count; k++) y[k] += a * x[k];
}

/* add_row, unrolled as in Stoch-Loopline. `unroll` is a constant, so the inner loop disappears. */
HELPER void add_row_unrolled(float *restrict y, float a, const float *restrict x, ptrdiff_t count,
                             int unroll) {
    ptrdiff_t k = 0;
    for (; k + unroll <= count; k += unroll)
        for (int t = 0; t < unroll; t++) y[k + t] += a * x[k + t];
    for (; k < count; k++) y[k] += a * x[k];
}

typedef enum { INTO_L1, INTO_L2, INTO_L3 } hint;

HELPER void prefetch(const float *p, hint level) {
    if (level == INTO_L1) __builtin_prefetch(p, 0, 3);
    if (level == INTO_L2) __builtin_prefetch(p, 0, 2);
    if (level == INTO_L3) __builtin_prefetch(p, 0, 1);
}

/* A hint is part of the instruction, so each gets its own copy of `body`. */
#define WITH_CONSTANT_HINT(body, s, level)  \
    ((level) == INTO_L1   ? body(s, INTO_L1) \
     : (level) == INTO_L2 ? body(s, INTO_L2) \
                          : body(s, INTO_L3))
