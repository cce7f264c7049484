import json

import numpy as np
import pytest
import scipy.stats
from scipy.sparse import csr_array

from spmm_cy.analysis.statistics import content_hash, describe, stratum
from spmm_cy.analysis.strata import STRATA

LENGTHS = np.array([0, 7, 128, 8, 31, 1, 32, 127, 0, 200])
DENSE = (np.arange(200) < LENGTHS[:, None]) * np.arange(1.0, 11)[:, None]
A = csr_array(DENSE)


def test_statistics_follow_their_definitions():
    found = describe(A)
    differences = abs(LENGTHS[:, None] - LENGTHS).mean()
    assert found["row_gini"] == pytest.approx(differences / 2 / LENGTHS.mean())
    assert found["row_skewness"] == pytest.approx(scipy.stats.skew(LENGTHS))
    assert found["row_cv"] == pytest.approx(scipy.stats.variation(LENGTHS))
    assert [found[f"share_{name}"] * A.nnz for name in STRATA] == pytest.approx([8, 39, 159, 328])
    assert [found[f"rows_{name}"] for name in (*STRATA, "empty")] == [2] * 5


@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (3, 5)])
def test_an_empty_matrix_has_plain_finite_statistics(shape):
    found = json.loads(json.dumps(describe(csr_array(shape)), allow_nan=False))
    assert (found["nnz"], found["row_gini"], found["rows_empty"]) == (0, 0, shape[0])


def test_a_stratum_is_its_rows_alone():
    assert np.array_equal(stratum(A, "1_7").toarray(), DENSE[[1, 5]])
    assert stratum(A[:2], "128_up").shape == (0, 200)


def test_the_hash_follows_the_content_and_not_its_types():
    narrow = csr_array(
        (A.data.astype("f4"), A.indices.astype("i8"), A.indptr.astype("i8")), A.shape
    )
    wider = csr_array((A.data, A.indices, A.indptr), shape=(10, 201))
    assert content_hash(narrow) == content_hash(A)
    assert len({content_hash(B) for B in (A, 2 * A, wider, csr_array(DENSE[:, ::-1]))}) == 4
