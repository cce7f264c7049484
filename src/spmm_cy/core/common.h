/* The few idioms that the tuned kernels have in common. */
#pragma once

#include "simd/vector.h"
#include "tuned.h"

/* EXPORT(pack) is pack_f32_avx2. */
#define EXPORT(name) PASTE(BY_PRECISION(name##_f32_, name##_f64_), ISA)

/* The kernels that read SciPy's own arrays are compiled for both of its types of index. */
#ifdef SPMM_INDEX64
typedef int64_t index_t;
typedef uint64_t unsigned_index_t;
#define EXPORT_BY_INDEX(name) EXPORT(name##64)
#else
typedef int32_t index_t;
typedef uint32_t unsigned_index_t;
#define EXPORT_BY_INDEX(name) EXPORT(name##32)
#endif

INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

/* A kernel has eight sums, sum0 to sum7, since SVE's vectors fit in no array. EACH(f) is the loop
 * over them. Conditions on k fold away, because the shape of a tile is a constant. */
#define EACH(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7)
#define DECLARE_SUM(k) vec sum##k = vec_zero();

/* The span for which an instruction set may have a narrower access. */
enum { SPAN_128 = 16 / sizeof(real) };

/* Hides how a pointer came about, so that the compiler keeps it whole in one register. */
INLINE const real *settled(const void *p) {
    __asm__("" : "+r"(p));
    return p;
}

/* Writes `count` sums to y. */
INLINE void put(const Dense *d, bool plain, real *y, vec sum, int count, int span) {
    if (!likely(plain)) {
        sum = vec_mul(vec_broadcast(d->alpha), sum);
        if (d->beta != 0) sum = vec_fma(vec_broadcast(d->beta), vec_load_part(y, count, span), sum);
    }
    vec_store_part(y, sum, count, span);
}

INLINE bool is_plain(const Dense *d) { return d->alpha == 1 && d->beta == 0; }

/* The hardware's own prefetcher falls behind on A's two streams when x takes up its attention. */
#define fetch_entries_ahead(values, columns) \
    (prefetch_l2((values) + 2048), prefetch_l2((columns) + 2048))
