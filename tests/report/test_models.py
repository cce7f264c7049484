import pytest
from report.synthetic import FX700, LAPTOP, machine

from spmm_cy.analysis.problem import Problem
from spmm_cy.analysis.statistics import describe
from spmm_cy.analysis.strata import STRATA
from spmm_cy.generators import generate
from spmm_study.models.ceilings import Ceilings
from spmm_study.models.registry import MODELS, roofline, stratum_published
from spmm_study.models.traffic import sl_bytes, sr_bytes

CEILINGS = Ceilings(100e9, triad_bytes=10e9, read_bytes=12e9, load_bytes=200e9, cache_bytes=10**6)


@pytest.mark.parametrize(
    ("count", "per_row", "n", "gflops", "gbytes"),
    [
        (sr_bytes, 32, 128, 79.995, 167.5),
        (sr_bytes, 32, 32, 68.527, 150.0),
        (sl_bytes, 16, 16, 26.220541, 65.551353),
        (sl_bytes, 16, 8, 15.913, 43.761),
        (sl_bytes, 16, 512, 20.86, 47.09),
    ],
)
def test_byte_counts_give_back_the_papers_pairs(count, per_row, n, gflops, gbytes):
    problem = Problem(1000, 1000, 1000 * per_row, n)
    assert gflops * count(problem) / problem.flops == pytest.approx(gbytes, rel=5e-4)


def test_roofline_takes_the_slower_of_memory_and_arithmetic(monkeypatch):
    monkeypatch.setattr(Ceilings, "of", lambda *_: CEILINGS)

    def seconds(nnz, n, dtype="float32"):
        point = {"n": n, "dtype": dtype, "threads": 1}
        return roofline(point, {"rows": 1000, "cols": 1000, "nnz": nnz}, None)

    assert seconds(2000, 1) == pytest.approx((16000 + 4004 + 8000) / 10e9)
    assert seconds(10**6, 256) == pytest.approx(512e6 / 100e9)
    assert seconds(10**6, 256, "float64") == pytest.approx(512e6 / 50e9)


def test_the_published_model_averages_rates_and_not_times(monkeypatch):
    monkeypatch.setattr(Ceilings, "of", lambda *_: CEILINGS)
    matrix = {f"{what}_{name}": 0 for what in ("rows", "share") for name in STRATA}
    matrix |= {"rows_1_7": 1000, "share_1_7": 0.25, "rows_128_up": 10, "share_128_up": 0.75}
    matrix |= {"rows": 1010, "cols": 10, "nnz": 4000}
    rate = 0.25 * 10e9 * 2000 / 20000 + 0.75 * 10e9 * 6000 / 36080
    point = {"n": 1, "dtype": "float32", "threads": 1}
    assert stratum_published(point, matrix, None) == pytest.approx(8000 / rate)


@pytest.mark.parametrize("name", MODELS)
def test_models_take_real_statistics_and_follow_the_calibration(name):
    matrix = describe(generate("power_law", rows=3000, per_row=16, seed=1))
    point, node = {"n": 16, "dtype": "float32"}, machine("x", FX700)
    one, twelve = (MODELS[name](point | {"threads": t}, matrix, node) for t in (1, 12))
    assert one == pytest.approx(12 * twelve)


def test_memory_limits_only_what_the_llc_cannot_hold():
    inside, outside = Problem(1000, 1000, 8000, 16), Problem(10**5, 10**5, 10**5, 16)
    assert CEILINGS.min_seconds(inside) == {
        "fma": pytest.approx(256_000 / 100e9),
        "loads": pytest.approx(8000 * 72 / 200e9),
        "memory": 0,
    }
    beyond = 800_000 + 400_004 + 12_800_000 - 10**6
    assert CEILINGS.min_seconds(outside)["memory"] == pytest.approx(beyond / 12e9)


def test_threads_can_use_the_llc_of_each_core_group_they_span():
    assert Ceilings.of(machine("x", FX700), 12).cache_bytes == 8 * 2**20
    assert Ceilings.of(machine("x", FX700), 48).cache_bytes == 32 * 2**20
    assert Ceilings.of(machine("x", LAPTOP), 2).cache_bytes == 32 * 2**20


def test_every_model_predicts_every_point_but_the_peers(paper, paper_table):
    table, ours = paper_table("predictions"), paper.points[paper.points.build != "peer"]
    assert table.model.value_counts().to_dict() == dict.fromkeys(MODELS, len(ours))
    assert sorted(table.measured_seconds[table.model == "roofline"]) == sorted(ours.seconds)
    row = table.query(
        "platform == 'fx700' and experiment == 'simd' and model == 'stratum_published'"
    ).iloc[0]
    assert row.predicted_seconds == pytest.approx(120_000 * (32 * 520 + 516) / 240e9)
