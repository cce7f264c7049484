/* The SIMD layer in NEON: 128 bits, on every 64-bit Arm. */
#include <arm_neon.h>

#define ISA neon
#define VEC_CHAINS 8
#define VECS_PER_LINE 4

typedef BY_PRECISION(float32x4_t, float64x2_t) vec;

/* REAL(vaddq) is vaddq_f32 or vaddq_f64. */
#define REAL(name) BY_PRECISION(name##_f32, name##_f64)

INLINE int vec_lanes(void) { return 16 / sizeof(real); }
INLINE vec vec_zero(void) { return REAL(vdupq_n)(0); }
INLINE vec vec_broadcast(real a) { return REAL(vdupq_n)(a); }

INLINE vec vec_load(const real *p) { return REAL(vld1q)(p); }
INLINE void vec_store(real *p, vec v) { REAL(vst1q)(p, v); }

/* NEON has no masks. These branches go the same way throughout a product. */
INLINE vec vec_load_part(const real *p, int count, int span) {
    if (count == vec_lanes()) return vec_load(p);
#ifndef SPMM_FLOAT64
    if (count >= 2) {
        vec pair = vcombine_f32(vld1_f32(p), vdup_n_f32(0));
        return count == 3 ? vld1q_lane_f32(p + 2, pair, 2) : pair;
    }
#endif
    return REAL(vld1q_lane)(p, vec_zero(), 0);
}

INLINE void vec_store_part(real *p, vec v, int count, int span) {
    if (count == vec_lanes()) {
        vec_store(p, v);
        return;
    }
    p[0] = v[0];
#ifndef SPMM_FLOAT64
    if (count > 1) p[1] = v[1];
    if (count > 2) p[2] = v[2];
#endif
}

/* Arm's cores notice a run of whole lines being written, and stop reading them first. */
INLINE void vec_stream(real *p, vec v) { vec_store(p, v); }
INLINE void vec_stream_fence(void) {}

INLINE vec vec_gather(const real *x, int n, const void *i, int bits, int width) {
#define ROW(k) (x + n * index_at(i, bits, k))
#ifdef SPMM_FLOAT64
    return (vec){*ROW(0), *ROW(1)};
#else
    if (width == 2) return vcombine_f32(vld1_f32(ROW(0)), vld1_f32(ROW(1)));
    return (vec){*ROW(0), *ROW(1), *ROW(2), *ROW(3)};
#endif
#undef ROW
}
INLINE vec vec_spread(vec v, int first, int width) {
    return width == 1 ? v : first == 0 ? REAL(vzip1q)(v, v) : REAL(vzip2q)(v, v);
}

INLINE vec vec_add(vec a, vec b) { return REAL(vaddq)(a, b); }
INLINE vec vec_mul(vec a, vec b) { return REAL(vmulq)(a, b); }
INLINE vec vec_div(vec a, vec b) { return REAL(vdivq)(a, b); }
INLINE vec vec_fma(vec a, vec b, vec c) { return REAL(vfmaq)(c, a, b); }

INLINE vec vec_fma_unpadded(vec a, vec b, vec c) {
    return REAL(vbslq)(BY_PRECISION(vceqq_u32((uint32x4_t)a, vdupq_n_u32(PADDING_BITS)),
                                    vceqq_u64((uint64x2_t)a, vdupq_n_u64(PADDING_BITS))),
                       c, vec_fma(a, b, c));
}

INLINE vec vec_if_greater(vec p, vec q, vec a, vec b) {
    return REAL(vbslq)(REAL(vcgtq)(p, q) | ~REAL(vceqq)(p, p), a, b);
}
INLINE vec vec_swap_pairs(vec v) { return BY_PRECISION(vrev64q_f32(v), vextq_f64(v, v, 1)); }

INLINE real vec_sum(vec v) { return REAL(vaddvq)(v); }
