/* The vocabulary in AVX2 and FMA: 256 bits. */
#include "x86.h"

#define ISA avx2
#define VEC_CHAINS 4
#define VECS_PER_LINE 2

typedef vec256 vec;

INLINE int vec_lanes(void) { return 2 * LANES128; }
INLINE vec vec_zero(void) { return REAL(_mm256_setzero)(); }
INLINE vec vec_broadcast(real a) { return REAL(_mm256_set1)(a); }

INLINE vec vec_load(const real *p) { return REAL(_mm256_loadu)(p); }
INLINE void vec_store(real *p, vec v) { REAL(_mm256_storeu)(p, v); }

INLINE vec vec_load_part(const real *p, int count, int span) {
    __m256i words = _mm256_set1_epi32(count * BY_PRECISION(1, 2));
    __m256i mask = _mm256_cmpgt_epi32(words, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    if (span > LANES128) return REAL(_mm256_maskload)(p, mask);
    return BY_PRECISION(_mm256_zextps128_ps256, _mm256_zextpd128_pd256)(
        REAL(_mm_maskload)(p, _mm256_castsi256_si128(mask)));
}

/* By halves: a masked store takes some forty cycles on Zen. */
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
INLINE vec vec_gather16(const real *x, const uint16_t *i) { return gather256(x, i, 16); }
INLINE vec vec_gather32(const real *x, const uint32_t *i) { return gather256(x, i, 32); }

INLINE vec vec_add(vec a, vec b) { return REAL(_mm256_add)(a, b); }
INLINE vec vec_mul(vec a, vec b) { return REAL(_mm256_mul)(a, b); }
INLINE vec vec_fma(vec a, vec b, vec c) { return REAL(_mm256_fmadd)(a, b, c); }

INLINE vec vec_fma_unpadded(vec a, vec b, vec c) {
    __m256i gaps = BY_PRECISION(_mm256_cmpeq_epi32, _mm256_cmpeq_epi64)(
        (__m256i)a, BY_PRECISION(_mm256_set1_epi32, _mm256_set1_epi64x)(PADDING_BITS));
    return vec_fma(a, REAL(_mm256_andnot)((vec)gaps, b), c);
}

INLINE real vec_sum(vec v) { return sum256(v); }
