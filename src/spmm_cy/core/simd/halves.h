/* The SIMD layer's 16-bit floats, which are widened to float32 as they are loaded.
 *
 *   halves                             as many 16-bit numbers as a vec has lanes
 *   halves_load(p, count)              like vec_load_part,
 *   halves_store(p, h, count)          vec_store_part
 *   halves_stream(p, h)                and vec_stream
 *   vec_from_float16(h), vec_from_bfloat16(h)
 *   vec_to_float16(v), vec_to_bfloat16(v)    round to nearest, ties to even
 *
 * On x86 it is cheaper to split two vectors' worth of bfloat16 into even and odd numbers:
 *
 *   vec_from_bfloat16_pair(p, odd)     those of them at p
 *   vec_to_bfloat16_pair(even, odd)    both, in order, as the bits of one vec
 *   vec_zip(even, odd, second)         the first or the second vector, in order again
 */
#pragma once

#include "vector.h"

/* A bfloat16 is the upper half of a float32, and this rounds that half. A NaN is cut off instead,
 * or it could carry into its sign. It stays a NaN, since arithmetic has made it a quiet one. */
#define ROUNDED(bits, is_number) ((bits) + ((is_number) & (0x7FFF + ((bits) >> 16 & 1))))

#if defined(SPMM_ISA_avx512)
typedef __m256i halves;
typedef uint32_t vec_bits __attribute__((vector_size(64)));

INLINE halves halves_load(const void *p, int count) {
    if (KNOWN(count == 16)) return _mm256_loadu_si256(p);
    return _mm256_maskz_loadu_epi16(first_lanes(count), p);
}
INLINE void halves_store(void *p, halves h, int count) {
    _mm256_mask_storeu_epi16(p, first_lanes(count), h);
}
INLINE void halves_stream(void *p, halves h) { stream256(p, (vec256)h); }

INLINE vec vec_from_float16(halves h) { return _mm512_cvtph_ps(h); }
INLINE vec vec_from_bfloat16(halves h) { return (vec)((vec_bits)_mm512_cvtepu16_epi32(h) << 16); }
INLINE halves vec_to_float16(vec v) { return _mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT); }
INLINE halves vec_to_bfloat16(vec v) {
    return _mm512_cvtepi32_epi16((__m512i)(ROUNDED((vec_bits)v, (vec_bits)(v == v)) >> 16));
}

INLINE vec vec_zip(vec even, vec odd, bool second) {
    const vec_bits from = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    return _mm512_permutex2var_ps(even, (__m512i)(from + 8 * second), odd);
}

#elif defined(SPMM_ISA_avx2)
typedef __m128i halves;
typedef uint32_t vec_bits __attribute__((vector_size(32)));

/* Masks go by pairs, so the last number is loaded alone. */
INLINE halves halves_load(const void *p, int count) {
    if (KNOWN(count == 8)) return _mm_loadu_si128(p);
    halves pairs = _mm_maskload_epi32(p, _mm256_castsi256_si128(first_lanes(count / 2)));
    halves last = _mm_cmpeq_epi16(_mm_set1_epi16(count), _mm_setr_epi16(1, 2, 3, 4, 5, 6, 7, 8));
    return pairs | (last & _mm_set1_epi16(((const uint16_t *)p)[count - 1]));
}
INLINE void halves_store(void *p, halves h, int count) {
    if (count == 8) return _mm_storeu_si128(p, h);
    uint64_t rest = h[0];
    if (count & 4) memcpy(p, &rest, 8), p += 8, rest = h[1];
    if (count & 2) memcpy(p, &rest, 4), p += 4, rest >>= 32;
    if (count & 1) memcpy(p, &rest, 2);
}
INLINE void halves_stream(void *p, halves h) { stream128(p, (vec128)h); }

INLINE vec vec_from_float16(halves h) { return _mm256_cvtph_ps(h); }
INLINE vec vec_from_bfloat16(halves h) { /* one shuffle, as the load does the broadcast */
#define FROM(k) (0x01008080 + 0x02020000 * k)
    const vec_bits from = {FROM(0), FROM(1), FROM(2), FROM(3), FROM(4), FROM(5), FROM(6), FROM(7)};
#undef FROM
    return (vec)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(h), (__m256i)from);
}
INLINE halves vec_to_float16(vec v) { return _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT); }
INLINE halves vec_to_bfloat16(vec v) {
    vec upper = (vec)(ROUNDED((vec_bits)v, (vec_bits)(v == v)) >> 16);
    return _mm_packus_epi32((__m128i)low128(upper), (__m128i)high128(upper));
}

INLINE vec vec_zip(vec even, vec odd, bool second) {
    const vec low = _mm256_unpacklo_ps(even, odd), high = _mm256_unpackhi_ps(even, odd);
    return second ? _mm256_permute2f128_ps(low, high, 0x31) : join128(low128(low), low128(high));
}

#elif defined(SPMM_ISA_sve)
typedef svuint32_t halves; /* each in the lower half of its lane */

INLINE halves halves_load(const void *p, int count) { return svld1uh_u32(FIRST(count), p); }
INLINE void halves_store(void *p, halves h, int count) { svst1h_u32(FIRST(count), p, h); }
INLINE void halves_stream(void *p, halves h) { svst1h_u32(ALL, p, h); }

INLINE vec vec_from_float16(halves h) { return svcvt_f32_x(ALL, svreinterpret_f16(h)); }
INLINE vec vec_from_bfloat16(halves h) { return svreinterpret_f32(svlsl_x(ALL, h, 16)); }
INLINE halves vec_to_float16(vec v) { return svreinterpret_u32(svcvt_f16_x(ALL, v)); }
INLINE halves vec_to_bfloat16(vec v) { /* ROUNDED, which SVE's types have no operators for */
    svuint32_t bits = svreinterpret_u32(v), odd = svand_x(ALL, svlsr_x(ALL, bits, 16), 1);
    return svlsr_x(ALL, svadd_m(svcmpeq(ALL, v, v), bits, svadd_x(ALL, odd, 0x7FFF)), 16);
}

#elif defined(SPMM_ISA_neon)
typedef uint16x4_t halves;

INLINE halves halves_load(const void *p, int count) {
    const uint16_t *from = p;
    if (count == 4) return vld1_u16(from);
    return (halves){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}
INLINE void halves_store(void *p, halves h, int count) {
    uint16_t *to = p;
    if (count == 4) return vst1_u16(to, h);
    to[0] = h[0];
    if (count > 1) to[1] = h[1];
    if (count > 2) to[2] = h[2];
}
INLINE void halves_stream(void *p, halves h) { vst1_u16(p, h); }

INLINE vec vec_from_float16(halves h) { return vcvt_f32_f16(vreinterpret_f16_u16(h)); }
INLINE vec vec_from_bfloat16(halves h) { return (vec)vshll_n_u16(h, 16); }
INLINE halves vec_to_float16(vec v) { return vreinterpret_u16_f16(vcvt_f16_f32(v)); }
INLINE halves vec_to_bfloat16(vec v) {
    return vshrn_n_u32(ROUNDED((uint32x4_t)v, vceqq_f32(v, v)), 16);
}

#else
typedef uint16_t halves;
typedef union { uint32_t bits; float number; } Pun;

INLINE halves halves_load(const void *p, int count) { return *(const halves *)p; }
INLINE void halves_store(void *p, halves h, int count) { *(halves *)p = h; }
INLINE void halves_stream(void *p, halves h) { *(halves *)p = h; }

INLINE vec vec_from_float16(halves h) {
    const uint32_t size = h & 0x7FFF, bias = size < 0x7C00 ? 127 - 15 : 255 - 31;
    const float number = size < 0x400 ? size * 0x1p-24f : (Pun){(size << 13) + (bias << 23)}.number;
    return h >> 15 ? -number : number;
}
INLINE vec vec_from_bfloat16(halves h) { return (Pun){(uint32_t)h << 16}.number; }
INLINE halves vec_to_float16(vec v) {
    const uint32_t bits = (Pun){.number = v}.bits, sign = bits >> 31 << 15;
    const Pun size = {bits & 0x7FFFFFFF};
    if (!(size.number < 65520)) return sign | (v == v ? 0x7C00 : 0x7E00);
    /* The last bit of 0.5f is that of a subnormal float16, so the addition does the rounding. */
    if (size.number < 0x1p-14f) return sign | ((Pun){.number = size.number + 0.5f}.bits & 0x7FF);
    return sign | (size.bits - ((127 - 15) << 23) + 0xFFF + (size.bits >> 13 & 1)) >> 13;
}
INLINE halves vec_to_bfloat16(vec v) { return ROUNDED((Pun){.number = v}.bits, -(v == v)) >> 16; }
#endif

#if defined(SPMM_ISA_avx512) || defined(SPMM_ISA_avx2)
#define HALVES_SPLIT_IN_PAIRS
INLINE vec vec_from_bfloat16_pair(const void *p, bool odd) {
    const vec_bits both = (vec_bits)vec_load(p);
    return (vec)(odd ? both & 0xFFFF0000 : both << 16);
}
INLINE vec vec_to_bfloat16_pair(vec even, vec odd) {
    return (vec)(ROUNDED((vec_bits)even, (vec_bits)(even == even)) >> 16 |
                 (ROUNDED((vec_bits)odd, (vec_bits)(odd == odd)) & 0xFFFF0000));
}
#endif
