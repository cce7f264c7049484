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
_Static_assert(sizeof(a_t) == 4 || sizeof(a_t) == 8, "the formats' builders copy no other size");
#define IS_REAL(type) (PASTE(TAG_, type) == BY_PRECISION(TAG_float32, TAG_float64))

/* Fails the build of any variant that needs a conversion, or a reduction other than the sum. */
#define REQUIRE_SUM_IN_ONE_TYPE \
    _Static_assert(IS_REAL(SPMM_A) && IS_REAL(SPMM_X) && IS_REAL(SPMM_Y) && REDUCTION_IS_SUM, \
                   "this kernel only adds, and in one type");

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

/* Loads and stores of X and Y. Any type but the accumulator's is converted a lane at a time. */
#define CONVERTING_LOAD(name, type) \
    INLINE vec name(const type *p, int count, int span) { \
        real lanes[MAX_LANES] = {0}; \
        for (int k = 0; k < count; k++) lanes[k] = p[k]; \
        return vec_load(lanes); \
    }

#if IS_REAL(SPMM_X)
#define load_x vec_load
#define load_x_part vec_load_part
#else
CONVERTING_LOAD(load_x_part, x_t)
#define load_x(p) load_x_part(p, vec_lanes(), VEC_ANY_SPAN)
#endif

#if IS_REAL(SPMM_Y)
#define load_y_part vec_load_part
#define store_y_part vec_store_part
#else
CONVERTING_LOAD(load_y_part, y_t)
INLINE void store_y_part(y_t *p, vec v, int count, int span) {
    real lanes[MAX_LANES];
    vec_store(lanes, v);
    for (int k = 0; k < count; k++) p[k] = lanes[k];
}
#endif

INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

/* A kernel has eight accumulators, acc0 to acc7, since SVE's vectors fit in no array. EACH(f) is
 * the loop over them. Conditions on k fold away, because the shape of a tile is a constant. */
#define EACH(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7)
#define DECLARE_ACC(k) vec acc##k = vec_identity();

/* The lanes in 128 bits: a span for which an instruction set may have a narrower load and store. */
enum { SPAN_128 = 16 / sizeof(real) };

/* Hides a pointer's derivation from the compiler, which then keeps it in a single register. */
INLINE const x_t *opaque(const void *p) {
    __asm__("" : "+r"(p));
    return p;
}

INLINE bool is_unscaled(const Dense *d) { return d->alpha == 1 && d->beta == 0; }

/* y = alpha * acc + beta * y, in the first `count` lanes. */
INLINE void store_result(const Dense *d, bool unscaled, y_t *y, vec acc, int count, int span) {
    if (!likely(unscaled)) {
        acc = vec_mul(vec_broadcast(d->alpha), acc);
        if (d->beta != 0) acc = vec_fma(vec_broadcast(d->beta), load_y_part(y, count, span), acc);
    }
    store_y_part(y, acc, count, span);
}

/* The hardware prefetcher falls behind on A's two streams while it is busy with x. */
#define prefetch_entries(values, columns) \
    (prefetch_l2((values) + 2048), prefetch_l2((columns) + 2048))
