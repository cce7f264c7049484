/* What AVX2 and AVX-512 share: their 128-bit and 256-bit halves. */
#include <immintrin.h>

typedef BY_PRECISION(__m128, __m128d) vec128;
typedef BY_PRECISION(__m256, __m256d) vec256;

/* REAL(_mm_add) is _mm_add_ps or _mm_add_pd. */
#define REAL(name) BY_PRECISION(name##_ps, name##_pd)
#define LANES128 ((int)(16 / sizeof(real)))

INLINE vec256 join128(vec128 low, vec128 high) {
    return REAL(_mm256_insertf128)(BY_PRECISION(_mm256_castps128_ps256, _mm256_castpd128_pd256)(low),
                                   high, 1);
}
INLINE vec128 low128(vec256 v) {
    return BY_PRECISION(_mm256_castps256_ps128, _mm256_castpd256_pd128)(v);
}
INLINE vec128 high128(vec256 v) { return REAL(_mm256_extractf128)(v, 1); }

INLINE real sum256(vec256 v) {
    vec128 half = REAL(_mm_add)(low128(v), high128(v));
    return BY_PRECISION((half[0] + half[2]) + (half[1] + half[3]), half[0] + half[1]);
}

/* Index `lane` of an array of `bits`-bit indices. Four or two come out of one 64-bit load, which
 * leaves the load ports to the gather. */
INLINE size_t index_at(const void *indices, int bits, int lane) {
    uint64_t word;
    memcpy(&word, (const char *)indices + lane * bits / 64 * 8, sizeof word);
    return word >> (lane * bits % 64) & (((uint64_t)1 << bits) - 1);
}

/* Gathers are built from plain loads: the instruction is microcoded on Zen, and slowed by the
 * Downfall mitigation on Intel. */
INLINE vec256 gather256(const real *x, const void *i, int bits) {
#define LANE(k) BY_PRECISION(_mm256_broadcast_ss, _mm256_broadcast_sd)(x + index_at(i, bits, k))
#define BLEND REAL(_mm256_blend)
#define PAIR(k) BLEND(LANE(k), LANE(k + 1), 2 << (k))
#define QUAD(k) BLEND(PAIR(k), PAIR(k + 2), 12 << (k))
    return BY_PRECISION(BLEND(QUAD(0), QUAD(4), 0xf0), QUAD(0));
#undef LANE
#undef BLEND
#undef PAIR
#undef QUAD
}

/* In quarters and halves, since NumPy aligns to 16 bytes only. The CPU joins them into lines. */
INLINE void stream256(real *p, vec256 v) {
    REAL(_mm_stream)(p, low128(v));
    REAL(_mm_stream)(p + LANES128, high128(v));
}

INLINE void vec_stream_fence(void) { _mm_sfence(); }
