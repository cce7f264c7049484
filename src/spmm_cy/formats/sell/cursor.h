/* A position in the slices of one window. */
#pragma once

#include "kernels/common.h"
#include "sell.h"

typedef struct {
    const uint16_t *order, *columns;
    const a_t *values;
    y_t *y; /* at the window's first row */
} Cursor;

INLINE Cursor open_window(const Sell *A, const Window *window, const Dense *d) {
    return (Cursor){A->order + window->row, A->columns + window->column,
                    (const a_t *)A->values + window->value, (y_t *)d->y + window->row * d->ldy};
}

INLINE void pass_slice(Cursor *at, const Slice *slice, int height, const bool gathers) {
    at->order += slice->rows;
    at->values += (int64_t)(gathers ? value_steps(slice) : slice->steps) * height;
    at->columns += (int64_t)slice->steps *
                   (gathers ? column_words(slice->indices, height) : height << slice->indices);
}
