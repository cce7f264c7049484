"""Runs scikit-learn's TruncatedSVD and scanpy's PCA on spmm_cy's kernels.

pip install scikit-learn scanpy
python examples/scipy_ecosystem.py
"""

import numpy as np
import scanpy as sc
from scipy import sparse
from sklearn.decomposition import TruncatedSVD

import spmm_cy

# Counts of 500 genes in 2,000 cells of six types.
rng = np.random.default_rng(0)
rates = rng.gamma(0.1, 1.0, (6, 500))
counts = sparse.csr_matrix(rng.poisson(rates[rng.integers(6, size=2000)]), dtype=np.float32)


def singular_values(X):
    return TruncatedSVD(5, random_state=0).fit(X).singular_values_


def explained_variance(X):
    adata = sc.AnnData(X.copy())
    sc.pp.log1p(adata)
    sc.pp.highly_variable_genes(adata, n_top_genes=200)
    sc.pp.pca(adata, n_comps=5)
    return adata.uns["pca"]["variance"]


accelerated = spmm_cy.accelerate(counts)  # the only change: it copies nothing

for analysis in (singular_values, explained_variance):
    ours, scipys = analysis(accelerated), analysis(counts)
    print(f"{analysis.__name__}: {ours.round(2)}")
    print("  the same as with SciPy:", np.allclose(ours, scipys, rtol=1e-4))
