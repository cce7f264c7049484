/* The largest of the products a * x of a row. As in PyTorch, the first of equals wins, and a NaN
 * beats any number. The minimum needs no kernel of its own: it is -max(-a * x). */
#define REDUCTION_IS_SUM 0

INLINE vec vec_identity(void) { return vec_broadcast(-__builtin_inf()); }
INLINE vec vec_combine(vec p, vec q) { return vec_if_greater(q, p, q, p); }
INLINE vec vec_accumulate(vec so_far, vec a, vec x) { return vec_combine(so_far, vec_mul(a, x)); }
