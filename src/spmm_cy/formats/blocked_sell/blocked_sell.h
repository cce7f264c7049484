/* Blocked SELL. The columns that a band of rows uses are divided into blocks. The kernel copies a
 * block's rows of x, a panel at a time, into a buffer that fits a cache, and multiplies from there.
 *
 * Within a block, the rows are sorted by length and grouped into slices of `height` rows. A step
 * holds STEP entries, which belong to the slice's rows in turn. Padding multiplies zero by a row of
 * zeros. The first and the last block of a band list all its rows, and the others only the
 * rows that use them. */
#pragma once

#include "operands.h"

enum {
    STEP = 4,
    OFFSET_UNIT = 8, /* bytes; x86 can scale an index by that much for free */
    LOOKAHEAD = 8,   /* columns, and slices, that the kernel reads past the last */
    MIN_SEGMENT = 14, /* entries of a row in a block, to repay loading and storing its sums */
};

typedef struct {
    uint32_t steps;
    uint16_t rows[STEP]; /* in the band; an unused lane has the band's number of rows */
} Slice;

typedef struct {
    int32_t columns, slices;
} Block;

/* Where a band starts in each array of BlockedSell. One more marks the end. */
typedef struct {
    int64_t row, block, column, slice, entry;
} Band;

typedef struct {
    Band *bands;
    Block *blocks;
    int32_t *columns; /* of each block, in ascending order */
    Slice *slices;
    uint16_t *offsets; /* of each entry's row of x in the buffer, whose first row is the zeros */
    void *values;
    int value_size, panel, height;
    int small_block, large_block; /* the columns that fit L1, and L2 */
    int64_t buffer_bytes;         /* of the scratch; the band's partial sums come after it */
} BlockedSell;

static inline int row_offset(const BlockedSell *B) {
    return B->panel * B->value_size / OFFSET_UNIT;
}

/* A thread's memory for building. `places` has a zero for each column of A, before and after. */
typedef struct {
    int32_t *places;
    uint32_t *keys, *spare; /* one more than a band has columns and rows */
    int32_t *next;          /* two for each row of a band */
} Workspace;

/* Takes CSR with 32-bit indices. Sets the band's sizes in place of its starts, except for `row`.
 * Returns false if one of its rows is unsorted. */
bool measure_band(const Csr *A, const BlockedSell *B, int64_t band, Workspace work);
void fill_band(const Csr *A, const BlockedSell *B, int64_t band, Workspace work);

/* Writes a band back to CSR or, if A's indices are NULL, loads its values from CSR. */
void exchange_band(const Csr *A, const BlockedSell *B, int64_t band, Workspace work);
