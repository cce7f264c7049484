/* Validating and partitioning CSR. Part of csr.c, to be vectorised for each instruction set. */
enum { ROW_COST = 4 /* entries that a row's own work is worth */ };

static int64_t longest_row(const Csr *A) {
    const index_t *indptr = A->indptr;
    index_t longest = 0, signs = 0;
    for (int64_t row = 0; row < A->rows; row++) {
        index_t length = (unsigned_index_t)indptr[row + 1] - (unsigned_index_t)indptr[row];
        signs |= length | indptr[row + 1];
        longest = length > longest ? length : longest;
    }
    return signs < 0 || indptr[0] < 0 || indptr[A->rows] > A->nnz ? -1 : longest;
}

static bool columns_in_range(const Csr *A, int64_t begin, int64_t end) {
    const unsigned_index_t *columns = A->indices;
    unsigned_index_t largest = 0;
    for (int64_t j = begin; j < end; j++) largest = columns[j] > largest ? columns[j] : largest;
    return begin == end || ((index_t)largest >= 0 && (int64_t)largest < A->cols);
}

/* Goes in pieces that the kernel has prefetched, so the columns come from memory only once. */
static bool multiply_checked(Multiply *multiply, const Csr *A, const Dense *d, Span rows) {
    const index_t *indptr = A->indptr;
    const int64_t groups = 1 + ENTRIES_AHEAD / ROWS_IN_GROUP * A->rows / (A->nnz + 1);
    const int64_t step = groups * ROWS_IN_GROUP;
    for (int64_t row = rows.begin; row < rows.end; row += step) {
        const int64_t stop = smaller(row + step, rows.end);
        if (!columns_in_range(A, indptr[row], indptr[stop])) return false;
        multiply(A, d, row, stop);
    }
    return true;
}

static int64_t partition(const void *matrix, double fraction) {
    const Csr *A = matrix;
    const index_t *indptr = A->indptr;
    const double work = indptr[0] + fraction * (indptr[A->rows] - indptr[0] + ROW_COST * A->rows);
    int64_t low = 0, high = A->rows;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (indptr[middle] + ROW_COST * middle < work) low = middle + 1;
        else high = middle;
    }
    return low;
}

const CsrChecks EXPORT_BY_INDEX(csr_checks) = {partition, longest_row, columns_in_range,
                                               multiply_checked};
