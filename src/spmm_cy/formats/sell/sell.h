/* SELL, sliced ELLPACK (Kreutzer et al.'s SELL-C-sigma). Within a window of consecutive rows, rows
 * are sorted by length and grouped into slices of `height` lanes. A slice is stored step by step:
 * the first entry of each lane, then the second. So its rows advance together, in one predictable
 * loop. */
#pragma once

#include "operands.h"

enum { SLICE_HEIGHT = 8 /* the gather kernel uses vec_lanes() */, MAX_GATHER_WIDTH = 4 };

typedef struct {
    uint32_t first_column;      /* its column indices are relative to this */
    uint32_t steps, full_steps; /* after the full steps, some lanes hold padding */
    uint8_t rows;               /* lanes in use. A single row is spread over all the lanes */
    bool in_order;              /* every lane is in use, and their rows are consecutive */
    uint8_t indices;            /* see Indices */
    bool shares_values;         /* its full steps have the same values, which are stored once */
} Slice;

/* A slice is *diagonal* if each step's columns are consecutive, as in a stencil. The gather kernel
 * then loads x whole, and only the first lane's columns are stored, in 32 bits. */
typedef enum { SHORT_INDICES, WIDE_INDICES, DIAGONAL } Indices;

/* Returns the 16-bit words that a step's columns take. */
static inline int column_words(Indices indices, int height) {
    return indices == DIAGONAL ? 2 : height << indices;
}

static inline uint32_t value_steps(const Slice *slice) {
    return slice->shares_values ? slice->steps - slice->full_steps + 1 : slice->steps;
}

/* Where a window starts in each array of Sell. One more marks the end. */
typedef struct {
    int64_t row, slice, column, value;
    int64_t work; /* before it, in entries */
} Window;

typedef struct {
    Window *windows;
    Slice *slices;
    uint16_t *order; /* each window's rows in slice order, relative to its first row */
    uint16_t *columns;
    void *values;
    int64_t window_count;
    int height;
    int value_size;
    bool gathers; /* it is for that kernel, whose slices may share values or be diagonal */
} Sell;

int64_t max_windows(const Csr *A, int threads);

/* Call these in order, on CSR with 32-bit indices. They fill `windows`, `slices` (at most one per
 * row), `order` and `window_count`. The last window then sizes `columns` and `values`. */
void cut_windows(const Csr *A, Sell *S, int threads);
void cut_slices(const Csr *A, const Sell *S, int64_t window);
void join_windows(const Sell *S);

/* These copy a window's entries into its slices, and back to CSR. If A's indices are NULL,
 * fill_window copies only the values. */
void fill_window(const Csr *A, const Sell *S, int64_t window);
void restore_window(const Csr *A, const Sell *S, int64_t window);
