/* When spmv.c applies. */
#pragma once

#include "operands.h"

enum { ROWS_IN_GROUP = 16, BYTES_IN_PASS = 16 << 10, MIN_SEGMENT = 48 /* entries */ };

/* Returns the passes in which to take each row, or 0 if passes would not pay. */
static inline int64_t passes_over(const Csr *A, int itemsize) {
    const int64_t passes = 1 + A->cols / (BYTES_IN_PASS / itemsize);
    return passes > 2 && A->nnz / MIN_SEGMENT / passes >= A->rows ? passes : 0;
}
