/* The parameters of a kernel's body, and the idioms that all kernels share.
 *
 * The build sets the instruction set, and a variant: the stored types of A, X and Y (a_t, x_t and
 * y_t), the accumulator's type (real), and the reduction. */
#pragma once

#include "operands.h"
#include "simd/vector.h"
#include "types.h"

#include SPMM_REDUCTION

typedef SPMM_A a_t;
typedef SPMM_X x_t;
typedef SPMM_Y y_t;
_Static_assert(sizeof(a_t) == 4 || sizeof(a_t) == 8 || sizeof(a_t) == 16, "see copy_value");
#define IS_REAL(type) (PASTE(TAG_, type) == BY_PRECISION(TAG_float32, TAG_float64))
#define IS_HALF(type) (PASTE(TAG_, type) == TAG_float16 || PASTE(TAG_, type) == TAG_bfloat16)
#define IS_COMPLEX(type) (PASTE(TAG_, type) == TAG_complex64 || PASTE(TAG_, type) == TAG_complex128)

/* A kernel that lacks some variants compiles to nothing for them, and its storage refuses them. */
#define SUM_OF_REALS (REDUCTION_IS_SUM && IS_REAL(SPMM_A))
#define SUM_IN_ONE_TYPE (SUM_OF_REALS && IS_REAL(SPMM_X) && IS_REAL(SPMM_Y))

/* EXPORT(pack) is pack_f32_avx2. */
#define EXPORT(name) PASTE(PASTE(name##_, SPMM_VARIANT), PASTE(_, ISA))

/* The kernels that read SciPy's own arrays are compiled for both of its types of index. */
#ifdef SPMM_INDEX64
typedef int64_t index_t;
typedef uint64_t unsigned_index_t;
#define EXPORT_BY_INDEX(name) EXPORT(name##64)
#else
typedef int32_t index_t;
typedef uint32_t unsigned_index_t;
#define EXPORT_BY_INDEX(name) EXPORT(name##32)
#endif

#include "conversions.h"

INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

/* A kernel has eight accumulators, acc0 to acc7, since SVE's vectors fit in no array. EACH(f) is
 * the loop over them. Conditions on k fold away, because the shape of a tile is a constant. */
#define EACH(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7)
#define DECLARE_ACC(k) vec acc##k = vec_identity();

/* Takes a * x into the reduction. If a is complex, x holds real and imaginary parts in turn, and
 * (a + bi)(c + di) is a * (c, d) + (-b, b) * (d, c). */
INLINE vec accumulate(vec so_far, a_t a, vec x) {
#if IS_COMPLEX(SPMM_A)
#define SIGNS(k) -1, 1, -1, 1, -1, 1, -1, 1,
    static const real signs[MAX_LANES] = {EACH(SIGNS)};
    const vec b = vec_mul(vec_load(signs), vec_broadcast(__imag__ a));
    so_far = vec_fma(b, vec_swap_pairs(x), so_far);
#endif
    return vec_accumulate(so_far, vec_broadcast(__real__ a), x);
}

/* The lanes in 128 bits: a span for which an instruction set may have a narrower load and store. */
enum { SPAN_128 = 16 / sizeof(real) };

/* Hides a pointer's derivation from the compiler, which then keeps it in a single register. */
INLINE const x_t *opaque(const void *p) {
    __asm__("" : "+r"(p));
    return p;
}

/* On Intel, an FMA with an indexed address costs twice as much, so compute the address first. */
INLINE const x_t *row_of_x(const x_t *x, int64_t bytes, const int vectors) {
    const void *row = (const char *)x + bytes;
    return vectors > 1 ? opaque(row) : row;
}

/* Prefetches every line of `count` numbers, whatever their alignment. */
#define prefetch_span(p, count) \
    do { \
        const int line_ = VECS_PER_LINE * vec_lanes() * sizeof(real) / sizeof *(p); \
        for (int64_t k_ = 0; k_ < (count); k_ += line_) prefetch_l1((p) + k_); \
        prefetch_l1((p) + (count) - 1); \
    } while (0)

INLINE bool is_unscaled(const Dense *d) {
    return d->alpha == 1 && d->beta == 0 && d->reduce == REDUCE_sum;
}

/* y = alpha * acc + beta * y, in the first `count` lanes. */
INLINE void store_result(const Dense *d, bool unscaled, y_t *y, vec acc, int count, int span) {
    if (unlikely(!unscaled)) {
        acc = vec_mul(vec_broadcast(d->alpha), acc);
        if (d->beta != 0) acc = vec_fma(vec_broadcast(d->beta), load_y_part(y, count, span), acc);
    }
    store_y_part(y, acc, count, span);
}

/* A tile is a piece of a row of y, in `vectors` accumulators. All but `count`, the lanes in use in
 * the last, are constants. */
typedef struct {
    int vectors, count, span;
    bool whole; /* count is vec_lanes() */
} Tile;

/* The array of pointers that stands in for an array of accumulators. It is optimised away. */
#define ADDRESS_OF_ACC(k) &acc##k,
#define EACH_VECTOR_OF(tile) UNROLLED for (int v = 0; v < tile.vectors; v++)

INLINE int lanes_of(const Tile tile, int v) {
    return v == tile.vectors - 1 ? tile.count : vec_lanes();
}

INLINE bool is_paired(const Tile tile, int v) {
    return X_LOADS_IN_PAIRS && (v | 1) < tile.vectors - !tile.whole;
}

/* Loads vector v of the tile from a row of x. */
INLINE vec load_vector(const x_t *row, const Tile tile, int v) {
    if (is_paired(tile, v)) return load_x_pair(row + (v & ~1) * vec_lanes(), v & 1);
    if (tile.whole || v < tile.vectors - 1) return load_x(row + v * vec_lanes());
    return load_x_part(row + v * vec_lanes(), tile.count, tile.span);
}

INLINE void store_tile(const Dense *d, bool unscaled, const bool stream, y_t *y, vec *const *acc,
                       const Tile tile) {
    EACH_VECTOR_OF(tile) {
        y_t *to = y + v * vec_lanes();
        if (is_paired(tile, v) && IS_HALF(SPMM_Y) && (stream || unscaled)) {
            if (v % 2 == 0) store_y_pair(to, *acc[v], *acc[v + 1], stream);
            continue;
        }
        const vec sums = is_paired(tile, v) ? vec_zip(*acc[v & ~1], *acc[v | 1], v & 1) : *acc[v];
        if (stream) stream_y(to, sums);
        else store_result(d, unscaled, to, sums, lanes_of(tile, v), tile.span);
    }
}

/* Returns a reordered row's place in y. Hardware cannot predict it, so prefetch a later one, unless
 * y is to bypass the caches. */
INLINE y_t *reordered_row(const Dense *d, const int32_t *order, int64_t row, int64_t end) {
    const y_t *later = (y_t *)d->y + order[row + 2 < end ? row + 2 : row] * d->ldy;
    if (!d->stream) prefetch_span(later, d->n);
    return (y_t *)d->y + order[row] * d->ldy;
}

/* The hardware prefetcher falls behind on A's two streams while it is busy with x. That matters
 * only if they come from afar, and otherwise this costs 10%. */
enum { ENTRIES_AHEAD = 2048 };
#define prefetch_entries(values, columns) \
    (prefetch_l2((values) + ENTRIES_AHEAD), prefetch_l2((columns) + ENTRIES_AHEAD))
