/* The maximum as a reduction, a lane at a time. */
#define REDUCTION_IS_SUM 0

#define IDENTITY (-__builtin_inf())
#define combine(p, q) ((p) > (q) ? (p) : (q))

INLINE vec vec_identity(void) { return vec_broadcast(IDENTITY); }
static __attribute__((noinline)) vec vec_combine(vec p, vec q) {
    real left[MAX_LANES], right[MAX_LANES];
    vec_store(left, p), vec_store(right, q);
    for (int k = 0; k < vec_lanes(); k++) left[k] = combine(left[k], right[k]);
    return vec_load(left);
}
INLINE vec vec_accumulate(vec so_far, vec a, vec x) { return vec_combine(so_far, vec_mul(a, x)); }
