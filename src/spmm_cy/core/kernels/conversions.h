/* Loads and stores of X and Y, in the types that they are stored in. Part of common.h.
 *
 *   load_x(p), load_x_part(p, count, span), load_y_part(p, count, span)
 *   store_y_part(p, v, count, span), stream_y(p, v)
 *   copy_x(to, from, count)            copies `count` numbers, at most a vector's
 *   value_from(values, k)              broadcasts A's values[k], as vec_broadcast_from does
 */
#if IS_HALF(SPMM_X) || IS_HALF(SPMM_Y)
#include "simd/halves.h"
#endif

/* Two whole vectors of x may load as a pair: the even numbers, and the odd. Their sums are then
 * stored as a pair too, or put in order by vec_zip. */
#if defined(HALVES_SPLIT_IN_PAIRS) && PASTE(TAG_, SPMM_X) == TAG_bfloat16
#define X_LOADS_IN_PAIRS true
#define load_x_pair vec_from_bfloat16_pair
#define store_y_pair(p, even, odd, stream) \
    (stream ? vec_stream : vec_store)((real *)(p), vec_to_bfloat16_pair(even, odd))
#else
#define X_LOADS_IN_PAIRS false
#define load_x_pair(p, odd) vec_zero()
#define store_y_pair(p, even, odd, stream) (void)0
#define vec_zip(even, odd, second) vec_zero()
#endif

/* A type that has no vector conversion is converted a lane at a time. */
#define CONVERTING_LOAD(name, type) \
    INLINE vec name(const type *p, int count, int span) { \
        real lanes[MAX_LANES] = {0}; \
        for (int k = 0; k < count; k++) lanes[k] = p[k]; \
        return vec_load(lanes); \
    }

#if IS_REAL(SPMM_A)
#define value_from vec_broadcast_from
#else
#define value_from(values, k) vec_broadcast((values)[k])
#endif

#if IS_REAL(SPMM_X)
#define load_x vec_load
#define load_x_part vec_load_part
#define copy_x(to, from, count) \
    vec_store_part(to, vec_load_part(from, count, VEC_ANY_SPAN), count, VEC_ANY_SPAN)
#elif IS_HALF(SPMM_X)
#define load_x(p) load_x_part(p, vec_lanes(), VEC_ANY_SPAN)
#define load_x_part(p, count, span) PASTE(vec_from_, SPMM_X)(halves_load(p, count))
#define copy_x(to, from, count) halves_store(to, halves_load(from, count), count)
#else
#define load_x(p) load_x_part(p, vec_lanes(), VEC_ANY_SPAN)
CONVERTING_LOAD(load_x_part, x_t)
#define copy_x(to, from, count) memcpy(to, from, (count) * sizeof(x_t))
#endif

#if IS_REAL(SPMM_Y)
#define load_y_part vec_load_part
#define store_y_part vec_store_part
#define stream_y vec_stream
#elif IS_HALF(SPMM_Y)
#define load_y_part(p, count, span) PASTE(vec_from_, SPMM_Y)(halves_load(p, count))
#define store_y_part(p, v, count, span) halves_store(p, PASTE(vec_to_, SPMM_Y)(v), count)
#define stream_y(p, v) halves_stream(p, PASTE(vec_to_, SPMM_Y)(v))
#else
CONVERTING_LOAD(load_y_part, y_t)
INLINE void store_y_part(y_t *p, vec v, int count, int span) {
    real lanes[MAX_LANES];
    vec_store(lanes, v);
    for (int k = 0; k < count; k++) p[k] = lanes[k];
}
#define stream_y(p, v) store_y_part(p, v, vec_lanes(), VEC_ANY_SPAN)
#endif
