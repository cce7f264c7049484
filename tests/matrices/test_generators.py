import numpy as np
import pytest

from spmm_cy.analysis.statistics import content_hash, describe
from spmm_cy.analysis.strata import STRATA
from spmm_cy.generators import GENERATORS, generate

NEEDS = {"mesh": {"numbering": "random", "unknowns": 3}}  # for its seed to matter
FAMILIES = [(name, NEEDS.get(name, {})) for name in GENERATORS] + [("clustered", {"mode": "zipf"})]


@pytest.mark.parametrize(("family", "params"), FAMILIES)
@pytest.mark.parametrize(("rows", "per_row"), [(1, 1), (32, 32), (40, 32), (3000, 32)])
def test_columns_are_distinct_and_sorted_and_the_count_is_exact(family, params, rows, per_row):
    A = generate(family, rows=rows, per_row=per_row, seed=1, **params)
    A.check_format(full_check=True)
    assert (A.shape, A.nnz) == ((rows, 60_000 if family == "wide" else rows), rows * per_row)
    assert (A.dtype, A.indices.dtype, A.indptr.dtype) == (np.float32, np.int32, np.int32)
    assert A.has_canonical_format
    assert abs(A.data).max() <= 1
    if family != "power_law" and not params:
        assert set(np.diff(A.indptr)) == {per_row}


@pytest.mark.parametrize(("family", "params"), FAMILIES)
def test_the_seed_alone_decides(family, params):
    a, b, c = (generate(family, rows=500, per_row=8, seed=s, **params) for s in (1, 1, 2))
    assert content_hash(a) == content_hash(b)
    assert not np.array_equal(a.indices, c.indices)


def test_a_mesh_has_dense_blocks_on_the_diagonals_of_its_stencil():
    A = generate("mesh", rows=3000, per_row=21, seed=0, unknowns=3).tobsr((3, 3))
    assert A.data.all()
    assert set(A.indices[A.indptr[555] : A.indptr[556]] - 555) == {0, 1, -1, 10, -10, 100, -100}


def test_uniform_columns_are_even():
    A = generate("uniform", rows=10_000, per_row=20, seed=0)
    assert np.bincount(A.indices // 1000) == pytest.approx([20_000] * 10, rel=0.03)


@pytest.mark.parametrize("half_width", [15, 200])
def test_banded_fills_its_band_and_does_not_wrap(half_width):
    A = generate("banded", rows=2000, per_row=16, seed=0, half_width=half_width).tocoo()
    assert set(A.col - A.row) == set(range(-half_width, half_width + 1))


def test_power_law_fills_every_stratum_and_keeps_its_cap():
    found = describe(generate("power_law", rows=20_000, per_row=32.075, seed=0, cap=1000))
    assert (found["nnz"], found["row_max"], found["rows_empty"]) == (641_500, 1000, 0)
    assert all(found[f"share_{name}"] > 0.03 for name in STRATA)


def test_clustered_rows_gather_round_a_base():
    columns = generate("clustered", rows=20_000, per_row=16, seed=0).indices.reshape(-1, 16)
    distances = (columns - columns[:, [8]] + 10_000) % 20_000 - 10_000
    assert np.ptp(distances, axis=1).max() <= 2 * 4096
    assert 0.75 < np.mean(abs(distances) <= 128) < 0.85
    assert np.ptp(columns, axis=1).max() > 19_000  # some wrap


def test_zipf_rows_are_lognormal():
    A = generate("clustered", rows=5000, per_row=40, seed=0, mode="zipf", sigma=0.5)
    assert np.log(np.diff(A.indptr)).std() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    ("family", "params", "cause"),
    [
        ("normal", {}, "no generator 'normal'"),
        ("uniform", {"half_width": 3}, "no parameter 'half_width'"),
        ("uniform", {"rows": 0}, "rows must"),
        ("uniform", {"per_row": 101}, "do not fit"),
        ("uniform", {"per_row": 1.5}, "whole per_row"),
        ("uniform", {"rows": 2**30}, "under 2"),
        ("banded", {"half_width": 2}, "do not fit"),
        ("power_law", {"exponent": 1}, "exponent"),
        ("clustered", {"mode": "pareto"}, "mode"),
        ("clustered", {"near": 9, "far": 8}, "near <= far"),
    ],
)
def test_wrong_parameters_are_named(family, params, cause):
    with pytest.raises(ValueError, match=cause):
        generate(family, **{"rows": 100, "per_row": 8, "seed": 0} | params)
