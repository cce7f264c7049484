import math
from types import SimpleNamespace

import numpy as np
import pytest
from report.synthetic import FX700, LAPTOP, write_study

from spmm_study.report.intervals import speedup
from spmm_study.report.peers import peers_table, summary_table

RATES = {"scipy": 1, "mkl": 2, "aocl": 3, "graphblas": 1.6, "tuned": 8, "tuned_oneshot": 5}


def rate(point):
    """MKL's second variant is the best peer but at n = 64; tuned has one loss and one cliff."""
    if point["knobs"].get("variant") == "optimized" and point["n"] != 64:
        return 4
    if point["kernel"] == "tuned" and (point["matrix"], point["n"]) == ("banded", 4):
        return 2
    return 4 if point["n"] == 100 else RATES.get(point["kernel"], 1)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("peers")
    return write_study(folder, "peers", {"laptop": LAPTOP, "fx700": FX700}, gflops=rate, noise=0)


@pytest.fixture(scope="module")
def cases(results):
    table = peers_table(results).query("experiment == 'peers'")
    return table.set_index(["platform", "matrix", "n"])


@pytest.fixture(scope="module")
def summary(results):
    table = summary_table(results).query("platform == 'laptop'").fillna({"n": 0})
    return table.set_index(["experiment", "measure", "n"]).value


def timed(samples, started="now", control=1.0):
    facts = {"started": started, "control_seconds": control, "control_recipe": ""}
    facts |= {"disturbed": False}
    return SimpleNamespace(
        samples=samples, seconds=np.median(samples), rounds=len(samples), **facts
    )


def test_points_of_two_jobs_are_not_paired_and_their_interval_covers_the_controls_drift():
    steady = np.ones(9)
    assert speedup(timed(1.2 * steady), timed(steady)).low == pytest.approx(1.2)
    ratio = speedup(timed(1.2 * steady, "yesterday", control=1.3), timed(steady))
    assert ratio.value == pytest.approx(1.2) and ratio.low < 1.2 / 1.3


def test_each_case_has_its_own_fastest_peer_and_variant(cases):
    best = cases[["best_peer", "best_variant", "ratio"]]
    assert list(best.loc["laptop", "uniform", 16]) == ["mkl", "optimized", pytest.approx(2)]
    assert list(best.loc["laptop", "uniform", 64]) == ["aocl", "plain", pytest.approx(8 / 3)]
    assert list(best.loc["fx700", "uniform", 64]) == ["graphblas", "plain", pytest.approx(5)]


def test_set_up_and_the_limit(cases):
    case, flops = cases.loc["laptop", "uniform", 1], 2 * 3_840_000
    assert case.tuned_payoff_products == math.ceil(0.01 / (flops / 1e9 - flops / 8e9))
    assert case.payoff_over_oneshot == math.ceil(0.01 / (flops / 5e9 - flops / 8e9))
    assert case.plan_cost_products == pytest.approx(0.01 / (flops / 1e9))
    assert case.plan_bytes_ratio == pytest.approx(1e6 / (3_840_000 * 8 + 120_001 * 4))
    assert case.limited_by == "loads"  # its operands just fit the LLC
    assert case.limit_share == pytest.approx(3_840_000 * 12 / 200e9 / (flops / 8e9))
    assert cases.limited_by.loc["laptop", "banded", 1] == "memory"


def test_the_summary_keeps_the_loss_and_shows_the_cliff(summary):
    overall = (2**79 * 0.5 * (8 / 3) ** 8) ** (1 / 88)
    assert summary["peers", "ratio_geomean", 0] == pytest.approx(overall)
    assert summary["peers", "ratio_geomean", 4] == pytest.approx((2**7 * 0.5) ** (1 / 8))
    assert summary["peers", "losing_cells", 0] == 1
    assert summary["peers", "oneshot_ratio_geomean", 0] == pytest.approx(5)
    assert summary["peers", "oneshot_losing_cells", 0] == 0
    assert summary["peers_float64", "ratio_geomean", 128] == pytest.approx(2)
    assert summary["peers_odd", "over_next_power_geomean", 100] == pytest.approx(2 * 100 / 128)
    assert summary["peers_odd", "over_next_power_geomean", 7] == pytest.approx(7 / 8)
    assert summary["peers_odd", "over_single_columns_max", 0] == pytest.approx(4)


def test_a_comparison_is_significant_or_undecided(tmp_path):
    def rate(point):
        ours = {1: 0.98, 2: 1.0}.get(point["n"], 2)
        return ours if point["kernel"].startswith("tuned") else 1

    results = write_study(tmp_path, "peers", {"x": LAPTOP}, gflops=rate, noise=0, only=["peers"])
    disturbed = {4: "tuned", 8: "scipy", 16: "aocl", 32: "tuned_oneshot"}
    for point in results.sweeps[0]["points"]:
        point["disturbed"] = disturbed.get(point["n"]) == point["kernel"]
    table = peers_table(results).query("matrix == 'uniform'").set_index("n")
    assert table.loc[[1, 2, 4, 8, 16, 32], ["outcome", "oneshot_outcome"]].to_numpy().tolist() == [
        ["lost", "lost"],
        ["undecided", "undecided"],
        ["undecided", "won"],
        ["undecided", "undecided"],
        ["undecided", "won"],
        ["won", "undecided"],
    ]
    assert not table.loses.any()  # which takes a margin of 5%
    counts = summary_table(results).set_index("measure").value
    for prefix, expected in ("", [48, 8, 32]), ("oneshot_", [56, 8, 24]):
        assert [counts[f"{prefix}{o}_cells"] for o in ("won", "lost", "undecided")] == expected


def test_drift_that_both_feel_leaves_the_interval_narrow():
    drift = np.array([1, 3, 1.2, 2.5, 1, 2, 1.7])
    assert speedup(timed(2 * drift), timed(drift)) == pytest.approx((2, 2, 2))


def test_the_interval_holds_the_true_ratio_about_as_often_as_it_says():
    noise = np.random.default_rng(1).lognormal(0, 0.1, size=(200, 2, 7))
    ratios = [speedup(timed(2 * theirs), timed(ours)) for theirs, ours in noise]
    assert 0.9 <= np.mean([ratio.low <= 2 <= ratio.high for ratio in ratios]) < 1


def test_too_few_rounds_give_no_interval_so_loses_goes_by_the_ratio(tmp_path):
    def slow(point):
        return 0.9 if point["kernel"] == "tuned" else 1

    results = write_study(tmp_path, "smoke", {"x": LAPTOP}, gflops=slow, noise=0, only=["peers"])
    for point in results.sweeps[0]["points"]:
        del point["seconds"][2:]
    table = peers_table(results)
    assert table.ratio_high.isna().all()
    assert table.loses.all()
    assert set(table.outcome) == set(table.oneshot_outcome) == {"undecided"}
    assert (table.tuned_payoff_products == math.inf).all()
