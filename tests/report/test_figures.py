import ast
import itertools
import re

import matplotlib
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imread
from report.synthetic import FX700, HOSTILE, LAPTOP, ROOT, load, with_forecasts, write_study

from spmm_cy.report.figures import FIGURES, draw_figure
from spmm_cy.report.figures.style import STYLE, plain

RULES = (ROOT / "workflow/rules/figures.smk").read_text()
READS = ast.literal_eval(re.search(r"^FIGURES = (\{.*?^\})", RULES, re.M | re.S)[1])

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # a layout that collapsed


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


def test_every_figure_has_a_rule_a_caption_and_a_line_in_the_docs():
    assert list(READS) == list(FIGURES)
    docs = (ROOT / "docs/papers.md").read_text()
    for name in FIGURES:
        assert (ROOT / f"workflow/report/{name}.rst").read_text().strip()
        assert f"`fig_{name}`" in docs


@pytest.mark.parametrize("name", FIGURES)
def test_both_platforms_are_named_and_no_label_overlaps_or_is_cut(name, paper, paper_folder):
    figure = draw_figure(name, load(paper_folder, READS[name]), [])
    assert [part.get_suptitle().split(":")[0] for part in figure.subfigs] == ["fx700", "laptop"]
    assert all(ax.has_data() for ax in figure.axes)
    assert_legible(figure)


@pytest.mark.parametrize("name", ["model_error", "collapse"])
def test_the_models_figures_are_legible_with_the_time_models_forecasts(name, paper, paper_folder):
    results = with_forecasts(load(paper_folder, READS[name]), lambda point: 1 + point["n"] % 5 / 9)
    figure = draw_figure(name, results, [])
    assert [len(part.axes) for part in figure.subfigs] == [3, 3]
    assert_legible(figure)


def test_the_peers_figure_shows_every_cell_the_losses_and_the_code_path(tmp_path):
    def rate(point):
        return {"banded": 0.5}.get(point["matrix"], 2) if point["kernel"] == "tuned" else 1

    users = [*HOSTILE, *"abcdef"]
    results = write_study(tmp_path, "peers", {"x": LAPTOP}, users, rate, noise=0, only=["peers"])
    figure = draw_figure("peers", results, [tmp_path / "peers.png", tmp_path / "peers.pdf"])
    (ax,) = figure.axes
    cells = [text.get_text() for text in ax.texts]
    assert (cells.count("2.00"), cells.count("0.50")) == (16 * 10, 10)  # with each matrix's mean
    assert len(ax.patches) == 9
    assert all(frame.zorder > ax.collections[0].zorder for frame in ax.patches)
    assert figure.dpi == imread(tmp_path / "peers.png").shape[1] / figure.get_figwidth()
    assert set(map(plain, users)) <= {label.get_text() for label in ax.get_yticklabels()}
    assert "generic code" in figure.subfigs[0].get_supxlabel()
    assert (tmp_path / "peers.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "peers.png").read_bytes().startswith(b"\x89PNG")
    assert_legible(figure)


@pytest.mark.parametrize("name", FIGURES)
def test_a_grid_cut_to_one_point_or_to_none_still_draws(name, paper, paper_folder):
    results = load(paper_folder, READS[name])
    for sweep in results.sweeps:
        tuned = [point for point in sweep["points"] if point["kernel"] == "tuned"]
        sweep["points"] = tuned[:1] if sweep["platform"] == "laptop" else []
    words = [words for _, words in labels(draw_figure(name, results, []))]
    assert words.count("not measured on this platform") == (name != "calibration")


@pytest.mark.parametrize(
    ("name", "axis"), [("tile", "n"), ("peers", "threads"), ("prefetch", "threads")]
)
def test_a_figure_grows_with_a_users_grid(name, axis, tmp_path):
    write_study(tmp_path, "smoke", {"x": FX700}, only=READS[name])
    results = load(tmp_path)
    (sweep,) = results.sweeps
    sweep["points"] = [point | {axis: value} for point in sweep["points"] for value in range(1, 8)]
    assert_legible(draw_figure(name, results, []))


def test_a_platform_without_calibration_is_drawn_without_ceilings(tmp_path):
    write_study(tmp_path, "smoke", {"fx700": FX700}, only=READS["roofline"])
    (tmp_path / "fx700/machine.json").unlink()
    width, roofline = (draw_figure(n, load(tmp_path, READS[n]), []) for n in ("width", "roofline"))
    drawn = width.axes[0].get_legend_handles_labels()[1]
    assert "tuned" in drawn and "Stratum-Roofline as published" not in drawn
    assert "no calibration of this platform" in [words for _, words in labels(roofline)]
