/* The SIMD layer. A kernel is written once with these functions, and compiled once for each
 * instruction set (-DSPMM_ISA_avx2, ...) and precision (-DSPMM_FLOAT64 or not).
 *
 *   real, vec                          a number, and a register of them. SVE's has no size, so a
 *                                      vec can be in no array and no struct
 *   vec_lanes()                        numbers in a vec: asked for, never assumed
 *   vec_zero(), vec_broadcast(a)
 *   vec_broadcast_from(p, k)           p[k], for a constant k. Calls with one p may share a load of
 *                                      the 16 bytes that hold it, counted from p
 *   vec_load(p), vec_store(p, v)       any alignment
 *   vec_load_part(p, count, span)      the first `count` lanes, 1 <= count <= vec_lanes(); the rest
 *   vec_store_part(p, v, count, span)  load as zero, and their memory is not touched. `span` is a
 *                                      constant bound on count, or VEC_ANY_SPAN: it lets a narrower
 *                                      access stand in, which crosses fewer cache lines
 *   vec_load_ends(p, width, shift)     the aligned vec at p, but with its first `shift` lanes from
 *                                      p + width. A shift is a multiple of 16 bytes
 *   vec_splice(a, b, shift)            the lanes of a from `shift` on, and then the first of b
 *   vec_stream(p, v)                   a non-temporal store, to a multiple of 16 bytes;
 *   vec_stream_fence()                 other threads see it after this
 *   vec_gather(x, n, i, bits, width)   rows i[0], i[1], ... of x, which has n columns, side by side
 *                                      in pieces of `width` lanes: a power of two from n to half a
 *                                      vec. An index has 16 or 32 bits. All three are constants
 *   vec_spread(v, first, width)        lanes first, first + 1, ... of v, each `width` times over
 *   vec_add(a, b), vec_mul(a, b), vec_div(a, b)
 *   vec_fma(a, b, c)                   a * b + c
 *   vec_fma_unpadded(a, b, c)          like vec_fma, but gives c in the lanes where a is padding
 *   vec_if_greater(p, q, a, b)         a in the lanes where p > q or p is NaN, and b in the others
 *   vec_swap_pairs(v)                  lanes 1, 0, 3, 2, ...
 *   vec_in_register(v)                 v, which the compiler then cannot load again for each use
 *   vec_sum(v)                         the sum of the lanes, in a fixed order
 *   prefetch_l1(p), prefetch_l2(p)     the two hints that the A64FX obeys
 *
 *   VEC_CHAINS                         independent accumulators that a loop which also loads needs
 *   VECS_PER_LINE                      vectors that one prefetch brings in
 *   VEC_FEW_REGISTERS                  whether there are only 16, not 32
 *   VEC_SPLITS_LINES                   whether NumPy's alignment often splits a vec over two
 *                                      lines. Only then are there the two functions with a `shift`
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 12") /* before a loop with a constant count */
#define NOINLINE __attribute__((noinline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
/* FOR_ISA(triad) is triad_avx2: one program links every compilation of a source file. */
#define FOR_ISA(name) PASTE(name##_, ISA)

#ifdef SPMM_FLOAT64
typedef double real;
typedef uint64_t real_bits;
#define BY_PRECISION(float32, float64) float64
#else
typedef float real;
typedef uint32_t real_bits;
#define BY_PRECISION(float32, float64) float32
#endif

#define MAX_LANES 64 /* of the longest SVE vector */
#define VEC_ANY_SPAN MAX_LANES

/* A format pads with -0.0, and stores a matrix's own zeros as +0.0. Padding has to be told
 * from zeros because 0 * Inf is NaN. */
#define PADDING_BITS ((real_bits)1 << (8 * sizeof(real) - 1))

INLINE bool is_padding(const void *value, const size_t size) {
    union { uint32_t narrow; uint64_t wide; } bits;
    memcpy(&bits, value, size);
    return size == 4 ? bits.narrow == UINT32_C(1) << 31 : bits.wide == UINT64_C(1) << 63;
}

/* 32-bit indices lie among 16-bit ones, so with one lane they may start at any even address. */
typedef uint32_t wide_index_t __attribute__((aligned(2)));

INLINE size_t index_at(const void *indices, int bits, int64_t i) {
    return bits == 16 ? ((const uint16_t *)indices)[i] : ((const wide_index_t *)indices)[i];
}

/* Likewise for a constant k. Two neighbours share a load, which leaves the load ports to x. */
INLINE size_t index_from(const void *indices, const int bits, const int k) {
    uint64_t pair = 0;
    memcpy(&pair, (const char *)indices + k / 2 * bits / 4, bits / 4);
    return k % 2 ? pair >> bits : pair & (((uint64_t)1 << bits) - 1);
}

INLINE void prefetch_l1(const void *p) { __builtin_prefetch(p, 0, 3); }
INLINE void prefetch_l2(const void *p) { __builtin_prefetch(p, 0, 2); }

#if defined(SPMM_ISA_avx512)
#include "avx512.h"
#elif defined(SPMM_ISA_avx2)
#include "avx2.h"
#elif defined(SPMM_ISA_sve)
#include "sve.h"
#elif defined(SPMM_ISA_neon)
#include "neon.h"
#else
#include "scalar.h"
#endif

#ifndef VEC_FEW_REGISTERS
#define VEC_FEW_REGISTERS false
#endif

#if !defined(SPMM_ISA_avx2) && !defined(SPMM_ISA_avx512)
INLINE vec vec_broadcast_from(const real *p, int k) { return vec_broadcast(p[k]); }
#endif

INLINE vec vec_in_register(vec v) {
#if defined(SPMM_ISA_avx2) || (defined(SPMM_ISA_avx512) && defined(__AVX512F__))
    __asm__("" : "+v"(v)); /* only x86 can load within an FMA */
#endif
    return v;
}

#ifndef VEC_SPLITS_LINES
#define VEC_SPLITS_LINES false
#define vec_load_ends(p, width, shift) (__builtin_unreachable(), vec_zero())
#define vec_splice(a, b, shift) (__builtin_unreachable(), vec_zero())
#endif
