import itertools
import re
from dataclasses import replace

import matplotlib
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imread
from report.synthetic import CLAIMS, FX700, HOSTILE, LAPTOP, load, with_forecasts, write_study

from spmm_cy.kernels.registry import PAPER_KERNELS, Kernel
from spmm_study.report.claims.claim_set import ClaimSet
from spmm_study.report.claims.verdicts import claims_table
from spmm_study.report.figures.registry import FIGURES
from spmm_study.report.figures.render import draw_figure
from spmm_study.report.figures.style import STYLE, printable
from spmm_study.report.scores import scores_table

READS = {name: figure.experiments for name, figure in FIGURES.items()}

# A UserWarning is a layout that collapsed.
pytestmark = [pytest.mark.report, pytest.mark.filterwarnings("error::UserWarning")]


def inputs_of(name, folder):
    """No more than the figure's rule is given."""
    empty = {"machines": {}, "forecasts": [], "claims": ClaimSet(), "builds": []}
    unread = {kind: value for kind, value in empty.items() if kind not in FIGURES[name].reads}
    return replace(load(folder, READS[name]), **unread)


def labels(figure):
    """The box and words of every title, label, legend and figure in a cell."""
    renderer = FigureCanvasAgg(figure).get_renderer()
    found = [each for part in figure.subfigs for each in (*part.texts, *part.legends)]
    with matplotlib.rc_context(STYLE):
        for ax in figure.axes:
            found += [ax.title, ax.xaxis.label, ax.yaxis.label, *ax.texts]
            for axis in (ax.xaxis, ax.yaxis):
                axis.get_tightbbox(renderer)  # which puts its label in place
                low, high = sorted(axis.get_view_interval())
                ticks = zip(axis.get_majorticklocs(), axis.get_ticklabels(), strict=False)
                found += [label for place, label in ticks if low <= place <= high]
        shown = [(each, getattr(each, "get_text", lambda: "legend")()) for each in found]
        return [(each.get_window_extent(renderer), words) for each, words in shown if words]


def assert_legible(figure):
    boxes = [(box.padded(-1), words) for box, words in labels(figure)]
    for box, words in boxes:
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), words
    legends = [box for box, words in boxes if words == "legend"]
    assert not any(legend.overlaps(ax.bbox) for legend in legends for ax in figure.axes)
    for (one, first), (other, second) in itertools.combinations(boxes, 2):
        assert not one.overlaps(other), (first, second)


@pytest.mark.parametrize("name", FIGURES)
def test_both_platforms_are_named_and_no_label_overlaps_or_is_cut(name, paper, paper_folder):
    results = inputs_of(name, paper_folder)
    if results.forecasts:  # the made-up calibration has no costs for the time model
        results = with_forecasts(results, lambda point: 1 + point["n"] % 5 / 9)
    figure = draw_figure(name, results, [])
    panels = 5 if name in ("formats", "precision") else 3
    assert not results.forecasts or [len(part.axes) for part in figure.subfigs] == [panels] * 2
    assert [part.get_suptitle().split(":")[0] for part in figure.subfigs] == ["fx700", "laptop"]
    assert all(part.axes for part in figure.subfigs) and all(ax.has_data() for ax in figure.axes)
    assert_legible(figure)


def test_the_peers_figure_shows_every_case_the_slower_ones_and_the_code_path(tmp_path):
    def rate(point):
        return {"banded": 0.5}.get(point["matrix"], 2) if point["kernel"] == "tuned" else 1

    users = [*HOSTILE, *"abcdef"]
    results = write_study(tmp_path, "peers", {"x": LAPTOP}, users, rate, noise=0, only=["peers"])
    figure = draw_figure("peers", results, [tmp_path / "peers.png", tmp_path / "peers.pdf"])
    (ax,) = figure.axes
    cells = [text.get_text() for text in ax.texts]
    assert (cells.count("2.00"), cells.count("0.50")) == (20 * 12, 12)  # with each matrix's mean
    assert len(ax.patches) == 11
    assert all(frame.zorder > ax.collections[0].zorder for frame in ax.patches)
    assert figure.dpi == imread(tmp_path / "peers.png").shape[1] / figure.get_figwidth()
    assert set(map(printable, users)) <= {label.get_text() for label in ax.get_yticklabels()}
    assert "generic code" in figure.subfigs[0].get_supxlabel()
    assert (tmp_path / "peers.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "peers.png").read_bytes().startswith(b"\x89PNG")
    assert_legible(figure)


@pytest.mark.parametrize(
    ("name", "axis"), [("tile", "n"), ("peers", "threads"), ("prefetch", "threads")]
)
def test_a_figure_grows_with_a_users_grid(name, axis, tmp_path):
    write_study(tmp_path, "smoke", {"x": FX700}, only=READS[name])
    results = load(tmp_path)
    (sweep,) = results.sweeps
    sweep["points"] = [point | {axis: value} for point in sweep["points"] for value in range(1, 8)]
    assert_legible(draw_figure(name, results, []))


def test_the_models_errors_are_legible_without_the_time_model(tmp_path):
    results = write_study(tmp_path, "smoke", {"x": LAPTOP}, only=["width"])
    figure = draw_figure("model_error", results, [])
    assert len(figure.axes) == 2
    assert_legible(figure)


def test_a_platform_without_calibration_is_drawn_without_ceilings(tmp_path):
    write_study(tmp_path, "smoke", {"fx700": FX700}, only=READS["roofline"])
    (tmp_path / "fx700/machine.json").unlink()
    width, roofline = (draw_figure(n, load(tmp_path, READS[n]), []) for n in ("width", "roofline"))
    drawn = width.axes[0].get_legend_handles_labels()[1]
    assert "tuned" in drawn and "Stratum-Roofline as published" not in drawn
    assert "no calibration of this platform" in [words for _, words in labels(roofline)]


def legend_of(figure):
    (legend,) = figure.subfigs[0].legends
    return [text.get_text().replace("\n", " ") for text in legend.get_texts()]


@pytest.mark.parametrize("name", ["simd", "operating_points"])  # the lowest, and the most jobs
def test_a_disturbed_platform_says_so_in_its_title(name, paper, paper_folder):
    results = load(paper_folder, READS[name])
    sweeps = [sweep for sweep in results.sweeps if sweep["platform"] == "laptop"]
    for provenance in [results.machines["laptop"].provenance, *(s["provenance"] for s in sweeps)]:
        provenance["quality"] = {"disturbed": True}
    figure = draw_figure(name, results, [])
    quiet, busy = (part.get_suptitle() for part in figure.subfigs)
    assert "DISTURBED" not in quiet
    jobs = [sweep["experiment"] for sweep in sweeps]
    assert all(word in busy for word in ["DISTURBED", "calibration", *jobs, "quality.csv"])
    assert_legible(figure)


def test_the_peers_figure_tells_slower_cases_from_undecided_ones(tmp_path):
    def rate(point):
        return {1: 0.98, 2: 1, 4: 1}.get(point["n"], 2) if point["kernel"] == "tuned" else 1

    results = write_study(tmp_path, "peers", {"x": LAPTOP}, gflops=rate, noise=0, only=["peers"])
    (ax,) = draw_figure("peers", results, []).axes
    assert ax.get_title().endswith("64 significantly faster, 8 significantly slower, 16 undecided")
    assert sum(frame.get_linestyle() == ":" for frame in ax.patches) == 16
    assert len(ax.patches) == 24


def test_a_figure_follows_an_edit_of_the_claims(tmp_path):
    results = write_study(tmp_path, "paper", {"x": FX700}, only=["kblocked"])
    series = {"kblocked": CLAIMS.series["kblocked"] | {"statistic": "mean", "threads": 1}}
    for point in results.sweeps[0]["points"][::2]:
        point["threads"] = 1
    figure = draw_figure("kblocked", replace(results, claims=replace(CLAIMS, series=series)), [])
    assert figure.axes[0].get_title().endswith("(mean of the rounds, 1 thread)")


def test_a_figure_names_the_peak_and_the_gain_that_the_claim_judges(tmp_path):
    def rate(point):  # flat, so that the statistic picks the peak; faster where no claim looks
        faster = point["knobs"].get("unroll") == 4 or point["experiment"] == "simd"
        return point["threads"] * (2 if faster else 1)

    only = [*READS["operating_points"], "prefetch_ablation", "width", "simd"]
    results = write_study(tmp_path, "paper", {"x": FX700}, gflops=rate, noise=0.2, only=only)
    claims = claims_table(results).set_index("claim")

    def drawn(name):
        return draw_figure(name, load(tmp_path, READS[name]), [])

    n, peak = claims.aside["sl_kblocked_peak_width"], claims.measured["sl_kblocked_peak"]
    assert f"n = {n:.0f}: {peak:.3g} GFLOP/s" in drawn("kblocked").axes[0].get_title()
    assert f"{claims.measured['sl_prefetch_gain']:+.2f}" in drawn("prefetch").axes[0].get_title()
    rates = [line.get_xdata()[0] for line in drawn("operating_points").axes[0].lines]
    for claim in "sl_root_best", "sl_kblocked_peak", "sl_packed":
        assert pytest.approx(claims.measured[claim]) in rates
    n = claims.aside["sr_reference_peak_width"]
    assert f"width: reference, uniform, n = {n:.0f}" in legend_of(drawn("roofline"))


def with_own_kernel(folder, experiment, like, knobs=({"ahead": 0}, {"ahead": 8})):
    """A study in which a user's kernel runs twice as fast as the published one `like` it."""
    results = write_study(folder, "quick", {"x": LAPTOP}, noise=0, only=[experiment])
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
        ("tile", "tile", "tuned"),
        ("kblocked", "kblocked", "kblocked"),
        ("operating_points", "packing", "packed"),
        ("collapse", "collapse", "tuned"),
    ],
)
def test_a_users_knob_gets_a_curve_for_each_value(name, experiment, like, tmp_path):
    figure = draw_figure(name, with_own_kernel(tmp_path, experiment, like), [])
    found = re.findall(r"mine, ahead [\d.]+|\w+", "; ".join(legend_of(figure)))
    assert {"mine, ahead 0", "mine, ahead 8", like} <= set(found)
    assert_legible(figure)


def test_a_users_kernel_is_no_part_of_the_papers_prefetch_gain(tmp_path):
    def title(knobs):
        results = with_own_kernel(tmp_path, "prefetch_ablation", "tuned", knobs)
        return draw_figure("prefetch", results, []).axes[0].get_title()

    assert "mean gain" in title([])
    assert title([{"distance": 0}, {"distance": 4}]) == title([])


def test_a_users_kernel_is_no_part_of_the_choice_among_the_papers(tmp_path, monkeypatch):
    monkeypatch.setitem(PAPER_KERNELS, "mine", Kernel("mine", "SR"))
    results = with_own_kernel(tmp_path, "width", "tuned")
    results = with_forecasts(results, lambda point: 100 if point["kernel"] == "mine" else 1)
    assert list(scores_table(results).query("measure == 'good_choices'").value) == [1]


@pytest.mark.parametrize(("longest", "idle"), [(33, None), (32, "32"), (16, "16, 32")])
def test_a_distance_that_prefetches_nothing_is_marked(longest, idle, tmp_path):
    results = write_study(tmp_path, "quick", {"x": LAPTOP}, only=["prefetch_distance"])
    matrices = results.sweeps[0]["matrices"]
    matrices["uniform"] |= {"row_max": longest}
    figure = draw_figure("prefetch_distance", results, [])
    note = figure.subfigs[0].get_supxlabel()
    assert note.endswith(f"nothing is prefetched at distance {idle}.") if idle else not note
    assert len(figure.axes[0].patches) == (len(idle.split()) if idle else 0)
    assert_legible(figure)
