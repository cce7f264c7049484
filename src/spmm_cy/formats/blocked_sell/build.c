/* From CSR to blocked SELL and back. */
#include <string.h>

#include "blocked_sell.h"

#define INLINE static inline __attribute__((always_inline))

enum {
    ROW_BITS = 16,
    MAX_KEY = 0xFFFF, /* longer segments, which only duplicates allow, are left in any order */
};

/* A stable radix sort by the bits from `shift` on. It skips the leading digits that all share. */
static void sort_keys(uint32_t *keys, uint32_t *spare, int64_t count, int shift) {
    uint32_t differing = 0;
    for (int64_t i = 0; i < count; i++) differing |= keys[i] ^ keys[0];
    for (; shift < 32 && differing >> shift; shift += 8) {
        int32_t starts[256] = {0}, left = count;
        for (int64_t i = 0; i < count; i++) starts[keys[i] >> shift & 255]++;
        for (int digit = 255; digit >= 0; digit--) starts[digit] = left -= starts[digit];
        for (int64_t i = 0; i < count; i++) spare[starts[keys[i] >> shift & 255]++] = keys[i];
        memcpy(keys, spare, count * sizeof *keys);
    }
}

static bool are_sorted(const Csr *A, Span rows) {
    const int32_t *indptr = A->indptr, *columns = A->indices;
    int32_t signs = 0;
    for (int64_t row = rows.begin; row < rows.end; row++)
        for (int64_t j = indptr[row] + INT64_C(1), end = row_end(A, row); j < end; j++)
            signs |= columns[j] - columns[j - 1];
    return signs >= 0;
}

/* Lists the columns that the rows use, in order, and returns their number. A dense band has soon
 * used them all. */
static int64_t list_columns(const Csr *A, Span rows, Workspace work, uint32_t *list) {
    const int32_t *indptr = A->indptr, *columns = A->indices;
    int64_t count = 0;
    for (int64_t row = rows.begin; row < rows.end && count < A->cols; row++)
        for (int32_t j = indptr[row], end = row_end(A, row); j < end; j++) {
            const int32_t column = list[count] = columns[j];
            count += !work.places[column];
            work.places[column] = 1;
        }
    for (int64_t i = 0; i < count; i++) work.places[list[i]] = 0;
    sort_keys(list, work.spare, count, 0);
    return count;
}

/* Returns how many of a sorted row's entries lie in the columns up to `last`. */
static inline int32_t entries_up_to(const int32_t *columns, int32_t count, int32_t last) {
    if (count == 0 || columns[count - 1] <= last) return count;
    const int32_t *low = columns;
    for (; count > 1; count -= count / 2) low += low[count / 2] <= last ? count / 2 : 0;
    return low - columns + (*low <= last);
}

/* Copies a row's next `length` entries, from place j of CSR, to one lane of a slice. */
INLINE void fill_lane(const Csr *A, const BlockedSell *B, const int32_t *places, int64_t slot,
                      int64_t end, int64_t j, int64_t length, const int size) {
    const int32_t *columns = A->indices;
    const void *from = A->values;
    uint16_t *offsets = B->offsets;
    void *values = B->values;
    const int height = B->height;
    for (const int64_t stop = j + length; j < stop; j++, slot += height) {
        offsets[slot] = places[columns[j]];
        copy_value(values, slot, from, j, size);
    }
    for (; slot < end; slot += height) {
        offsets[slot] = 0;
        memset((char *)values + slot * size, 0, size);
    }
}

/* Lays out the rows' entries up to column `last`, moves `at` past them, and returns the slices. */
static int32_t cut_slices(const Csr *A, const BlockedSell *B, Span rows, int32_t last,
                          bool all_rows, Workspace work, uint32_t *keys, Band *at, bool fill) {
    const int32_t *columns = A->indices, row_count = rows.end - rows.begin;
    int32_t *lengths = work.next + row_count, used = 0;
    for (int32_t row = 0; row < row_count; row++) {
        const int32_t j = work.next[row], left = row_end(A, rows.begin + row) - j;
        const uint32_t length = lengths[row] = entries_up_to(columns + j, left, last);
        keys[used] = (length < MAX_KEY ? MAX_KEY - length : 0) << ROW_BITS | row;
        used += length || all_rows;
    }
    sort_keys(keys, work.spare, used, ROW_BITS);

    for (int32_t first = 0; first < used; first += B->height, at->slice++) {
        Slice slice = {0};
        int64_t longest = 0;
        for (int lane = 0; lane < B->height; lane++) {
            const int32_t row = first + lane < used ? (uint16_t)keys[first + lane] : row_count;
            if (row < row_count && lengths[row] > longest) longest = lengths[row];
            slice.rows[lane] = row;
        }
        slice.steps = (longest * B->height + STEP - 1) / STEP;
        const int64_t end = at->entry + (int64_t)slice.steps * STEP;
        for (int lane = 0; lane < B->height; lane++) {
            const int32_t row = slice.rows[lane], length = row < row_count ? lengths[row] : 0;
            const int32_t j = length ? work.next[row] : 0;
            if (length) work.next[row] += length;
#define FILL(size) fill_lane(A, B, work.places, at->entry + lane, end, j, length, size)
            if (fill) B->value_size == 4 ? FILL(4) : FILL(8);
        }
        if (fill) B->slices[at->slice] = slice;
        at->entry = end;
    }
    return (used + B->height - 1) / B->height;
}

static inline int64_t divided_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

/* Moves `at` past a band, and stores the band on the way if `fill` is set. */
static void lay_out(const Csr *A, const BlockedSell *B, Span rows, Workspace work, Band *at,
                    bool fill) {
    const int32_t *indptr = A->indptr;
    const int64_t count = list_columns(A, rows, work, work.keys), row_count = rows.end - rows.begin;
    const uint32_t *list = work.keys;

    /* Each band takes the smaller blocks if its rows are long enough for them. */
    int64_t blocks = divided_up(count, B->small_block), entries = 0;
    for (int64_t row = rows.begin; row < rows.end; row++) entries += row_end(A, row) - indptr[row];
    if (entries < MIN_SEGMENT * blocks * row_count) blocks = divided_up(count, B->large_block);
    blocks += !blocks;

    memcpy(work.next, indptr + rows.begin, row_count * sizeof *indptr);
    for (int64_t block = 0; block < blocks; block++, at->block++) {
        const int64_t first = count * block / blocks, end = count * (block + 1) / blocks;
        for (int64_t i = first; i < end && fill; i++) {
            B->columns[at->column + i] = list[i];
            work.places[list[i]] = (i - first + 1) * row_offset(B);
        }
        const bool all_rows = block == 0 || block == blocks - 1;
        const int32_t slices = cut_slices(A, B, rows, count ? list[end - 1] : 0, all_rows, work,
                                          work.keys + count, at, fill);
        if (fill) B->blocks[at->block] = (Block){end - first, slices};
    }
    for (int64_t i = 0; i < count && fill; i++) work.places[list[i]] = 0;
    at->column += count;
}

bool measure_band(const Csr *A, const BlockedSell *B, int64_t band, Workspace work) {
    Band *own = B->bands + band;
    const Span rows = {own->row, own[1].row};
    if (!are_sorted(A, rows)) return false;
    lay_out(A, B, rows, work, own, false);
    return true;
}

void fill_band(const Csr *A, const BlockedSell *B, int64_t band, Workspace work) {
    Band at = B->bands[band];
    lay_out(A, B, (Span){at.row, B->bands[band + 1].row}, work, &at, true);
}

/* Exchanges one lane with CSR's entries from place j on, and returns the place after them. */
INLINE int32_t exchange_lane(const Csr *A, const BlockedSell *B, const int32_t *columns,
                             int64_t slot, int64_t end, int32_t j, const int size) {
    const int shift = __builtin_ctz(row_offset(B)), height = B->height;
    const uint16_t *offsets = B->offsets;
    int32_t *indices = (int32_t *)A->indices;
    void *original = (void *)A->values, *values = B->values;
    for (; slot < end && offsets[slot]; slot += height, j++) {
        if (indices) indices[j] = columns[(offsets[slot] >> shift) - 1];
        if (indices) copy_value(original, j, values, slot, size);
        else copy_value(values, slot, original, j, size);
    }
    return j;
}

void exchange_band(const Csr *A, const BlockedSell *B, int64_t band, Workspace work) {
    Band at = B->bands[band];
    const Band *stop = B->bands + band + 1;
    memcpy(work.next, (const int32_t *)A->indptr + at.row, (stop->row - at.row) * sizeof(int32_t));
    for (const Block *block = B->blocks + at.block; block < B->blocks + stop->block; block++) {
        for (const int64_t last = at.slice + block->slices; at.slice < last; at.slice++) {
            const Slice *slice = B->slices + at.slice;
            const int64_t end = at.entry + (int64_t)slice->steps * STEP;
            for (int lane = 0; lane < B->height && slice->rows[lane] < stop->row - at.row; lane++) {
                int32_t *next = work.next + slice->rows[lane];
#define EXCHANGE(size) \
    exchange_lane(A, B, B->columns + at.column, at.entry + lane, end, *next, size)
                *next = B->value_size == 4 ? EXCHANGE(4) : EXCHANGE(8);
            }
            at.entry = end;
        }
        at.column += block->columns;
    }
}
