/* From CSR to register tiles and back. */
#include <string.h>

#include "register_tiles.h"

#define INLINE static inline __attribute__((always_inline))

enum { COMPARED = 24 /* entries */, RUN_COST = 4 /* loads of x */ };

static inline int entries_of(int pattern) { return 0x32212110 >> 4 * pattern & 3; }

/* Estimates the loads that a row saves by joining the next. */
static float gain_of_joining(const Csr *A, int64_t row) {
    const int32_t *indptr = A->indptr;
    const int32_t *a = (const int32_t *)A->indices + indptr[row];
    const int32_t *b = (const int32_t *)A->indices + indptr[row + 1];
    const int64_t in_a = row_end(A, row) - indptr[row];
    const int64_t in_b = row_end(A, row + 1) - indptr[row + 1];
    if (in_a == in_b && !memcmp(a, b, in_a * sizeof *a)) return in_a + RUN_COST;
    int64_t i = 0, j = 0, shared = 0;
    while (i < in_a && j < in_b && i + j < 2 * COMPARED) {
        const int32_t p = a[i], q = b[j];
        shared += p == q, i += p <= q, j += q <= p;
    }
    return i < in_a && j < in_b ? (float)shared * (in_a + in_b) / (i + j) : shared;
}

/* Working back from the last row finds the groups that gain most. */
static void choose_heights(const Csr *A, Span rows, uint8_t *heights) {
    const int count = rows.end - rows.begin;
    float gains[MAX_BAND_ROWS], best_from[MAX_BAND_ROWS + 1];
    best_from[count] = 0;
    for (int i = count - 1; i >= 0; i--) {
        gains[i] = i + 1 < count ? gain_of_joining(A, rows.begin + i) : 0;
        best_from[i] = -1;
        float within = 0;
        for (int height = 1; height <= GROUP && i + height <= count; height++) {
            if (within + best_from[i + height] >= best_from[i])
                best_from[i] = within + best_from[i + height], heights[i] = height;
            within += gains[i + height - 1];
        }
    }
}

/* Finds where each row of a group starts and ends in CSR, and returns their entries. */
INLINE int64_t open_group(const Csr *A, int64_t row, int height, int32_t *next, int32_t *ends) {
    int64_t entries = 0;
    for (int k = 0; k < GROUP; k++) {
        next[k] = k < height ? ((const int32_t *)A->indptr)[row + k] : 0;
        ends[k] = k < height ? row_end(A, row + k) : 0;
        entries += ends[k] - next[k];
    }
    return entries;
}

/* Rows are merged as if sorted. If they are not, they only share less. */
Band group_rows(const Csr *A, Span rows, uint8_t *heights, uint8_t *patterns) {
    const int32_t *indptr = A->indptr, *columns = A->indices;
    Band sizes = {.row = rows.begin};
    choose_heights(A, rows, heights);
    for (int64_t row = rows.begin; row < rows.end; row += heights[row - rows.begin]) {
        int32_t next[GROUP], ends[GROUP];
        const int height = heights[row - rows.begin];
        const int64_t entries = open_group(A, row, height, next, ends);
        uint8_t *const first = patterns + (indptr[row] - indptr[rows.begin]), *pattern = first;
        const int32_t length = ends[0] - next[0], last_length = ends[height - 1] - next[height - 1];
        int seen = 0; /* a bit for each pattern; identical rows have only one, and need no merge */
        if (length && last_length == length && entries == (int64_t)length * height &&
            !memcmp(columns + next[0], columns + ends[0], (entries - length) * sizeof *columns)) {
            memset(pattern, (1 << height) - 1, length);
            pattern += length, seen = 2;
        } else {
            for (int64_t left = entries; left; left -= entries_of(*pattern++)) {
                uint32_t heads[GROUP], least = UINT32_MAX;
                for (int k = 0; k < GROUP; k++) {
                    heads[k] = next[k] < ends[k] ? columns[next[k]] : UINT32_MAX;
                    least = heads[k] < least ? heads[k] : least;
                }
                int bits = 0;
                for (int k = 0; k < GROUP; k++)
                    bits |= (heads[k] == least) << k, next[k] += heads[k] == least;
                *pattern = bits, seen |= 1 << bits;
            }
        }
        sizes.run += __builtin_popcount(seen) + 1;
        sizes.column += pattern - first, sizes.value += entries;
    }
    return sizes;
}

INLINE void copy_groups(const Csr *A, const RegisterTiles *T, const Band *band, const Copy copy,
                        const int size) {
    int32_t *indices = (int32_t *)A->indices, *columns = T->columns;
    void *original = (void *)A->values, *values = T->values;
    for (Band at = *band; at.row < band[1].row; at.row += T->heights[at.row]) {
        int32_t next[GROUP], ends[GROUP];
        const int64_t entries = open_group(A, at.row, T->heights[at.row], next, ends);
        const uint8_t *patterns = T->patterns + next[0], *end = patterns;
        int64_t lengths[PATTERNS] = {0}, column[PATTERNS], value[PATTERNS];
        for (int64_t left = entries; left; left -= entries_of(*end++)) lengths[*end]++;
        for (int pattern = PATTERNS - 1; pattern; pattern--) {
            if (copy == FILL && lengths[pattern])
                T->runs[at.run++] = lengths[pattern] << GROUP | pattern;
            column[pattern] = at.column, at.column += lengths[pattern];
            value[pattern] = at.value, at.value += lengths[pattern] * entries_of(pattern);
        }
        if (copy == FILL) T->runs[at.run++] = T->heights[at.row] << GROUP;

        for (; patterns < end; patterns++) {
            const int pattern = *patterns;
            const int64_t place = column[pattern]++;
            int64_t slot = value[pattern];
            for (int k = 0; k < GROUP; k++) {
                if (!(pattern >> k & 1)) continue;
                const int32_t j = next[k]++;
                if (copy == FILL) columns[place] = indices[j];
                if (copy == RESTORE) indices[j] = columns[place];
                if (copy == RESTORE) copy_value(original, j, values, slot++, size);
                else copy_value(values, slot++, original, j, size);
            }
            value[pattern] = slot;
        }
    }
}

void copy_band(const Csr *A, const RegisterTiles *T, int64_t band, Copy copy) {
#define COPY(copy) \
    (T->value_size == 4 ? copy_groups(A, T, T->bands + band, copy, 4) \
                        : copy_groups(A, T, T->bands + band, copy, 8))
    copy == FILL ? COPY(FILL) : copy == REFILL ? COPY(REFILL) : COPY(RESTORE);
}
