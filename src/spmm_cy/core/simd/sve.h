/* The SIMD layer in SVE, for any vector length from 128 to 2048 bits. */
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

typedef BY_PRECISION(svuint32_t, svuint64_t) vec_of_indices;
#define LANE_NUMBERS BY_PRECISION(svindex_u32, svindex_u64)(0, 1)

/* Returns the number of the `width`-lane piece that each lane is in. */
INLINE vec_of_indices pieces(int width) { return svlsr_x(ALL, LANE_NUMBERS, __builtin_ctz(width)); }

INLINE vec vec_gather(const real *x, int n, const void *i, int bits, int width) {
    svbool_t some = width == 1 ? ALL : FIRST(vec_lanes() / width);
    vec_of_indices rows = bits == 16 ? BY_PRECISION(svld1uh_u32, svld1uh_u64)(some, i)
                                     : BY_PRECISION(svld1_u32, svld1uw_u64)(some, i);
    if (width == 1) return svld1_gather_index(ALL, x, rows);
    vec_of_indices columns = svand_x(ALL, LANE_NUMBERS, width - 1);
    return svld1_gather_index(svcmplt(ALL, columns, n), x,
                              svmla_x(ALL, columns, svtbl(rows, pieces(width)), n));
}
INLINE vec vec_spread(vec v, int first, int width) {
    return width == 1 ? v : svtbl(v, svadd_x(ALL, pieces(width), first));
}

INLINE vec vec_add(vec a, vec b) { return svadd_x(ALL, a, b); }
INLINE vec vec_mul(vec a, vec b) { return svmul_x(ALL, a, b); }
INLINE vec vec_div(vec a, vec b) { return svdiv_x(ALL, a, b); }
INLINE vec vec_fma(vec a, vec b, vec c) { return svmla_x(ALL, c, a, b); }

INLINE vec vec_fma_unpadded(vec a, vec b, vec c) {
    svbool_t entries =
        svcmpne(ALL, BY_PRECISION(svreinterpret_u32, svreinterpret_u64)(a), PADDING_BITS);
    return svmla_m(entries, c, a, b);
}

INLINE vec vec_if_greater(vec p, vec q, vec a, vec b) {
    return svsel(svorr_z(ALL, svcmpgt(ALL, p, q), svcmpuo(ALL, p, p)), a, b);
}
INLINE vec vec_swap_pairs(vec v) { return svtbl(v, sveor_x(ALL, LANE_NUMBERS, 1)); }

INLINE real vec_sum(vec v) { return svaddv(ALL, v); }
