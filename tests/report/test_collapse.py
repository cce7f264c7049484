"""Collapses and the models' scores, on made-up timings and forecasts whose answers are known."""

from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
from report.synthetic import LAPTOP, with_forecasts, write_study
from scipy.stats import binomtest

from spmm_cy.prediction.risk import collapse_risk
from spmm_study.report.collapse import collapse_table
from spmm_study.report.intervals import wilson
from spmm_study.report.predictions import predictions_table
from spmm_study.report.scores import scores_table


def forecast(gflops, spread=1.1):
    return SimpleNamespace(gflops=gflops, low=1 / gflops / spread, high=spread / gflops)


def test_risk_is_a_half_at_the_threshold_and_surer_with_narrow_intervals():
    assert collapse_risk(forecast(10), forecast(9)) == pytest.approx(0.5)
    assert collapse_risk(forecast(10), forecast(5), threshold=0.5) == pytest.approx(0.5)
    assert collapse_risk(forecast(10), forecast(9 * 1.1)) == pytest.approx(0.1)
    assert collapse_risk(forecast(10, 2), forecast(8, 2)) < collapse_risk(forecast(10), forecast(8))
    assert [collapse_risk(forecast(10, 1), forecast(rate, 1)) for rate in (8, 10)] == [1, 0]


@pytest.mark.parametrize(("events", "trials"), [(0, 4), (1, 4), (4, 4), (30, 200)])
def test_the_interval_is_scipys(events, trials):
    expected = binomtest(events, trials).proportion_ci(method="wilson")
    (low,), (high,) = wilson(pd.Series([events]), pd.Series([trials]))
    assert (low, high) == pytest.approx(tuple(expected))


def cliff(point):
    """Loses 30% at n = 512, and on two threads for one seed of one matrix split by rows."""
    imbalanced = (point["matrix"], point["seed"], point["knobs"].get("split")) == (
        "skew_3",
        777,
        "rows",
    )
    speedup = 1 if point["threads"] == 1 else 0.5 if imbalanced else 2
    return speedup * (0.7 if point["n"] >= 512 else 1)


def scores(results, model="stratum"):
    table = scores_table(results).query("kernel.isna()")
    return table[table.model.isna() | (table.model == model)].set_index("measure")


@pytest.fixture(scope="module")
def cliffs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cliffs")
    return write_study(folder, "models", {"x": LAPTOP}, gflops=cliff, noise=0, only=["collapse"])


def test_observed_risk_is_the_share_of_seeds_and_the_copy_is_only_a_control(cliffs):
    table = collapse_table(cliffs)
    assert set(table.matrix) == {"skew_0", "skew_1", "skew_3"}
    widths, threads = table[table.axis == "width"], table[table.axis == "threads"]
    assert (widths.risk_observed == (widths.step_to == 512)).all()
    assert (widths.above_noise == (widths.step_to == 512)).all()
    risky = threads[threads.collapses > 0]
    assert set(zip(risky.matrix, risky.kernel, strict=True)) == {("skew_3", "v1")}
    assert not risky.settings.str.contains("entries").any()
    assert (risky.risk_observed == 1 / risky.draws).all() and (table.noise_floor == 0).all()
    assert not collapse_table(replace(cliffs, collapse_threshold=0.6)).collapses.any()


def test_noise_alone_is_not_called_a_collapse(tmp_path):
    options = {"gflops": lambda _: 1, "noise": 0.4, "only": ["collapse"]}
    table = collapse_table(write_study(tmp_path, "models", {"x": LAPTOP}, **options))
    assert table.noise_floor[0] == pytest.approx(table.risk_observed.mean(), abs=0.08)
    assert table.above_noise.mean() < 0.1 < table.risk_observed.mean()


def test_brier_skill_rewards_a_true_prediction_and_needs_thirty_collapses(cliffs):
    exact = with_forecasts(cliffs, lambda _: 1)
    assert scores(exact).value.brier_skill > 0.95
    constant = with_forecasts(cliffs, lambda point: point["gflops"])
    assert scores(constant).value.brier_skill < 0
    few = scores(replace(exact, collapse_threshold=0.4))
    assert 0 < few.value.collapses < 30
    assert few.note.brier_skill.startswith("cannot be tested here")
    assert "brier" not in few.index


def test_errors_coverage_and_rescaling(tmp_path):
    results = write_study(tmp_path, "models", {"x": LAPTOP}, noise=0, only=["accuracy"])
    for point in results.sweeps[0]["points"]:
        point["control_seconds"] = 0.5  # the machine has become twice as fast
    machines = {"x": replace(results.machines["x"], kernels={"control_seconds": 1.0})}
    results = with_forecasts(replace(results, machines=machines), lambda p: 1 + (p["n"] > 1))
    found = scores(results).value
    assert (found.median_error, found.coverage, found.noise) == pytest.approx((0.5, 0.2, 0))
    rescaled = found.rescaled_median_error, found.rescaled_p90_error, found.rescaled_coverage
    assert rescaled == pytest.approx((0, 1, 0.8))
    assert found.median_error_over_published == pytest.approx(1)
    table = predictions_table(results)
    assert (table.rescaled_seconds == table.predicted_seconds / 2).all()


def test_a_choice_is_good_if_it_is_within_a_tenth_of_the_fastest(tmp_path):
    def rate(point):
        return {"v1": 2, "v3": 1.9 if point["n"] > 4 else 1.7}.get(point["kernel"], 1)

    results = write_study(tmp_path, "models", {"x": LAPTOP}, gflops=rate, noise=0, only=["choice"])
    prefers_v3 = with_forecasts(results, lambda point: 0.1 if point["kernel"] == "v3" else 1)
    assert scores(prefers_v3).value.good_choices == 0.75
