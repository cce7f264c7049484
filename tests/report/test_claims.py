import re
from dataclasses import replace

import numpy as np
import pytest
import yaml
from report.synthetic import CLAIMS, FX700, LAPTOP, ROOT, plausible_gflops, write_study

from spmm_study.report.claims.arithmetic import contradiction, sr_bytes_per_flop, sr_model
from spmm_study.report.claims.claim_set import ClaimSet, agrees
from spmm_study.report.claims.formula import evaluate
from spmm_study.report.claims.uncertainty import error_factors
from spmm_study.report.claims.verdicts import VERDICTS, claims_table
from spmm_study.report.intervals import Estimate

PUBLISHED_REFERENCE = {1: 3.771, 2: 7.331, 4: 14.005, 8: 27.634, 16: 48.417, 128: 79.995}


def like_the_paper(point):
    """The paper's reference kernel, and a tiled kernel that is no faster."""
    if point["experiment"] == "width":
        return PUBLISHED_REFERENCE.get(point["n"], 60)
    return plausible_gflops(point)


def judged(folder, study, topology, **options):
    options = {"gflops": like_the_paper, "noise": 0, "only": ["width", "threads"]} | options
    results = write_study(folder, study, {"here": topology}, **options)
    return claims_table(results).set_index("claim")


def test_every_claim_finds_its_points_in_the_paper_study(paper_table):
    table = paper_table("claims")
    assert len(CLAIMS.by_name) >= 35
    assert len(table) == 2 * len(CLAIMS.by_name)
    assert set(table.verdict) == set(VERDICTS)
    assert table.measured.notna().all()
    fx700 = table[table.platform == "fx700"]
    assert list(fx700.needs[fx700.verdict == "needs_platform"].unique()) == ["xeon"]
    assert not fx700.reason.str.contains(r"A64FX \(").any()  # no deviation from the papers


def test_on_the_papers_machine_an_absolute_figure_is_judged(tmp_path):
    table = judged(tmp_path, "paper", FX700)
    assert table.verdict["sr_reference_n128"] == "reproduced"
    assert table.measured["sr_reference_bandwidth"] == pytest.approx(167.5, rel=1e-3)
    assert table.verdict["sr_tiled_n4"] == "not_reproduced"
    assert "more than 15% from the paper's 59.884" in table.reason["sr_tiled_n4"]


@pytest.fixture(scope="module")
def on_a_laptop(tmp_path_factory):
    return judged(tmp_path_factory.mktemp("laptop"), "paper", LAPTOP)


def test_elsewhere_only_ratios_and_trends_are_judged(on_a_laptop):
    table = on_a_laptop
    assert table.measured["sr_reference_n128"] == pytest.approx(79.995)
    assert table.verdict["sr_reference_n128"] == "needs_platform"
    assert table.verdict["sr_reference_efficiency"] == "needs_platform"
    assert table.verdict["sr_reference_cliff"] == "reproduced"
    assert table.verdict["sr_reference_peak_width"] == "reproduced"
    assert "on Example CPU 7 (2 threads, not 48)" in table.reason["sr_reference_cliff"]


def test_a_small_study_on_the_papers_machine_judges_no_absolute_figure(tmp_path):
    table = judged(tmp_path, "quick", FX700)
    assert table.verdict["sr_reference_n128"] == "needs_platform"
    assert "rows, not 120,000" in table.reason["sr_reference_n128"]
    assert table.verdict["sl_collapse"] == "needs_platform"
    assert "did not time v1" in table.reason["sl_collapse"]


def test_the_headline_gain_shows_the_measured_speedup_and_the_padded_count(on_a_laptop):
    claim = on_a_laptop.loc["sr_robustness_n1"]
    assert (claim.verdict, claim.measured, claim.aside) == ("not_reproduced", 1, 16)
    assert "padded tile of 16 as work would give 16" in claim.reason


def test_each_paper_is_read_with_its_own_statistic_and_threads(paper, paper_table):
    table = paper_table("claims").query("platform == 'fx700'").set_index("claim")
    points = paper.points.query("platform == 'fx700' and threads == 32 and kernel == 'v1'")
    best = points.query("experiment == 'validation' and n == 16").seconds_min.min()
    assert table.measured["sl_validation_seconds"] == best
    (off,) = points.query("experiment == 'prefetch_ablation' and distance == 0 and n == 32").index
    flops = 2 * 3_200_000 * 32
    assert table.measured["sl_off_n32"] == pytest.approx(flops / points.seconds_mean[off] / 1e9)
    method = table.loc["sl_off_n32", ["statistic", "build", "placement", "threads"]]
    assert list(method) == ["mean", "strict", "serial", "32"]


def test_inconsistency_is_worked_out_from_the_published_numbers():
    assert "3.651 follows" in contradiction(CLAIMS.by_name["sr_simd_slowdown"], CLAIMS)
    assert contradiction(CLAIMS.by_name["sr_reference_efficiency"], CLAIMS) is None
    novec = replace(CLAIMS.by_name["sr_novec"], published=80.33 / 4.18)
    corrected = replace(CLAIMS, by_name=CLAIMS.by_name | {"sr_novec": novec})
    assert contradiction(corrected.by_name["sr_simd_slowdown"], corrected) is None


def test_one_claim_alone_is_inconsistent():
    inconsistent = [name for name, claim in CLAIMS.by_name.items() if contradiction(claim, CLAIMS)]
    assert inconsistent == ["sr_simd_slowdown"]


def test_the_stated_figure_is_judged_and_none_that_we_derived(tmp_path):
    def rate(point):
        if point["experiment"] == "prefetch_ablation":
            return 1.04 if point["knobs"].get("distance") else 1
        if point["experiment"] == "validation":
            return 0.8 if point["n"] >= 64 else 1
        return {"novec": 1, "native": 4.5}.get(point["build"], 1) * point["n"] ** 0.5

    only = ["simd", "prefetch_ablation", "validation", "width"]
    table = judged(tmp_path, "paper", LAPTOP, gflops=rate, only=only)
    assert 3.65 not in set(table.published)
    # Each sentence holds here, though not by the quotient of the paper's own rates.
    stated = ["sr_simd_loss", "sl_prefetch_helps", "sl_collapse", "sr_reference_cliff"]
    assert set(table.verdict[stated]) == {"reproduced"}
    assert table.reason["sl_collapse"].endswith("more than 15% below 1.")


def test_the_abstracts_two_maxima_may_come_from_different_runs(tmp_path):
    def rate(point):
        peaks = {("validation", 16): 26.22, ("validation", 1): 105.18 / 6.25}  # bytes a flop
        return peaks.get((point["experiment"], point["n"]), 5)

    only = ["root", "kblocked", "validation", "packing"]
    table = judged(tmp_path, "paper", FX700, gflops=rate, only=only)
    assert set(table.verdict[["sl_headline", "sl_highest_bandwidth"]]) == {"reproduced"}


def test_the_docs_infer_what_the_recovered_byte_count_gives():
    section = (ROOT / "docs/papers.md").read_text().split("### By inference")[1].split("\n#")[0]
    figures = [sr_model(1869.66, 235.42, *case) for case in [(32, 256), (1, 1), (32, 1)]]
    figures.append(81.55 * sr_bytes_per_flop(32, 256))
    assert [figure for figure in figures if f"{figure:.1f}" not in section] == []


@pytest.mark.parametrize(
    ("v1", "noise", "verdict"),
    [
        (0.96, 0.05, "inconclusive"),
        (0.96, 0, "not_reproduced"),
        (0.4, 0.05, "not_reproduced"),
        (2.5, 0.05, "reproduced"),
    ],
)
def test_a_gap_decides_only_when_it_is_wider_than_the_noise(v1, noise, verdict, tmp_path):
    def rate(point):
        claimed = (point["kernel"], point["matrix"]) == ("v1", "clustered")
        return (v1 if claimed else 1) * (2 if point["n"] == 8 else 1)

    table = judged(tmp_path, "quick", LAPTOP, gflops=rate, noise=noise, only=["root"])
    claim = table.loc["sl_root_winner"]
    assert claim.verdict == verdict
    assert claim.measured_low <= min(v1, 1) + 1e-9 and min(v1, 1) - 1e-9 <= claim.measured_high
    interval = f"95% interval {claim.measured_low:.4g} to {claim.measured_high:.4g}"
    assert (interval in claim.reason) == (claim.measured_low < claim.measured_high)


def test_an_interval_that_spans_the_whole_tolerance_is_inconclusive(tmp_path):
    claim = judged(tmp_path, "paper", FX700, noise=0.4).loc["sr_reference_n128"]
    assert (
        claim.measured_low < 0.85 * claim.published < 1.15 * claim.published < claim.measured_high
    )
    assert claim.verdict == "inconclusive"


def test_noise_is_not_taken_for_variation_over_seeds(tmp_path):
    def verdict(rate):
        table = judged(tmp_path, "paper", LAPTOP, gflops=rate, noise=0.05, only=["seeds"])
        return table.verdict["sr_seed_cv"]

    assert verdict(lambda _: 1) == "inconclusive"
    assert verdict(lambda point: 1 + point["seed"] % 2) == "not_reproduced"


@pytest.mark.parametrize("rounds", [2, 3, 5, 11])
@pytest.mark.parametrize(
    ("name", "statistic"), [("mean", np.mean), ("median", np.median), ("best", np.min)]
)
def test_the_interval_holds_the_true_ratio_even_with_few_rounds(name, statistic, rounds):
    def holds(a, b):
        ratio = Estimate.of(
            statistic(a) * error_factors(a, name) / statistic(b) / error_factors(b, name)
        )
        return ratio.low <= 1 <= ratio.high

    noise = np.random.default_rng(1).lognormal(0, 0.1, size=(300, 2, rounds))
    assert 0.9 <= np.mean([holds(a, b) for a, b in noise]) < 1


def test_drift_that_slows_both_sides_of_a_ratio_cancels():
    drift = np.array([1, 3, 1.2])
    assert Estimate.of(
        error_factors(2 * drift, "mean") / error_factors(drift, "mean")
    ) == pytest.approx([1] * 3)


def test_a_disturbance_leaves_open_just_the_claims_that_rest_on_it(tmp_path):
    only = ["width", "seeds", "strata"]
    results = write_study(tmp_path, "paper", {"x": FX700}, (), like_the_paper, noise=0, only=only)
    results.machines["x"].provenance["quality"] = {"disturbed": True, "reason": "busy"}
    for sweep in results.sweeps:
        for point in sweep["points"]:
            point["disturbed"] = sweep["experiment"] == "seeds" or point["n"] == 16
    table = claims_table(results).set_index("claim")
    doubtful = ["sr_reference_n16", "sr_reference_cliff", "sr_seed_cv", "sr_triad", "sr_envelope"]
    assert set(table.verdict[doubtful]) == {"inconclusive"}
    assert "with width disturbed" in table.reason["sr_reference_cliff"]
    assert "with calibration disturbed" in table.reason["sr_banded_predicted"]
    sound = ["sr_reference_n128", "sr_checksum", "sr_exact", "sr_novec_instructions"]
    assert set(table.verdict[sound]) == {"reproduced"}


def test_one_round_decides_nothing(tmp_path):
    results = write_study(tmp_path, "paper", {"x": LAPTOP}, only=["width"])
    for point in results.sweeps[0]["points"]:
        del point["seconds"][1:]
    claim = claims_table(results).set_index("claim").loc["sr_reference_cliff"]
    assert claim.verdict == "inconclusive" and "width had one round" in claim.reason
    assert np.isnan(claim.measured_low)


def test_the_docs_name_exactly_the_claims_that_their_paper_contradicts():
    text = (ROOT / "docs/papers.md").read_text()
    section = text.split("### By arithmetic")[1].split("\n#")[0]
    named = {name for name in CLAIMS.by_name if f"`{name}`" in section}
    assert named == {name for name, claim in CLAIMS.by_name.items() if contradiction(claim, CLAIMS)}


def test_the_docs_point_at_code_that_exists():
    paths = re.findall(r"`((?:\w+/)+\w+\.(?:py|c))`", (ROOT / "docs/papers.md").read_text())
    assert len(paths) > 20
    assert [path for path in paths if not (ROOT / "src" / path).exists()] == []


@pytest.mark.parametrize(
    ("test", "target", "holds", "fails"),
    [
        ("about", 10, [9.1, 10.9], [8.9, 11.1, float("nan")]),
        ("at_least", 10, [9.1, 99], [8.9]),
        ("at_most", 10, [0, 10.9], [11.1]),
        ("about", 0, [0.09], [0.11]),
        ("above", 1, [1.11, 9], [1, 1.09]),
        ("below", 1, [0.89], [0.91, 1]),
    ],
)
def test_tolerances(test, target, holds, fails):
    assert all(agrees(value, target, test, 0.1) for value in holds)
    assert not any(agrees(value, target, test, 0.1) for value in fails)


@pytest.mark.parametrize("formula", ["a.real", "a[0]", "[x for x in a]", "2 ** 9"])
def test_a_formula_is_arithmetic_only(formula):
    with pytest.raises(ValueError, match="cannot hold"):
        evaluate(formula, {"a": 1}.get)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tolerence": 1}, "tolerence"),
        ({"needs": "fx7000"}, "not one of threads, fx700"),
        ({"test": "near"}, "not one of about"),
        ({"measure": "gflops(nothing)"}, "nothing"),
        ({"measure": "1 +"}, "fix its formula"),
    ],
)
def test_a_mistake_in_the_claims_names_the_claim(change, message, tmp_path):
    claim = {"says": "", "published": 1, "unit": "", "measure": "1"} | change
    data = {key: getattr(CLAIMS, key) for key in ("papers", "machines", "rounding")}
    data |= {"series": {}, "tolerance": 0.1, "claims": {"sr_triad": claim}}
    results = write_study(tmp_path, "smoke", {"x": LAPTOP}, only=[])
    (tmp_path / "claims.yaml").write_text(yaml.safe_dump(data))
    with pytest.raises(ValueError, match=f"sr_triad.*{message}"):
        claims_table(replace(results, claims=ClaimSet.load(tmp_path / "claims.yaml")))
