/* A reduction says how the products a * x of a row become one number. This one adds them. */
#define REDUCTION_IS_SUM 1

INLINE vec vec_identity(void) { return vec_zero(); }
INLINE vec vec_combine(vec p, vec q) { return vec_add(p, q); }
INLINE vec vec_accumulate(vec so_far, vec a, vec x) { return vec_fma(a, x, so_far); }
