"""AnnData holds, slices and writes an accelerated matrix, and scanpy's PCA runs on our kernels."""

import importlib
import pickle
import runpy
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rebuilding import ROOT, run
from scipy import sparse

from spmm_cy import accelerate
from spmm_cy.api import accelerated
from spmm_cy.api.accelerated import Accelerated

pytestmark = pytest.mark.filterwarnings("ignore:The copy keyword is deprecated")  # within scanpy

CELLS, GENES = 80, 40
EVEN_GENES = np.arange(GENES) % 2 == 0


@pytest.fixture(scope="module")
def sc():
    """scanpy with its loops in plain Python, which on these sizes is quicker than compiling."""
    numba = importlib.import_module("numba")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numba.config, "DISABLE_JIT", True)
        patch.setattr(numba, "get_num_threads", lambda: 1)  # the real one starts a thread pool
        yield importlib.import_module("scanpy")


@pytest.fixture(scope="module")
def ad():
    anndata = importlib.import_module("anndata")
    with anndata.settings.override(allow_write_nullable_strings=True):  # pandas 3 makes them
        yield anndata


def counts(cls):
    rng = np.random.default_rng(0)
    rates = rng.gamma(0.5, 2.0, (5, GENES))
    return cls(rng.poisson(rates[rng.integers(5, size=CELLS)]).astype(np.float32))


@pytest.fixture(params=["csr_matrix", "csc_matrix", "csr_array", "csc_array"])
def A(request):
    return counts(getattr(sparse, request.param))


def assert_accelerated(B, expected):
    assert isinstance(B, Accelerated) and isinstance(B, type(expected))
    assert_array_equal(B.toarray(), expected.toarray())


def test_anndata_holds_it_without_a_copy(ad, A):
    adata = ad.AnnData(A)
    adata.X = accelerate(adata.X)
    adata.raw = adata
    assert np.shares_memory(adata.X.data, A.data)
    for holder in (adata, adata.copy(), adata.raw, pickle.loads(pickle.dumps(adata))):
        assert_accelerated(holder.X, A)
    assert_accelerated(adata.T.X, A.T)


def test_views_stay_accelerated(ad, A, products):
    adata = ad.AnnData(accelerate(A), layers={"counts": accelerate(A.copy())})
    view, expected = adata[5:30][:, EVEN_GENES], A[5:30][:, EVEN_GENES]
    copied, unpickled = view.copy(), pickle.loads(pickle.dumps(view.X))
    for B in (view.X, view.X.copy(), unpickled, copied.X, copied.layers["counts"]):
        assert_accelerated(B, expected)
    assert_accelerated(accelerate(ad.AnnData(A)[5:30, EVEN_GENES].X), expected)
    X = np.ones((GENES // 2, 3))
    assert_array_equal(view.X.T @ (view.X @ X), expected.T @ (expected @ X))
    assert len(products) == 2


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_an_edit_of_a_view_still_detaches_it(ad, A):
    adata = ad.AnnData(accelerate(A.copy()))
    view = adata[:10]
    with pytest.warns(ad.ImplicitModificationWarning):
        view.X[0, 0] = 99
    assert not view.is_view and view.X[0, 0] == 99
    assert_accelerated(adata.X, A)


@pytest.mark.filterwarnings("ignore:.*zarr")
@pytest.mark.parametrize("format", ["h5ad", "zarr"])
def test_files_hold_plain_matrices(ad, A, format, tmp_path):
    adata = ad.AnnData(accelerate(A), layers={"counts": accelerate(A)})
    for rows in (None, slice(10)):
        path, expected = tmp_path / f"{bool(rows)}.{format}", A[rows] if rows else A
        getattr(adata[rows] if rows else adata, f"write_{format}")(path)
        loaded = getattr(ad, f"read_{format}")(path)
        for B in (loaded.X, loaded.layers["counts"]):
            assert B.format == A.format and not isinstance(B, Accelerated)
            assert_array_equal(B.toarray(), expected.toarray())


@pytest.mark.parametrize("join", ["inner", "outer"])
def test_concat(ad, A, join):
    def joined(A):
        adata = ad.AnnData(A)
        return ad.concat([adata, adata[:, EVEN_GENES]], join=join, index_unique="-").X

    assert_array_equal(joined(accelerate(A)).toarray(), joined(A).toarray())


def test_anndata_is_not_imported_for_us_and_may_come_last(tmp_path):
    script = """
import sys
from scipy import sparse
import spmm_cy

A = spmm_cy.accelerate(sparse.csr_matrix([[1.0, 2.0]]))
assert A @ [1, 1] == 3 and not {"anndata", "scanpy", "sklearn"} & set(sys.modules)

import anndata

anndata.settings.allow_write_nullable_strings = True
anndata.AnnData(A).write_h5ad(sys.argv[1])
print(anndata.read_h5ad(sys.argv[1]).X.toarray())
"""
    assert run(sys.executable, "-c", script, tmp_path / "late.h5ad").endswith("[[1. 2.]]\n")


def test_other_internals_of_anndata_cost_only_a_warning(ad, monkeypatch):
    monkeypatch.delattr("anndata._io.specs._REGISTRY")
    with pytest.warns(RuntimeWarning, match="unable to write accelerated matrices"):
        accelerated._register_with_anndata.__wrapped__()


@pytest.mark.parametrize("cls", [sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize(
    "options",
    [{}, {"mask_var": None}, {"zero_center": False}, {"layer": "counts"}],
    ids=["variable genes", "all genes", "not centred", "layer"],
)
def test_every_product_of_pca_is_ours(sc, cls, options, products, scipy_products):
    def pca(A):
        adata = sc.AnnData(A, layers={"counts": A.copy()})
        sc.pp.filter_cells(adata, min_genes=20)
        # These options exclude nothing. Without them, scanpy's loop runs only when compiled.
        sc.pp.normalize_total(adata, exclude_highly_expressed=True, max_fraction=1)
        sc.pp.log1p(adata)
        sc.pp.highly_variable_genes(adata, n_top_genes=25)
        products.clear()
        scipy_products.clear()
        sc.pp.pca(adata, n_comps=3, **options)
        return adata.obsm["X_pca"]

    ours = pca(accelerate(counts(cls)))
    assert len(set(products)) == 2 and scipy_products == []
    assert_allclose(ours, pca(counts(cls)), atol=1e-3)


def test_the_example(sc, capsys, products):
    runpy.run_path(ROOT / "examples/scipy_ecosystem.py")
    assert capsys.readouterr().out.count("the same as with SciPy: True") == 2
    assert {(2000, 500), (2000, 200)} <= set(products)
