/* From CSR, with 32-bit indices, to slices and back. */
#pragma once

#include "tuned.h"

/* The most windows that a matrix is cut into. */
int64_t most_windows(const Csr *A);

/* These decide the layout, in this order: they fill `windows`, `slices` (up to one a row), `order`
 * and `window_count`. The last window then gives the sizes of `columns` and `values`. */
void cut_windows(const Csr *A, Slices *S);
void cut_slices(const Csr *A, const Slices *S, int64_t window);
void join_windows(const Slices *S);

/* The edge between windows that is nearest to that share of the work. */
int64_t window_at(const Slices *S, double share);

/* Copies the entries, whose values have `itemsize` bytes, into the slices, or back out of them.
 * Without A's indices, the values alone go in. */
void fill_window(const Csr *A, const Slices *S, int64_t window, int itemsize);
void restore_window(const Csr *A, const Slices *S, int64_t window, int itemsize);
