/* What AVX2 and AVX-512 share: their 128-bit and 256-bit halves. */
#include <immintrin.h>

#if __GNUC__ < 10 && !defined(__clang__) /* RHEL 8 has GCC 8.5, which lacks these. */
#define _mm256_zextps128_ps256(v) _mm256_insertf128_ps(_mm256_setzero_ps(), v, 0)
#define _mm256_zextpd128_pd256(v) _mm256_insertf128_pd(_mm256_setzero_pd(), v, 0)
#define _mm512_zextps128_ps512(v) _mm512_insertf32x4(_mm512_setzero_ps(), v, 0)
#define _mm512_zextpd128_pd512(v) _mm512_insertf64x2(_mm512_setzero_pd(), v, 0)
#define _mm512_zextps256_ps512(v) _mm512_insertf32x8(_mm512_setzero_ps(), v, 0)
#define _mm512_zextpd256_pd512(v) _mm512_insertf64x4(_mm512_setzero_pd(), v, 0)
#endif

typedef BY_PRECISION(__m128, __m128d) vec128;
typedef BY_PRECISION(__m256, __m256d) vec256;

/* REAL(_mm_add) is _mm_add_ps or _mm_add_pd. */
#define REAL(name) BY_PRECISION(name##_ps, name##_pd)
/* The condition must call no function, or GCC takes it for unknown without looking. */
#define KNOWN(condition) (__builtin_constant_p(condition) && (condition))
#define LANES128 ((int)(16 / sizeof(real)))

INLINE vec256 widen128(vec128 v) {
    return BY_PRECISION(_mm256_castps128_ps256, _mm256_castpd128_pd256)(v);
}
INLINE vec256 join128(vec128 low, vec128 high) {
    return REAL(_mm256_insertf128)(widen128(low), high, 1);
}
INLINE vec128 low128(vec256 v) {
    return BY_PRECISION(_mm256_castps256_ps128, _mm256_castpd256_pd128)(v);
}
INLINE vec128 high128(vec256 v) { return REAL(_mm256_extractf128)(v, 1); }

INLINE real sum256(vec256 v) {
    vec128 half = REAL(_mm_add)(low128(v), high128(v));
    return BY_PRECISION((half[0] + half[2]) + (half[1] + half[3]), half[0] + half[1]);
}

/* These load the first `count` lanes. Each instruction set defines them with its own masks. */
INLINE vec128 load128(const real *p, int count);
INLINE vec256 load256(const real *p, int count);

INLINE int32_t word_at(const real *p) {
    int32_t word;
    memcpy(&word, p, sizeof word);
    return word;
}

/* Gathers are built from plain loads: the instruction is microcoded on Zen, and slowed by the
 * Downfall mitigation on Intel. These start at index k. */
INLINE vec128 gather128(const real *x, int n, const void *i, int bits, int width, int k) {
#define ROW(j) (x + n * index_from(i, bits, k + j))
    if (width == LANES128) return load128(ROW(0), n);
    if (width == LANES128 / 2)
        return (vec128)_mm_loadh_pi((__m128)_mm_loadl_epi64((const __m128i *)ROW(0)),
                                    (const __m64 *)ROW(1));
    /* Inserts the lanes as integers, the only insert that GCC fuses with its load. */
    __m128i v = _mm_cvtsi32_si128(word_at(ROW(0)));
    v = _mm_insert_epi32(v, word_at(ROW(1)), 1);
    v = _mm_insert_epi32(v, word_at(ROW(2)), 2);
    return (vec128)_mm_insert_epi32(v, word_at(ROW(3)), 3);
#undef ROW
}

INLINE vec256 gather256(const real *x, int n, const void *i, int bits, int width, int k) {
    if (width > LANES128) return load256(x + n * index_from(i, bits, k), n);
    return join128(gather128(x, n, i, bits, width, k),
                   gather128(x, n, i, bits, width, k + LANES128 / width));
}

/* Where 32-bit word w of a spread comes from. */
#define WORDS BY_PRECISION(1, 2)
#define SPREAD(w) ((first + (w) / WORDS / width) * WORDS + (w) % WORDS)
#define SPREAD4(w) SPREAD(w), SPREAD(w + 1), SPREAD(w + 2), SPREAD(w + 3)

/* Streams 16 bytes at a time, which is all that NumPy aligns to. The CPU combines them into lines
 * but has few buffers, so the barrier stops GCC reordering them, which costs up to 50%. */
INLINE void stream128(real *p, vec128 v) {
    REAL(_mm_stream)(p, v);
    __asm__ volatile("" ::: "memory");
}
INLINE void stream256(real *p, vec256 v) {
    stream128(p, low128(v));
    stream128(p + LANES128, high128(v));
}

INLINE void vec_stream_fence(void) { _mm_sfence(); }
