/* Copying a panel of x into contiguous, aligned rows. */
#include "common.h"

enum { BLOCK = 32 /* rows transposed at a time, when x is stored by columns */ };

void EXPORT(pack)(void *panel, int64_t ld, const void *x, int64_t row_stride,
                  int64_t column_stride, int64_t rows, int64_t n) {
    x_t *to = panel;
    const x_t *from = x;
    const int lanes = vec_lanes();

    if (column_stride == 1) {
        const int64_t whole = (n - 1) / lanes * lanes;
        const int ahead = 8 + 2048 / n;
        for (int64_t row = 0; row < rows; row++, to += ld, from += row_stride) {
            for (int64_t k = 0; k < whole; k += lanes) {
                prefetch_l2(from + ahead * row_stride + k);
                copy_x(to + k, from + k, lanes);
            }
            prefetch_l2(from + ahead * row_stride + whole);
            prefetch_l2(from + ahead * row_stride + n - 1);
            copy_x(to + whole, from + whole, n - whole);
        }
        return;
    }
    for (int64_t first = 0; first < rows; first += BLOCK) {
        const int64_t stop = first + BLOCK < rows ? first + BLOCK : rows;
        for (int64_t k = 0; k < n; k++)
            for (int64_t row = first; row < stop; row++)
                to[row * ld + k] = from[row * row_stride + k * column_stride];
    }
}

int EXPORT(lanes)(void) { return vec_lanes(); }
