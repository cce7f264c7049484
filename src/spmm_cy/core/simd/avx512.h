/* The SIMD layer in AVX-512 (F, VL, DQ and BW): 512 bits, and masks that cost nothing. */
#include "x86.h"

#define ISA avx512
#define VEC_CHAINS 4
#define VECS_PER_LINE 1

typedef BY_PRECISION(__m512, __m512d) vec;
typedef int32_t words __attribute__((vector_size(64)));

INLINE vec256 low256(vec v) {
    return BY_PRECISION(_mm512_castps512_ps256, _mm512_castpd512_pd256)(v);
}
INLINE vec256 high256(vec v) {
    return BY_PRECISION(_mm512_extractf32x8_ps, _mm512_extractf64x4_pd)(v, 1);
}
INLINE vec widen256(vec256 v) {
    return BY_PRECISION(_mm512_castps256_ps512, _mm512_castpd256_pd512)(v);
}
INLINE vec join256(vec256 low, vec256 high) {
    return BY_PRECISION(_mm512_insertf32x8, _mm512_insertf64x4)(widen256(low), high, 1);
}

INLINE int vec_lanes(void) { return 4 * LANES128; }
INLINE vec vec_zero(void) { return REAL(_mm512_setzero)(); }
INLINE vec vec_broadcast(real a) { return REAL(_mm512_set1)(a); }

/* As in AVX2, shuffles stand in for three loads in four. */
INLINE vec vec_broadcast_from(const real *p, int k) {
    vec all = (vec)_mm512_broadcast_f32x4((__m128)REAL(_mm_loadu)(p + k / LANES128 * LANES128));
#define PICK(lane) REAL(_mm512_permute)(all, lane % LANES128 * BY_PRECISION(0x55, 0xFF))
    return k % 4 == 0 ? PICK(0) : k % 4 == 1 ? PICK(1) : k % 4 == 2 ? PICK(2) : PICK(3);
#undef PICK
}

INLINE vec vec_load(const real *p) { return REAL(_mm512_loadu)(p); }
INLINE void vec_store(real *p, vec v) { REAL(_mm512_storeu)(p, v); }

/* Forces the mask into a mask register, or GCC reloads one in every iteration of a loop. */
INLINE __mmask16 lanes_in(__mmask16 mask) {
#ifdef __AVX512F__ /* an emulation in plain C has none */
    if (!__builtin_constant_p(mask)) __asm__("" : "+Yk"(mask));
#endif
    return mask;
}
INLINE __mmask16 first_lanes(int count) { return lanes_in((1u << count) - 1); }

INLINE vec128 load128(const real *p, int count) {
    if (KNOWN(count == LANES128)) return REAL(_mm_loadu)(p);
    return REAL(_mm_maskz_loadu)(first_lanes(count), p);
}
INLINE vec256 load256(const real *p, int count) {
    if (KNOWN(count == 2 * LANES128)) return REAL(_mm256_loadu)(p);
    return REAL(_mm256_maskz_loadu)(first_lanes(count), p);
}

INLINE vec vec_load_part(const real *p, int count, int span) {
    if (span <= LANES128)
        return BY_PRECISION(_mm512_zextps128_ps512, _mm512_zextpd128_pd512)(load128(p, count));
    if (span <= 2 * LANES128)
        return BY_PRECISION(_mm512_zextps256_ps512, _mm512_zextpd256_pd512)(load256(p, count));
    return REAL(_mm512_maskz_loadu)(first_lanes(count), p);
}

INLINE void vec_store_part(real *p, vec v, int count, int span) {
    __mmask16 mask = first_lanes(count);
    vec256 half = low256(v);
    vec128 quarter = low128(half);
    /* Without this, GCC 12 fuses narrowing and storing into a vextract that faults if masked. */
    if (span <= LANES128) __asm__("" : "+v"(quarter));
    else if (span <= 2 * LANES128) __asm__("" : "+v"(half));

    if (span <= LANES128) REAL(_mm_mask_storeu)(p, mask, quarter);
    else if (span <= 2 * LANES128) REAL(_mm256_mask_storeu)(p, mask, half);
    else REAL(_mm512_mask_storeu)(p, mask, v);
}

INLINE void vec_stream(real *p, vec v) {
    stream256(p, low256(v));
    stream256(p + 2 * LANES128, high256(v));
}

#define VEC_SPLITS_LINES true
INLINE vec vec_load_ends(const real *p, int width, int shift) {
    vec head = REAL(_mm512_maskz_loadu)(lanes_in(~0u << shift), p);
    return REAL(_mm512_mask_loadu)(head, first_lanes(shift), p + width);
}
INLINE vec vec_splice(vec a, vec b, int shift) {
    words from = (words){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + shift * WORDS;
    return (vec)_mm512_permutex2var_ps((__m512)a, (__m512i)from, (__m512)b);
}

INLINE vec vec_gather(const real *x, int n, const void *i, int bits, int width) {
    return join256(gather256(x, n, i, bits, width, 0),
                   gather256(x, n, i, bits, width, 2 * LANES128 / width));
}
INLINE vec vec_spread(vec v, int first, int width) {
    __m512i from = (__m512i)(words){SPREAD4(0), SPREAD4(4), SPREAD4(8), SPREAD4(12)};
    return width == 1 ? v : (vec)_mm512_permutexvar_ps(from, (__m512)v);
}

INLINE vec vec_add(vec a, vec b) { return REAL(_mm512_add)(a, b); }
INLINE vec vec_mul(vec a, vec b) { return REAL(_mm512_mul)(a, b); }
INLINE vec vec_div(vec a, vec b) { return REAL(_mm512_div)(a, b); }
INLINE vec vec_fma(vec a, vec b, vec c) { return REAL(_mm512_fmadd)(a, b, c); }
INLINE vec vec_fma_unpadded(vec a, vec b, vec c) {
    unsigned entries = BY_PRECISION(_mm512_cmpneq_epi32_mask, _mm512_cmpneq_epi64_mask)(
        (__m512i)a, BY_PRECISION(_mm512_set1_epi32, _mm512_set1_epi64)(PADDING_BITS));
    return REAL(_mm512_mask3_fmadd)(a, b, c, entries);
}

INLINE vec vec_if_greater(vec p, vec q, vec a, vec b) {
#define COMPARE BY_PRECISION(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)
    return REAL(_mm512_mask_blend)(COMPARE(p, q, _CMP_GT_OQ) | COMPARE(p, p, _CMP_UNORD_Q), b, a);
#undef COMPARE
}
INLINE vec vec_swap_pairs(vec v) { return REAL(_mm512_permute)(v, BY_PRECISION(0xB1, 0x55)); }

INLINE real vec_sum(vec v) { return sum256(REAL(_mm256_add)(low256(v), high256(v))); }
