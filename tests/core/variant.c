/* One product by the CSR kernel or the SELL kernel, on a packed copy of x. */
#include <stdlib.h>

#include "kernels/common.h"
#include "sell.h"

extern Multiply EXPORT(csr32);
extern Multiply EXPORT(sell);
extern Pack EXPORT(pack);

void multiply(int as_sell, const void *indptr, const void *indices, const a_t *values, const x_t *x,
              y_t *y, int rows, int cols, int n) {
    const Csr A = {indptr, indices, values, rows, cols, ((const int32_t *)indptr)[rows], INT64_MAX};
    x_t packed[cols * n];
    EXPORT(pack)(packed, n, x, n, 1, cols, n);
    const Dense dense = {packed, y, n, n, n, .alpha = 2, .beta = 1, .prefetch = 2};
    if (!as_sell) {
        EXPORT(csr32)(&A, &dense, 0, rows);
        return;
    }

    Window windows[2]; /* the matrix is small */
    Slice slices[rows];
    uint16_t order[rows], columns[SLICE_HEIGHT * (A.nnz + rows)];
    a_t sliced[SLICE_HEIGHT * (A.nnz + rows)];
    Sell S = {windows, slices, order, columns, sliced, .height = SLICE_HEIGHT,
              .value_size = sizeof(a_t)};
    cut_windows(&A, &S, 1), cut_slices(&A, &S, 0), join_windows(&S);
    fill_window(&A, &S, 0);
    EXPORT(sell)(&S, &dense, 0, 1);
}
