"""The figures of the registry, each drawn once for the page and once for a column."""

import gc
import re
from collections import defaultdict
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from matplotlib.colors import to_hex
from report.legibility import faults, legend_of, rows_of, texts, title_of, words_of
from report.synthetic import (
    CLAIMS,
    FX700,
    HOSTILE,
    LAPTOP,
    inputs_of,
    load,
    machine,
    with_forecasts,
    write_study,
)

from spmm_cy.kernels.registry import PAPER_KERNELS, Kernel
from spmm_study.models.ceilings import bandwidths
from spmm_study.report.claims.verdicts import claims_table
from spmm_study.report.figures.labels import printable
from spmm_study.report.figures.registry import FIGURES, figures_of
from spmm_study.report.figures.render import draw_figure
from spmm_study.report.figures.style import KNOWN
from spmm_study.report.scores import scores_table

COLUMN = 85 / 25.4
SWEEPS = ["threads", "root", "validation", "packing", "prefetch_ablation"]
SPECS = figures_of(SWEEPS, {"validation": {"series": ["seed"]}}) | FIGURES
SPECS["traffic"] = figures_of(["simd"], {}, counts_events=True)["traffic"]
# The others differ from one of these in their points alone.
AT_BOTH_WIDTHS = [name for name in SPECS if name not in [*SWEEPS, "reordering", "placement"]]

pytestmark = [pytest.mark.report, pytest.mark.filterwarnings("error")]


@pytest.fixture(scope="module")
def drawn(smoke_folder):
    inputs = cache(lambda name: inputs_of(SPECS[name], smoke_folder))

    @cache
    def draw(name, width):
        figure = draw_figure(SPECS[name], inputs(name), [], width)
        gc.freeze()  # or every later collection walks its many artists
        return figure

    return draw


def published(name):
    return CLAIMS.by_name[name].published


@pytest.mark.parametrize(
    ("name", "width"), [*((n, None) for n in AT_BOTH_WIDTHS), *((n, COLUMN) for n in SPECS)]
)
def test_both_platforms_are_named_and_no_label_overlaps_or_is_cut(name, width, drawn):
    figure = drawn(name, width)
    named = " ".join([words_of(figure), *legend_of(figure)])
    assert "fx700: " in named and "laptop: " in named
    assert figure.axes and all(ax.has_data() for ax in figure.axes)
    assert faults(figure) == []
    assert {text.get_size() for text in texts(figure)} == {7 if width else 8.5}


@pytest.mark.parametrize("name", [name for name in SPECS if name != "peers"])
def test_an_axis_has_the_same_limits_on_both_platforms_and_cuts_no_point(name, drawn):
    limits = defaultdict(set)
    for ax in drawn(name, COLUMN).axes:
        for axis in (axis for axis in (ax.xaxis, ax.yaxis) if axis.get_label_text()):
            low, high = axis.get_view_interval()
            limits[axis.axis_name, axis.get_label_text().replace("\n", " ")].add((low, high))
            least, most = axis.get_data_interval()
            assert (low <= least and most <= high) or "error in" in axis.get_label_text()
    assert {len(each) for each in limits.values()} == {1}


def test_the_platforms_share_the_panels_of_the_scaling_figure(drawn):
    rate, _ = drawn("scaling", COLUMN).axes
    tuned = [line for line in rate.lines if "tuned" in line.get_label()]
    assert [line.get_label().split(":")[0] for line in tuned] == ["fx700", "laptop"]
    assert len({line.get_markerfacecolor() for line in tuned}) == 2


def test_a_kernel_has_one_colour_and_one_marker(drawn):
    looks = {
        (kernel, to_hex(line.get_color()).upper(), line.get_marker())
        for name in SPECS
        for ax in drawn(name, COLUMN).axes
        for line in ax.lines
        if (kernel := line.get_label().split(": ")[-1].split(",")[0]) in KNOWN
        and not re.search("published|predicted", line.get_label())
    }
    assert len(looks) >= 9 and looks == {(kernel, *KNOWN[kernel]) for kernel, _, _ in looks}


@pytest.mark.parametrize(
    ("name", "machine", "x", "claim"),
    [
        ("width", "SR, A64FX", 128, "sr_reference_n128"),
        ("width", "SR, A64FX", 4, "sr_robustness_n4"),
        ("scaling", "SR, A64FX", 48, "sr_tiled_efficiency"),
        ("scaling", "SR, Xeon", 12, "sr_xeon_t12"),
        ("threads", "SR, Xeon", 12, "sr_xeon_t12"),
        ("roofline", "SR, A64FX", 81.55 / 135.88, "sr_banded_peak"),
        ("strata", "SR, A64FX", None, "sr_power_law_peak"),
        ("kblocked", "SL, A64FX", 16, "sl_kblocked_bandwidth"),
        ("operating_points", "SL, A64FX", 15.913, "sl_root_bandwidth"),
        ("operating_points", "SL, A64FX", None, "sl_highest_bandwidth"),
        ("prefetch", "SL, A64FX", 512, "sl_off_n512_bandwidth"),
        ("prefetch_ablation", "SL, A64FX", 32, "sl_on_n32"),
        ("root", "SL, A64FX", 8, "sl_root_best"),
        ("validation", "SL, A64FX", 16, "sl_validation_best"),
        ("packing", "SL, A64FX", None, "sl_packed"),
    ],
)
def test_a_published_point_is_marked_as_its_papers_and_machines(name, machine, x, claim, drawn):
    """One whose x the paper does not state is a line across the panel, and says so."""
    figure = drawn(name, COLUMN)
    (label,) = {
        line.get_label()
        for ax in figure.axes
        for line in ax.lines
        if [1 if x is None else x, published(claim)] in line.get_xydata().tolist()
    }
    assert label.startswith(f"published ({machine}") and label in legend_of(figure)
    assert x or label.endswith("not stated")


def test_published_rates_are_rows_beside_the_bars_and_lie_in_their_own_panels(drawn):
    ax = drawn("simd", COLUMN).axes[0]
    assert rows_of(ax)[-1].startswith("published (SR, A64FX): reference, novec")
    assert float(ax.texts[-1].get_text()) == published("sr_novec")
    homes = [
        ax for ax in drawn("validation", COLUMN).axes if "published" in ax.lines[-1].get_label()
    ]
    assert list(map(title_of, homes)) == ["48 threads", "2 threads"]


def test_a_printed_figure_has_the_columns_width_and_no_title(tmp_path):
    results = write_study(tmp_path, "smoke", {"x": LAPTOP}, only=["tile"])
    figure = draw_figure("tile", results, [tmp_path / "a.png", tmp_path / "a.pdf"], COLUMN)
    box = re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", (tmp_path / "a.pdf").read_bytes())
    assert float(box[1]) == pytest.approx(72 * COLUMN)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert words_of(figure) == ""
    wide = draw_figure("tile", results, [], 2 * COLUMN)
    assert [len({ax.get_position().y0 for ax in each.axes}) for each in (figure, wide)] == [2, 1]
    assert faults(wide) == []


@pytest.mark.parametrize(("name", "width"), [("scaling", COLUMN), ("operating_points", None)])
def test_a_disturbed_platform_says_so(name, width, smoke_folder, drawn):
    results = inputs_of(FIGURES[name]._replace(reads=["machines", "claims"]), smoke_folder)
    sweeps = [sweep for sweep in results.sweeps if sweep["platform"] == "laptop"]
    for provenance in [results.machines["laptop"].provenance, *(s["provenance"] for s in sweeps)]:
        provenance["quality"] = {"disturbed": True}
    figure = draw_figure(name, results, [], width)
    before, warning = words_of(figure).split("DISTURBED")
    assert "laptop" in before + warning.split(",")[0]
    assert all(job in warning for job in ["calibration", *FIGURES[name].experiments, "quality.csv"])
    assert faults(figure) == [] and "DISTURBED" not in words_of(drawn(name, width))


def test_the_peers_figure_shows_every_case_the_slower_ones_and_the_code_path(tmp_path):
    def rate(point):
        usual = {1: 0.98, 2: 1, 4: 1}.get(point["n"], 2)
        return {"banded": 0.5}.get(point["matrix"], usual) if point["kernel"] == "tuned" else 1

    results = write_study(tmp_path, "peers", {"x": LAPTOP}, gflops=rate, noise=0, only=["peers"])
    figure = draw_figure("peers", results, [], COLUMN)
    cells = [text.get_text()[:4] for ax in figure.axes for text in ax.texts]
    assert (cells.count("2.00"), cells.count("0.50")) == (7 * 8, 12)  # with banded's mean
    frames = [frame.get_linestyle() for ax in figure.axes for frame in ax.patches]
    assert (frames.count("-"), frames.count(":")) == (18, 14)
    counts = "56 significantly faster, 18 significantly slower, 14 undecided"
    assert len(figure.axes) > 1 and title_of(figure.axes[0]).endswith(counts)
    assert all(
        frame.zorder > ax.collections[0].zorder for ax in figure.axes for frame in ax.patches
    )
    assert "generic code" in words_of(figure) and faults(figure) == []


def test_a_users_matrices_are_named(drawn):
    assert set(map(printable, HOSTILE)) <= set(rows_of(drawn("peers", None).axes[0]))
    assert len(drawn("width", None).axes) == 2 * (2 + 2)


def test_a_platform_without_calibration_is_drawn_without_ceilings(tmp_path, drawn):
    results = write_study(tmp_path, "smoke", {"x": LAPTOP}, only=["width"])
    assert len(draw_figure("model_error", results, []).axes) == 2  # nor has it the time model
    results = replace(results, machines={})
    names, formula = legend_of(draw_figure("width", results, [])), "SR's formula on this machine"
    assert "tuned" in names and formula not in names and formula in legend_of(drawn("width", None))
    assert "No calibration of this platform." in words_of(draw_figure("roofline", results, []))


def test_a_caches_roof_is_the_best_read_beyond_the_cache_above():
    assert bandwidths(machine("x", FX700), 48) == {"L1": 4800e9, "L2": 2400e9, "memory": 288e9}


@pytest.mark.parametrize(("gflops", "note"), [(30, None), (90, "3 of 3 points, by up to 50%")])
def test_a_point_has_its_share_of_the_roof_that_binds_it(gflops, note, tmp_path):
    results = write_study(tmp_path, "smoke", {"x": LAPTOP}, (), lambda _: gflops, 0, ["width"])
    results = with_forecasts(results, lambda _: 1)
    for forecast, point in zip(results.forecasts, results.points.itertuples(), strict=True):
        flops = point.problem.flops  # the roofs: L1 200, L2 100 and memory 12 GB/s, and 80 GFLOP/s
        forecast["traffic"] = {"L1": 2 * flops, "L2": flops / 0.6, "memory": flops / 10}
    figure = draw_figure("roofline", results, [])
    _, by_model, shares = figure.axes
    assert {text.get_text() for text in shares.texts} == {f"{gflops / 60:.0%} of L2"}
    assert np.allclose(by_model.lines[-1].get_xydata(), [0.6, gflops])
    assert note in words_of(figure) if note else "Above" not in words_of(figure)


def test_traffic_is_set_against_the_models_or_says_once_why_it_is_not(smoke_folder):
    def draw(**counted):
        results = load(smoke_folder, ["simd"])
        for point in (point for sweep in results.sweeps for point in sweep["points"]):
            point |= counted
        return draw_figure(SPECS["traffic"], with_forecasts(results, lambda _: 1), [], COLUMN)

    figure = draw(counters_reason="no such counter")
    assert words_of(figure).count("no such counter") == 1
    titles = [f"from {level}, uniform" for level in ("L1", "L2", "memory")]
    assert [title_of(ax) for ax in figure.axes[:3]] == titles
    figure = draw(counters={"l1_refills": 1000})
    assert [title_of(ax).split(":")[0] for ax in figure.axes] == ["from L2"] * 2
    assert [ax.lines[0].get_ydata()[0] for ax in figure.axes] == [256_000, 64_000]
    assert faults(figure) == []


def test_a_figure_follows_an_edit_of_the_claims(tmp_path):
    results = write_study(tmp_path, "paper", {"x": FX700}, only=["kblocked"])
    series = {"kblocked": CLAIMS.series["kblocked"] | {"statistic": "mean", "threads": 48}}
    figure = draw_figure("kblocked", replace(results, claims=replace(CLAIMS, series=series)), [])
    assert "mean of the rounds" in words_of(figure)
    assert [ax.get_title()[:10] for ax in figure.axes if "peaks" in ax.get_title()] == [
        "48 threads"
    ] * 2


def test_a_figure_names_the_peak_and_the_gain_that_the_claim_judges(tmp_path):
    def rate(point):  # flat, so that the statistic picks the peak; faster where no claim looks
        faster = point["knobs"].get("unroll") == 4 or point["experiment"] == "simd"
        return point["threads"] * (2 if faster else 1)

    only = [*FIGURES["operating_points"].experiments, "prefetch_ablation", "width", "simd"]
    results = write_study(tmp_path, "paper", {"x": FX700}, gflops=rate, noise=0.2, only=only)
    claims = claims_table(results).set_index("claim")

    def axes(name):
        return draw_figure(name, load(tmp_path, FIGURES[name].experiments), []).axes

    n, peak = claims.aside["sl_kblocked_peak_width"], claims.measured["sl_kblocked_peak"]
    assert f"n = {n:.0f}: {peak:.3g} GFLOP/s" in title_of(axes("kblocked")[0])
    assert f"{claims.measured['sl_prefetch_gain']:+.2f}" in title_of(axes("prefetch")[0])
    rates = [x for line in axes("operating_points")[0].lines for x in line.get_xdata()]
    for claim in "sl_root_best", "sl_kblocked_peak", "sl_packed":
        assert pytest.approx(claims.measured[claim]) in rates
    n = claims.aside["sr_reference_peak_width"]
    assert f"width: reference, uniform, n = {n:.0f}" in rows_of(axes("roofline")[-1])


def with_own_kernel(folder, experiment, like, knobs=({"ahead": 0}, {"ahead": 8})):
    """A study in which a user's kernel runs twice as fast as the published one `like` it."""
    results = write_study(folder, "smoke", {"x": LAPTOP}, noise=0, only=[experiment])
    points = results.sweeps[0]["points"]
    points += [
        point | {"kernel": "mine", "knobs": each, "seconds": [s / 2 for s in point["seconds"]]}
        for point in points
        if point["kernel"] == like and not point["control"]
        for each in knobs
    ]
    return results


@pytest.mark.parametrize(
    ("name", "experiment", "like"),
    [
        ("width", "width", "reference"),
        ("operating_points", "packing", "packed"),
        ("collapse", "collapse", "tuned"),
    ],
)
def test_a_users_knob_gets_a_curve_for_each_value(name, experiment, like, tmp_path):
    figure = draw_figure(name, with_own_kernel(tmp_path, experiment, like), [])
    found = re.findall(r"mine, ahead [\d.]+|\w+", "; ".join(legend_of(figure)))
    assert {"mine, ahead 0", "mine, ahead 8", like} <= set(found)
    assert faults(figure) == []


def test_a_users_kernel_is_no_part_of_the_papers_prefetch_gain(tmp_path):
    def title(knobs):
        results = with_own_kernel(tmp_path, "prefetch_ablation", "tuned", knobs)
        return title_of(draw_figure("prefetch", results, []).axes[0])

    alone = title([])
    assert "mean gain" in alone and title([{"distance": 0}, {"distance": 4}]) == alone


def test_a_users_kernel_is_no_part_of_the_choice_among_the_papers(tmp_path, monkeypatch):
    monkeypatch.setitem(PAPER_KERNELS, "mine", Kernel("mine", "SR"))
    results = with_own_kernel(tmp_path, "width", "tuned")
    results = with_forecasts(results, lambda point: 100 if point["kernel"] == "mine" else 1)
    assert list(scores_table(results).query("measure == 'good_choices'").value) == [1]


@pytest.mark.parametrize(("longest", "idle"), [(33, None), (16, "16, 32")])
def test_a_distance_that_prefetches_nothing_is_marked(longest, idle, tmp_path):
    results = write_study(tmp_path, "smoke", {"x": LAPTOP}, only=["prefetch_distance"])
    results.sweeps[0]["matrices"]["uniform"] |= {"row_max": longest}
    figure = draw_figure("prefetch_distance", results, [])
    note = words_of(figure).partition("nothing is prefetched at distance ")[2]
    assert note == (f"{idle}." if idle else "")
    assert len(figure.axes[0].patches) == (len(idle.split()) if idle else 0)
