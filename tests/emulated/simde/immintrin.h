/* Stands in for <immintrin.h> on a CPU without AVX-512: SIMDe, and what SIMDe 0.7 lacks. */
#include_next <immintrin.h>

#ifndef AVX512_THROUGH_SIMDE
#define AVX512_THROUGH_SIMDE

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#define SHIM_LANES(v) for (unsigned lane = 0; lane < sizeof(v) / sizeof(v)[0]; lane++)

/* Like the instructions, these touch no memory in the lanes that are masked off. */
#define SHIM_LOAD(type, mask, p) \
    ({ type v_ = {0}; SHIM_LANES(v_) if ((mask) >> lane & 1) v_[lane] = (p)[lane]; v_; })
#define SHIM_STORE(p, mask, v) \
    ({ __auto_type v_ = (v); SHIM_LANES(v_) if ((mask) >> lane & 1) (p)[lane] = v_[lane]; })
#define SHIM_WIDEN(type, v) \
    ({ __auto_type v_ = (v); type wide_ = {0}; SHIM_LANES(v_) wide_[lane] = v_[lane]; wide_; })
#define SHIM_BLEND(mask, on, off) \
    ({ __auto_type on_ = (on); SHIM_LANES(on_) if (!((mask) >> lane & 1)) on_[lane] = (off)[lane]; on_; })

#define _mm_maskz_loadu_ps(mask, p) SHIM_LOAD(__m128, mask, p)
#define _mm_maskz_loadu_pd(mask, p) SHIM_LOAD(__m128d, mask, p)
#define _mm256_maskz_loadu_ps(mask, p) SHIM_LOAD(__m256, mask, p)
#define _mm256_maskz_loadu_pd(mask, p) SHIM_LOAD(__m256d, mask, p)
#define _mm512_maskz_loadu_ps(mask, p) SHIM_LOAD(__m512, mask, p)
#define _mm512_maskz_loadu_pd(mask, p) SHIM_LOAD(__m512d, mask, p)

#define _mm512_mask_loadu_ps(off, mask, p) SHIM_BLEND(mask, SHIM_LOAD(__m512, mask, p), off)
#define _mm512_mask_loadu_pd(off, mask, p) SHIM_BLEND(mask, SHIM_LOAD(__m512d, mask, p), off)

#define _mm_mask_storeu_ps SHIM_STORE
#define _mm_mask_storeu_pd SHIM_STORE
#define _mm256_mask_storeu_ps SHIM_STORE
#define _mm256_mask_storeu_pd SHIM_STORE
#define _mm512_mask_storeu_ps SHIM_STORE
#define _mm512_mask_storeu_pd SHIM_STORE

typedef uint16_t shim_halves __attribute__((vector_size(32)));
typedef uint32_t shim_words __attribute__((vector_size(64)));
#define _mm256_maskz_loadu_epi16(mask, p) (__m256i)SHIM_LOAD(shim_halves, mask, (const uint16_t *)(p))
#define _mm256_mask_storeu_epi16(p, mask, v) SHIM_STORE((uint16_t *)(p), mask, (shim_halves)(v))
#define _mm512_cvtepu16_epi32(v) __builtin_convertvector((shim_halves)(v), shim_words)
#define _mm512_cvtepi32_epi16(v) (__m256i)__builtin_convertvector((shim_words)(v), shim_halves)
#define _mm512_cvtph_ps(v) \
    join256(_mm256_cvtph_ps(_mm256_castsi256_si128(v)), _mm256_cvtph_ps(_mm256_extracti128_si256(v, 1)))
#define _mm512_cvtps_ph(v, rounding) \
    _mm256_setr_m128i(_mm256_cvtps_ph(low256(v), rounding), _mm256_cvtps_ph(high256(v), rounding))

#define _mm512_zextps128_ps512(v) SHIM_WIDEN(__m512, v)
#define _mm512_zextps256_ps512(v) SHIM_WIDEN(__m512, v)
#define _mm512_zextpd128_pd512(v) SHIM_WIDEN(__m512d, v)
#define _mm512_zextpd256_pd512(v) SHIM_WIDEN(__m512d, v)

#undef _mm512_permute_ps
#undef _mm512_permute_pd
#define _mm512_permute_ps(v, lanes) \
    join256(_mm256_permute_ps(low256(v), lanes), _mm256_permute_ps(high256(v), lanes))
#define _mm512_permute_pd(v, lanes) \
    join256(_mm256_permute_pd(low256(v), (lanes) & 15), _mm256_permute_pd(high256(v), (lanes) >> 4))

#define _mm512_mask3_fmadd_ps(a, b, c, mask) SHIM_BLEND(mask, _mm512_fmadd_ps(a, b, c), c)
#define _mm512_mask3_fmadd_pd(a, b, c, mask) SHIM_BLEND(mask, _mm512_fmadd_pd(a, b, c), c)
#define _mm512_cmpneq_epi32_mask(a, b) (uint16_t)~_mm512_cmpeq_epi32_mask(a, b)
#define _mm512_cmpneq_epi64_mask(a, b) (uint8_t)~_mm512_cmpeq_epi64_mask(a, b)
#define _mm512_extractf32x8_ps(v, half) (__m256)_mm512_extractf64x4_pd((__m512d)(v), half)

#endif
