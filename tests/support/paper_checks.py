"""Checks a build of the papers' kernels against float64."""

import numpy as np
from guard_page import guarded
from scipy.sparse import csr_array


def ragged(lengths=(0, 1, 9, 0, 0, 40, 2, 17, 5, 0), cols=23):
    """Rows of these lengths, unsorted and with duplicates. The last entry reads the end of X."""
    rng = np.random.default_rng(0)
    starts = np.cumsum([0, *lengths], dtype=np.int32)
    columns = rng.integers(max(cols, 1), size=starts[-1], dtype=np.int32)
    columns[-1:] = cols - 1
    values = rng.uniform(-1, 1, starts[-1]).astype(np.float32)
    A = csr_array((values, columns, starts), shape=(len(lengths), cols))
    A.indptr, A.indices, A.data = guarded(starts), guarded(columns), guarded(values)
    return A


def check(build, kernel, A, n, threads=1, **knobs):
    rows, cols = A.shape
    X = guarded(np.random.default_rng(n).uniform(-1, 1, (cols, n)).astype(np.float32))
    Y = guarded(np.full((rows, n), np.nan, np.float32))
    assert build.bind(kernel, A, X, Y, threads, **knobs)() == threads

    exact, size = np.zeros((rows, n)), np.zeros((rows, n))
    for i in range(rows):
        row = slice(A.indptr[i], A.indptr[i + 1])
        terms = A.data[row, None].astype(np.float64) * X[A.indices[row]]
        exact[i], size[i] = terms.sum(axis=0), len(terms) * abs(terms).sum(axis=0)
    assert (abs(Y - exact) <= 2.0**-23 * size).all(), (kernel, n, threads, knobs)
