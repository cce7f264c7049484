"""scikit-learn takes an accelerated matrix, multiplies it on our kernels, and gets the same."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, Normalizer
from sklearn.utils.extmath import randomized_svd

from spmm_cy import accelerate


def counts(rows, cols, dtype):
    """Five groups of rows, so that the leading singular vectors are well defined."""
    rng = np.random.default_rng(0)
    rates = rng.gamma(0.2, 1.0, (5, cols)) * np.arange(1, 6)[:, None]
    return rng.poisson(rates[rng.integers(5, size=rows)]).astype(dtype)


def svd(**options):
    return TruncatedSVD(3, random_state=0, **options)


ANALYSES = {
    "TruncatedSVD": lambda A: svd().fit_transform(A),
    "TruncatedSVD by ARPACK": lambda A: svd(algorithm="arpack").fit(A).transform(A),
    "PCA": lambda A: PCA(3, svd_solver="arpack", random_state=0).fit(A).transform(A),
    "randomized_svd": lambda A: randomized_svd(A, 3, random_state=0)[0],
    "pipeline": lambda A: make_pipeline(Normalizer(), MaxAbsScaler(), svd()).fit_transform(A),
}
INPUTS = [
    ("csr_matrix", "float32", (90, 50)),
    ("csr_array", "float64", (50, 90)),
    ("csc_matrix", "int32", (90, 50)),
    ("csc_array", "float32", (50, 90)),
    ("coo_matrix", "float64", (90, 50)),
    ("coo_array", "int64", (50, 90)),
]


@pytest.mark.parametrize(("cls", "dtype", "shape"), INPUTS, ids=str)
@pytest.mark.parametrize("analysis", ANALYSES)
def test_every_product_is_ours(analysis, cls, dtype, shape, products, scipy_products):
    A = getattr(sparse, cls)(counts(*shape, dtype))
    ours = ANALYSES[analysis](accelerate(A))
    assert set(products) == {shape, shape[::-1]} and scipy_products == []
    theirs = ANALYSES[analysis](A)
    assert (type(ours), ours.dtype) == (type(theirs), theirs.dtype)
    assert_allclose(ours, theirs, atol=np.finfo(ours.dtype).eps ** 0.5 * abs(theirs).max())


def peak_bytes(analysis, A):
    tracemalloc.start()
    try:
        analysis(A)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("cls", [sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize(
    "name", ["TruncatedSVD", "TruncatedSVD by ARPACK", "PCA", "randomized_svd"]
)
def test_the_matrix_is_not_copied(name, cls):
    A, analysis = cls(counts(1000, 1000, "float32")), ANALYSES[name]
    # SciPy's `svds` makes a copy of any sparse matrix, as its adjoint.
    scipys = peak_bytes(analysis, A) if "ARPACK" in name else 0
    extra = peak_bytes(lambda A: analysis(accelerate(A)), A) - scipys
    assert extra < (A.data.nbytes + A.indices.nbytes) / 2
