/* The SIMD layer in plain C, one number wide: for any CPU, and the easiest place to read it. */
#define ISA scalar
#define VEC_CHAINS 4
#define VECS_PER_LINE 8
#define VEC_FEW_REGISTERS true

#ifdef SPMM_COMPLEX /* a complex number takes two lanes */
typedef real vec __attribute__((vector_size(2 * sizeof(real))));

INLINE vec vec_broadcast(real a) { return (vec){a, a}; }
INLINE vec vec_load(const real *p) { return (vec){p[0], p[1]}; }
INLINE void vec_store(real *p, vec v) { p[0] = v[0], p[1] = v[1]; }
INLINE vec vec_swap_pairs(vec v) { return (vec){v[1], v[0]}; }
#else
typedef real vec;

INLINE vec vec_broadcast(real a) { return a; }
INLINE vec vec_load(const real *p) { return *p; }
INLINE void vec_store(real *p, vec v) { *p = v; }
INLINE vec vec_gather(const real *x, int n, const void *i, int bits, int width) {
    return x[index_at(i, bits, 0)];
}
INLINE vec vec_spread(vec v, int first, int width) { return v; }
INLINE vec vec_fma_unpadded(vec a, vec b, vec c) {
    return is_padding(&a, sizeof a) ? c : a * b + c;
}
INLINE vec vec_if_greater(vec p, vec q, vec a, vec b) { return p > q || p != p ? a : b; }
INLINE real vec_sum(vec v) { return v; }
#endif

INLINE int vec_lanes(void) { return sizeof(vec) / sizeof(real); }
INLINE vec vec_zero(void) { return vec_broadcast(0); }

INLINE vec vec_load_part(const real *p, int count, int span) { return vec_load(p); }
INLINE void vec_store_part(real *p, vec v, int count, int span) { vec_store(p, v); }
INLINE void vec_stream(real *p, vec v) { vec_store(p, v); }
INLINE void vec_stream_fence(void) {}

INLINE vec vec_add(vec a, vec b) { return a + b; }
INLINE vec vec_mul(vec a, vec b) { return a * b; }
INLINE vec vec_div(vec a, vec b) { return a / b; }
INLINE vec vec_fma(vec a, vec b, vec c) { return a * b + c; }
