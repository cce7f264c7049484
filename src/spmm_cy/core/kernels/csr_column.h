/* CSR times a single column. Part of csr.c.
 *
 * It is scalar, since gathering along a row is no faster, except as spmv.c does it. */
#define HAS_SPMV (REDUCTION_IS_SUM && !IS_HALF(SPMM_X) && !IS_HALF(SPMM_Y))
#if IS_COMPLEX(SPMM_A)
/* The terms (ac, bd) and (ad, bc) of each (a + bi)(c + di) are summed apart, and joined last. */
typedef real pair __attribute__((vector_size(2 * sizeof(real)), aligned(sizeof(real)), may_alias));

INLINE void multiply_column(const Csr *A, const Dense *d, int64_t begin, int64_t end,
                            const int64_t ldx) {
    const index_t *indptr = A->indptr, *columns = A->indices;
    const pair *values = A->values;
    const real *x = d->x, alpha = d->alpha, beta = d->beta;
    const int64_t longest = A->max_row_length, ldy = d->ldy;
    real *y = (real *)d->y + begin * ldy;

#define ADD_TERMS(set, j) { \
        const pair number = *(const pair *)(x + columns[j] * ldx); \
        re[set] += values[j] * number, im[set] += values[j] * (pair){number[1], number[0]}; \
    }
    for (int64_t row = begin; row < end; row++, y += ldy) {
        int64_t j = indptr[row], stop = indptr[row + 1];
        pair re[2] = {0}, im[2] = {0};
        if (stop - j > longest) stop = j;
        for (; j < stop; j += 2) {
            prefetch_l2(values + j + ENTRIES_AHEAD / 8);
            ADD_TERMS(0, j)
            if (j + 1 == stop) break;
            ADD_TERMS(1, j + 1)
        }
        re[0] += re[1], im[0] += im[1];
        pair sum = alpha * (pair){re[0][0] - re[0][1], im[0][0] + im[0][1]};
        if (beta != 0) sum += beta * *(pair *)y;
        *(pair *)y = sum;
    }
}
#elif HAS_SPMV
INLINE void multiply_column(const Csr *A, const Dense *d, int64_t begin, int64_t end,
                            const int64_t ldx) {
    const index_t *indptr = A->indptr, *columns = A->indices;
    const a_t *values = A->values;
    const x_t *x = d->x;
    const real alpha = d->alpha, beta = d->beta;
    const int64_t longest = A->max_row_length, ldy = d->ldy;
    y_t *y = (y_t *)d->y + begin * ldy;

#define TERM(j) ((real)values[j] * x[columns[j] * ldx])
    for (int64_t row = begin; row < end; row++, y += ldy) {
        int64_t j = indptr[row], stop = indptr[row + 1];
        real even = 0, odd = 0;
        if (stop - j > longest) stop = j;
        prefetch_entries(values + j, columns + j);
        if (stop - j >= 8)
            for (; j + 4 <= stop; j += 4) {
                prefetch_entries(values + j, columns + j);
                even += TERM(j) + TERM(j + 2);
                odd += TERM(j + 1) + TERM(j + 3);
                __asm__("" : "+r"(j)); /* blocks the vectoriser, which slows short loops */
            }
        for (; j < stop; j++) {
            even += TERM(j);
            __asm__("" : "+r"(j));
        }
        *y = beta == 0 ? alpha * (even + odd) : alpha * (even + odd) + beta * *y;
    }
}
#else
#define multiply_column(A, d, begin, end, ldx) __builtin_unreachable()
#endif
