import os

import numpy as np
import pytest
from scipy.sparse import csr_array

from spmm_cy.matrices.generators import generate
from spmm_cy.measure import peers


def loaded(name):
    try:
        return peers.load(name)
    except peers.PeerAbsent as absence:
        if os.environ.get("CI") == "true" and "x86-64 only" not in str(absence):
            raise
        pytest.skip(str(absence))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n", [1, 3, 32])
@pytest.mark.parametrize("name", peers.PEERS)
def test_every_variant_of_a_peer_multiplies(name, n, dtype):
    peer = loaded(name)
    A = generate("power_law", rows=500, per_row=8, seed=1).astype(dtype)[:390]
    A.resize(400, 500)  # with empty rows
    X = np.random.default_rng(0).random((500, n), dtype)
    for variant in peer.variants(n):
        bound = peer.bind(A, X, np.full((400, n), np.nan, dtype), 2, variant)
        bound.run()
        np.testing.assert_allclose(bound.result(), A @ X, atol=1e-3, strict=True)
        bound.close()


def test_a_product_takes_back_its_own_thread_count():
    mkl, one = loaded("mkl"), np.ones((1, 1), np.float32)
    first, second = (mkl.bind(csr_array(one), one, one.copy(), t, "plain") for t in (1, 2))
    assert mkl.library.MKL_Get_Max_Threads() == 2
    first.resume()
    assert mkl.library.MKL_Get_Max_Threads() == 1
    first.close(), second.close()


@pytest.mark.parametrize("rows", [1, 2, 50])
def test_aocl_splits_any_rows_among_its_threads(rows):
    aocl, A = loaded("aocl"), csr_array(np.tri(rows, 60, dtype=np.float32))
    X = np.ones((60, 8), np.float32)
    assert "split" in aocl.variants(8)  # or it would have one core against our many
    bound = aocl.bind(A, X, np.empty((rows, 8), np.float32), 4, "split")
    np.testing.assert_array_equal(bound.result(), A @ X)
    bound.close()
