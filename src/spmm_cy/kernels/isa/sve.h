/* The vocabulary in SVE, for any vector length from 128 to 2048 bits. */
#include <arm_sve.h>

#define ISA sve
#define VEC_CHAINS 8 /* the A64FX's FMA takes 9 cycles */
#define VECS_PER_LINE 4 /* on the A64FX; elsewhere the hardware fetches the rest */

typedef BY_PRECISION(svfloat32_t, svfloat64_t) vec;

#define ALL BY_PRECISION(svptrue_b32, svptrue_b64)()
#define FIRST(count) BY_PRECISION(svwhilelt_b32, svwhilelt_b64)(0, count)

INLINE int vec_lanes(void) { return BY_PRECISION(svcntw, svcntd)(); }
INLINE vec vec_broadcast(real a) { return BY_PRECISION(svdup_f32, svdup_f64)(a); }
INLINE vec vec_zero(void) { return vec_broadcast(0); }

INLINE vec vec_load(const real *p) { return svld1(ALL, p); }
INLINE void vec_store(real *p, vec v) { svst1(ALL, p, v); }
INLINE vec vec_load_part(const real *p, int count, int span) { return svld1(FIRST(count), p); }
INLINE void vec_store_part(real *p, vec v, int count, int span) { svst1(FIRST(count), p, v); }
INLINE void vec_stream(real *p, vec v) { svstnt1(ALL, p, v); }
INLINE void vec_stream_fence(void) {}

INLINE vec vec_gather16(const real *x, const uint16_t *i) {
    return svld1_gather_index(ALL, x, BY_PRECISION(svld1uh_u32, svld1uh_u64)(ALL, i));
}
INLINE vec vec_gather32(const real *x, const uint32_t *i) {
    return svld1_gather_index(ALL, x, BY_PRECISION(svld1_u32, svld1uw_u64)(ALL, i));
}

INLINE vec vec_add(vec a, vec b) { return svadd_x(ALL, a, b); }
INLINE vec vec_mul(vec a, vec b) { return svmul_x(ALL, a, b); }
INLINE vec vec_fma(vec a, vec b, vec c) { return svmla_x(ALL, c, a, b); }

INLINE vec vec_fma_unpadded(vec a, vec b, vec c) {
    svbool_t entries =
        svcmpne(ALL, BY_PRECISION(svreinterpret_u32, svreinterpret_u64)(a), PADDING_BITS);
    return svmla_m(entries, c, a, b);
}

INLINE real vec_sum(vec v) { return svaddv(ALL, v); }
