/* The SIMD layer in AVX2 and FMA: 256 bits. */
#include "x86.h"

#define ISA avx2
#define VEC_CHAINS 4
#define VECS_PER_LINE 2
#define VEC_FEW_REGISTERS true

typedef vec256 vec;

INLINE int vec_lanes(void) { return 2 * LANES128; }
INLINE vec vec_zero(void) { return REAL(_mm256_setzero)(); }
INLINE vec vec_broadcast(real a) { return REAL(_mm256_set1)(a); }

/* Narrow kernels are bound by their loads, and leave a port free for shuffles. */
INLINE vec vec_broadcast_from(const real *p, int k) {
    vec128 group = REAL(_mm_loadu)(p + k / LANES128 * LANES128);
    vec both = (vec)_mm256_broadcastsi128_si256((__m128i)group);
#define PICK(lane) REAL(_mm256_permute)(both, lane % LANES128 * BY_PRECISION(0x55, 0xF))
    return k % 4 == 0 ? PICK(0) : k % 4 == 1 ? PICK(1) : k % 4 == 2 ? PICK(2) : PICK(3);
#undef PICK
}

INLINE vec vec_load(const real *p) { return REAL(_mm256_loadu)(p); }
INLINE void vec_store(real *p, vec v) { REAL(_mm256_storeu)(p, v); }

INLINE __m256i first_lanes(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count * WORDS),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
INLINE vec128 load128(const real *p, int count) {
    if (KNOWN(count == LANES128)) return REAL(_mm_loadu)(p);
    return REAL(_mm_maskload)(p, _mm256_castsi256_si128(first_lanes(count)));
}
INLINE vec256 load256(const real *p, int count) {
    if (KNOWN(count == 2 * LANES128)) return vec_load(p);
    return REAL(_mm256_maskload)(p, first_lanes(count));
}

INLINE vec vec_load_part(const real *p, int count, int span) {
    if (span > LANES128) return load256(p, count);
    return BY_PRECISION(_mm256_zextps128_ps256, _mm256_zextpd128_pd256)(load128(p, count));
}

/* Stores piece by piece, because a masked store takes some forty cycles on Zen. */
INLINE void vec_store_part(real *p, vec v, int count, int span) {
    if (span > LANES128 && count == vec_lanes()) {
        vec_store(p, v);
        return;
    }
    vec128 rest = low128(v);
    if (count & LANES128) {
        REAL(_mm_storeu)(p, rest);
        rest = high128(v), p += LANES128;
    }
#ifndef SPMM_FLOAT64
    if (count & 2) {
        _mm_storel_epi64((__m128i *)p, _mm_castps_si128(rest));
        rest = _mm_movehl_ps(rest, rest), p += 2;
    }
#endif
    if (count & 1) *p = rest[0];
}

INLINE void vec_stream(real *p, vec v) { stream256(p, v); }

/* With 16-byte alignment, the shift is always half a vector. */
#define VEC_SPLITS_LINES true
INLINE vec vec_load_ends(const real *p, int width, int shift) {
    return join128(load128(p + width, LANES128), load128(p + LANES128, LANES128));
}
INLINE vec vec_splice(vec a, vec b, int shift) { return REAL(_mm256_permute2f128)(a, b, 0x21); }

INLINE vec vec_gather(const real *x, int n, const void *i, int bits, int width) {
    return gather256(x, n, i, bits, width, 0);
}
INLINE vec vec_spread(vec v, int first, int width) {
    typedef int32_t words __attribute__((vector_size(32)));
    __m256i from = (__m256i)(words){SPREAD4(0), SPREAD4(4)};
    return width == 1 ? v : (vec)_mm256_permutevar8x32_ps((__m256)v, from);
}

INLINE vec vec_add(vec a, vec b) { return REAL(_mm256_add)(a, b); }
INLINE vec vec_mul(vec a, vec b) { return REAL(_mm256_mul)(a, b); }
INLINE vec vec_div(vec a, vec b) { return REAL(_mm256_div)(a, b); }
INLINE vec vec_fma(vec a, vec b, vec c) { return REAL(_mm256_fmadd)(a, b, c); }

INLINE vec vec_fma_unpadded(vec a, vec b, vec c) {
    __m256i gaps = BY_PRECISION(_mm256_cmpeq_epi32, _mm256_cmpeq_epi64)(
        (__m256i)a, BY_PRECISION(_mm256_set1_epi32, _mm256_set1_epi64x)(PADDING_BITS));
    return vec_fma(a, REAL(_mm256_andnot)((vec)gaps, b), c);
}

INLINE vec vec_if_greater(vec p, vec q, vec a, vec b) {
    vec greater = REAL(_mm256_cmp)(p, q, _CMP_GT_OQ), nan = REAL(_mm256_cmp)(p, p, _CMP_UNORD_Q);
    return REAL(_mm256_blendv)(b, a, REAL(_mm256_or)(greater, nan));
}
INLINE vec vec_swap_pairs(vec v) { return REAL(_mm256_permute)(v, BY_PRECISION(0xB1, 0x5)); }

INLINE real vec_sum(vec v) { return sum256(v); }
