/* Calibration's inner loops. Each makes `repeats` passes over one thread's `count` numbers, and
 * returns the flops or bytes that it did. The numbers start small, and never overflow. */
#include "../../core/simd/vector.h"

#define PROBE(name) \
    __attribute__((visibility("default"))) double FOR_ISA(probe_##name)( \
        real *data, ptrdiff_t count, ptrdiff_t repeats)

/* As many independent sums as the registers hold: the A64FX's two 9-cycle pipes need 18. */
#define TWELVE(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11)
#if defined(SPMM_ISA_avx2) || defined(SPMM_ISA_scalar)
#define EACH_CHAIN(f) TWELVE(f)
#else
#define EACH_CHAIN(f) \
    TWELVE(f) f(12) f(13) f(14) f(15) f(16) f(17) f(18) f(19) f(20) f(21) f(22) f(23)
#endif

#define ONE(c) +1
enum { CHAINS = EACH_CHAIN(ONE) };

/* Chains start and end in memory, so that no compiler can merge or drop them. */
#define START(c) vec sum##c = vec_load(data + c * vec_lanes());
#define FINISH(c) vec_store(data + c * vec_lanes(), sum##c);

/* This compiler barrier stops the repeats from being folded into one. */
INLINE void forget_memory(void) { __asm__ volatile("" ::: "memory"); }

PROBE(fill) {
    for (ptrdiff_t k = 0; k < count; k++) data[k] = 1e-9f;
    return sizeof(real) * (double)count;
}

PROBE(fma) {
    const vec factor = vec_broadcast(data[count - 1]);
    EACH_CHAIN(START)
#define GROW(c) sum##c = vec_fma(sum##c, factor, sum##c);
    for (ptrdiff_t r = 0; r < repeats; r++) { EACH_CHAIN(GROW) }
    EACH_CHAIN(FINISH)
    return 2.0 * CHAINS * vec_lanes() * repeats;
}

PROBE(read) {
    const ptrdiff_t step = CHAINS * vec_lanes(), used = count / step * step;
    const vec factor = vec_broadcast(data[count - 1]);
    EACH_CHAIN(START)
#define READ(c) sum##c = vec_fma(vec_load(p + c * vec_lanes()), factor, sum##c);
    for (ptrdiff_t r = 0; r < repeats; r++, forget_memory())
        for (const real *p = data; p < data + used; p += step) { EACH_CHAIN(READ) }
    EACH_CHAIN(FINISH)
    return sizeof(real) * (double)used * repeats;
}

/* STREAM's a = b + 3 c, counted as STREAM counts it: without the read that a write may cause. */
PROBE(triad) {
    const ptrdiff_t lanes = vec_lanes(), step = 4 * lanes, length = count / 3 / step * step;
    real *a = data, *b = a + length, *c = b + length;
    for (ptrdiff_t r = 0; r < repeats; r++, forget_memory())
        for (ptrdiff_t k = 0; k < length; k += step)
            for (int v = 0; v < 4; v++) {
                const ptrdiff_t at = k + v * lanes;
                vec_store(a + at, vec_fma(vec_broadcast(3), vec_load(c + at), vec_load(b + at)));
            }
    return 3.0 * sizeof(real) * length * repeats;
}
