/* A walk through the slices of one window. */
#pragma once

#include "common.h"

typedef struct {
    const uint16_t *order, *columns;
    const real *values;
    real *y; /* at the window's first row */
} Cursor;

INLINE Cursor open_window(const Slices *A, const Window *window, const Dense *d) {
    return (Cursor){A->order + window->row, A->columns + window->column,
                    (const real *)A->values + window->value, (real *)d->y + window->row * d->ldy};
}

INLINE void pass_slice(Cursor *at, const Slice *slice, int height) {
    at->order += slice->rows;
    at->values += (int64_t)slice->steps * height;
    at->columns += (int64_t)slice->steps * height << slice->far;
}
