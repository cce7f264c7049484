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
    uint16_t rows;              /* lanes in use. A single row is spread over all the lanes */
    bool wide_index;            /* its columns take 32 bits, not 16 */
} Slice;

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
} Sell;

int64_t max_windows(const Csr *A, int threads);

/* Call these in order, on CSR with 32-bit indices. They fill `windows`, `slices` (at most one per
 * row), `order` and `window_count`. The last window then sizes `columns` and `values`. */
void cut_windows(const Csr *A, Sell *S, int threads);
void cut_slices(const Csr *A, const Sell *S, int64_t window);
void join_windows(const Sell *S);

/* These copy a window's entries into its slices, and back to CSR. Values have `itemsize` bytes. If
 * A's indices are NULL, fill_window copies only the values. */
void fill_window(const Csr *A, const Sell *S, int64_t window, int itemsize);
void restore_window(const Csr *A, const Sell *S, int64_t window, int itemsize);

Partition partition_windows;
