/* What a kernel is given: one thread's share of Y = A X. A is CSR; X and Y are row-major. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    ptrdiff_t begin, end;
} range;

typedef struct {
    const int32_t *row_start, *column;
    const float *value, *x;
    float *y;
    ptrdiff_t cols, n;
    const int32_t *knobs; /* in the registry's order */
    void *scratch;        /* of the size that the registry asks for; one for the whole team */

    range rows;                  /* of A and Y: this thread's work */
    range x_rows;                /* its part of any work on X */
    void (*wait_for_team)(void); /* returns once every thread has called it */
} share;
