/* From CSR to SELL and back. */
#include "sell.h"

#include <string.h>

enum {
    /* A longer window needs less padding. A shorter one keeps neighbours, which share rows of x,
     * together, and is a finer grain of work. */
    WINDOW_ROWS = 1024,
    WINDOW_ENTRIES = 32768,
    ROW_COST = 2,
    MIN_SHARE = 4000, /* of work; a product that gives a thread less does not use them all */
    SLICE_COST = 12, /* what starting a slice and ending it costs, in entries */
};

static inline uint32_t row_length(const Csr *A, int64_t row) {
    return row_end(A, row) - ((const int32_t *)A->indptr)[row];
}

/* A slice of odd height may leave the next one's 32-bit columns at any even address. */
typedef uint32_t word __attribute__((aligned(2)));

/* Values move as bits, so that one body serves all types. */
static inline uint64_t get(const void *array, int64_t i, int size) {
    return size == 2   ? ((const uint16_t *)array)[i]
           : size == 4 ? ((const word *)array)[i]
                       : ((const uint64_t *)array)[i];
}

static inline void set(void *array, int64_t i, int size, uint64_t bits) {
    if (size == 2) ((uint16_t *)array)[i] = bits;
    else if (size == 4) ((word *)array)[i] = bits;
    else ((uint64_t *)array)[i] = bits;
}

int64_t max_windows(const Csr *A, int threads) {
    return A->rows / WINDOW_ROWS + A->nnz / WINDOW_ENTRIES + threads + 1;
}

/* A stable radix sort of 0 .. count - 1, longest first. */
static void sort_by_length(const uint32_t *lengths, int count, uint16_t *order) {
    uint16_t before[WINDOW_ROWS];
    uint32_t bits = 0;
    for (int i = 0; i < count; i++) order[i] = i, bits |= lengths[i];
    for (int shift = 0; shift < 32 && bits >> shift; shift += 6) {
#define DIGIT(row) (lengths[row] >> shift & 63)
        int starts[64] = {0}, left = count;
        for (int i = 0; i < count; i++) starts[DIGIT(i)]++;
        for (int digit = 0; digit < 64; digit++) starts[digit] = left -= starts[digit];
        memcpy(before, order, count * sizeof *order);
        for (int i = 0; i < count; i++) order[starts[DIGIT(before[i])]++] = before[i];
    }
}

/* For each place in the sorted rows, how many rows the slice that starts there should take: a full
 * height, or one, if padding the others to its length costs more than spreading it over the
 * lanes. Working back from the end finds the cheapest cover. */
static void choose_slices(const uint32_t *lengths, const uint16_t *order, int count, int height,
                          uint8_t *take) {
    int64_t cost_from[WINDOW_ROWS + 1];
    cost_from[count] = 0;
    for (int i = count - 1; i >= 0; i--) {
        int rows = count - i < height ? count - i : height;
        int64_t length = lengths[order[i]];
        int64_t together = length * height + cost_from[i + rows];
        int64_t alone = length + height + cost_from[i + 1];
        take[i] = alone < together ? 1 : rows;
        cost_from[i] = SLICE_COST + (alone < together ? alone : together);
    }
}

static Slice describe_slice(const Csr *A, int64_t first_row, const uint16_t *order, int rows,
                            int height) {
    const int32_t *indptr = A->indptr, *columns = A->indices;
    const bool any_fits = A->cols <= UINT16_MAX + 1;
    int32_t low = any_fits ? 0 : INT32_MAX, high = 0;
    uint32_t longest = row_length(A, first_row + order[0]), length = 0;
    bool in_order = rows == height && rows > 1;
    for (int lane = 0; lane < rows; lane++) {
        const int32_t *row = columns + indptr[first_row + order[lane]];
        in_order &= order[lane] == order[0] + lane;
        length = row_length(A, first_row + order[lane]);
        for (uint32_t j = 0; j < length && !any_fits; j++) {
            low = row[j] < low ? row[j] : low;
            high = row[j] > high ? row[j] : high;
        }
    }
    return (Slice){
        .first_column = longest ? low : 0,
        .steps = rows == 1 ? (longest + height - 1) / height : longest,
        .full_steps = rows == 1 ? longest / height : length, /* unused lanes are never stored */
        .rows = rows,
        .in_order = in_order,
        .indices = high - low > UINT16_MAX ? WIDE_INDICES : SHORT_INDICES,
    };
}

/* Says whether each row has one value, as in a graph without weights. Most fail at once. */
static bool has_constant_rows(const Csr *A, int64_t first_row, const uint16_t *order, int rows,
                              int size) {
    const int32_t *indptr = A->indptr;
    for (int lane = 0; lane < rows; lane++) {
        const char *row = (const char *)A->values + (int64_t)indptr[first_row + order[lane]] * size;
        if (memcmp(row, row + size, (int64_t)(row_length(A, first_row + order[lane]) - 1) * size))
            return false;
    }
    return true;
}

static bool is_diagonal(const Csr *A, int64_t first_row, const uint16_t *order,
                        const Slice *slice) {
    const int32_t *indptr = A->indptr, *columns = A->indices;
    const int32_t *first = columns + indptr[first_row + order[0]];
    for (int lane = 1; lane < slice->rows; lane++) {
        const int32_t *row = columns + indptr[first_row + order[lane]];
        int32_t differences = 0;
        for (uint32_t j = 0; j < slice->steps; j++) differences |= (row[j] - first[j]) ^ lane;
        if (differences) return false;
    }
    return true;
}

/* A window also ends where a thread's share does, since a share may be only a few windows. */
void cut_windows(const Csr *A, Sell *S, int threads) {
    int64_t row = 0, work = 0, total = ROW_COST * A->rows;
    for (int64_t i = 0; i < A->rows; i++) total += row_length(A, i);
    if (total < (int64_t)MIN_SHARE * threads) threads = 1;

    for (S->window_count = 0; row < A->rows; S->window_count++) {
        S->windows[S->window_count] = (Window){.row = row, .work = work};
        const int64_t share_end = ((work * threads / total + 1) * total + threads - 1) / threads;
        for (int64_t count = 0, entries = 0; work < share_end && count < WINDOW_ROWS &&
                                             (entries < WINDOW_ENTRIES || count % S->height);
             count++) {
            const int64_t length = row_length(A, row++);
            entries += length, work += length + ROW_COST;
        }
    }
    S->windows[S->window_count] = (Window){.row = row, .work = work};
}

/* Until join_windows, a Window holds sizes, not offsets, and its slices start at its first row. */
void cut_slices(const Csr *A, const Sell *S, int64_t window) {
    uint32_t lengths[WINDOW_ROWS];
    uint8_t take[WINDOW_ROWS];
    Window *own = S->windows + window;
    const int count = own[1].row - own->row;
    for (int i = 0; i < count; i++) lengths[i] = row_length(A, own->row + i);

    uint16_t *order = S->order + own->row;
    sort_by_length(lengths, count, order);
    choose_slices(lengths, order, count, S->height, take);
    for (int i = 0; i < count; i += take[i]) {
        Slice slice = describe_slice(A, own->row, order + i, take[i], S->height);
        if (S->gathers && slice.full_steps > 1) {
            slice.shares_values = has_constant_rows(A, own->row, order + i, take[i], S->value_size);
            if (slice.rows > 1 && slice.rows == S->height && slice.full_steps == slice.steps &&
                is_diagonal(A, own->row, order + i, &slice))
                slice.indices = DIAGONAL;
        }
        S->slices[own->row + own->slice++] = slice;
        own->value += (int64_t)value_steps(&slice) * S->height;
        own->column += (int64_t)slice.steps * column_words(slice.indices, S->height);
    }
}

void join_windows(const Sell *S) {
    Window at = {0};
    for (Window *window = S->windows; window <= S->windows + S->window_count; window++) {
        const Window sizes = *window;
        memmove(S->slices + at.slice, S->slices + sizes.row, sizes.slice * sizeof(Slice));
        at.row = sizes.row, at.work = sizes.work, *window = at;
        at.slice += sizes.slice, at.value += sizes.value, at.column += sizes.column;
    }
}

typedef enum { FILL, REFILL, RESTORE } Copy;

static inline __attribute__((always_inline)) void
copy_entries(const Csr *A, const Sell *S, const Window *window, const int itemsize,
             const Copy copy) {
    const uint64_t padding = (uint64_t)1 << (8 * itemsize - 1); /* -0.0: see simd/vector.h */
    const int32_t *indptr = A->indptr;
    int32_t *indices = (int32_t *)A->indices;
    for (Window at = *window; at.slice < window[1].slice; at.slice++) {
        const Slice slice = S->slices[at.slice];
        const int64_t size = (int64_t)slice.steps * S->height;
        const int column_size = slice.indices == SHORT_INDICES ? 2 : 4;
        const bool diagonal = slice.indices == DIAGONAL;
        const int stride = slice.rows == 1 ? 1 : S->height;
        void *columns = S->columns + at.column, *values = (char *)S->values + at.value * itemsize;
        /* Shared values move up by `saved` places, and those of the earlier steps are left out. */
        const int64_t saved = size - (int64_t)value_steps(&slice) * S->height;

        const bool every_lane_used = slice.rows == S->height || slice.rows == 1;
        for (int64_t i = every_lane_used * (int64_t)slice.full_steps * S->height;
             i < size && copy != RESTORE; i++) {
            if (copy == FILL) set(columns, i, column_size, 0);
            if (i >= saved) set(values, i - saved, itemsize, padding);
        }
        for (int lane = 0; lane < slice.rows; lane++) {
            const int64_t row = window->row + S->order[at.row++];
            const int64_t first = indptr[row], end = row_end(A, row);
            for (int64_t j = first, i = lane; j < end; j++, i += stride) {
                const int64_t place = diagonal ? j - first : i; /* of its column */
                const uint32_t base = slice.first_column + diagonal * lane;
                if (copy == RESTORE) {
                    indices[j] = get(columns, place, column_size) + base;
                    set((void *)A->values, j, itemsize,
                        get(values, i < saved ? lane : i - saved, itemsize));
                } else {
                    uint64_t value = get(A->values, j, itemsize);
                    if (copy == FILL) set(columns, place, column_size, indices[j] - base);
                    if (i >= saved) set(values, i - saved, itemsize, value == padding ? 0 : value);
                }
            }
        }
        at.value += size - saved;
        at.column += (int64_t)slice.steps * column_words(slice.indices, S->height);
    }
}

#define COPY(copy) \
    (S->value_size == 4 ? copy_entries(A, S, S->windows + window, 4, copy) \
                        : copy_entries(A, S, S->windows + window, 8, copy))

void fill_window(const Csr *A, const Sell *S, int64_t window) {
    if (A->indices) COPY(FILL);
    else COPY(REFILL);
}

void restore_window(const Csr *A, const Sell *S, int64_t window) { COPY(RESTORE); }
