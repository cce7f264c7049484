"""Which figures a study has, and the quick checks of each."""

import subprocess
import sys

import pytest
from report.legibility import words_of
from report.synthetic import ROOT, inputs_of

from spmm_study.report.figures.registry import COMPARE, FIGURES, GRID, figures_of
from spmm_study.report.figures.render import draw_figure

EVERY = figures_of([name for each in FIGURES.values() for name in each.needs], {}, True)


def test_every_figure_has_a_caption_and_a_line_in_the_docs():
    docs = (ROOT / "docs/figures.md").read_text()
    for name in {COMPARE, *(figure.caption or name for name, figure in EVERY.items())}:
        assert (ROOT / f"workflow/report/{name}.rst").read_text().strip()
        assert f"`fig_{name}`" in docs or name == "experiment"


@pytest.mark.parametrize(
    ("experiments", "names"),
    [
        (["2-way", "scaling", "prefetch", "traffic"], ["2-way", "scaling", "prefetch", "traffic"]),
        (["scaling", "threads"], ["scaling_experiment", "threads"]),
        (["calibration", "compare"], ["calibration_experiment", "compare_experiment"]),
        (
            ["compare", "compare_experiment"],
            ["compare_experiment_experiment", "compare_experiment"],
        ),
    ],
)
def test_an_experiment_has_a_figure_of_its_own_name_unless_that_is_taken(experiments, names):
    own = {k: v.needs for k, v in figures_of(experiments, {}).items() if v.function == GRID}
    assert own == {name: [each] for name, each in zip(names, experiments, strict=True)}


def test_keys_replace_an_experiments_special_figure_and_no_other():
    assert figures_of(["width"], {})["width"].function == FIGURES["width"].function
    figures = figures_of(["width"], {"width": {}})
    assert (figures["width"].function, figures["roofline"]) == (GRID, FIGURES["roofline"])


def test_traffic_is_drawn_only_where_events_are_counted():
    assert "traffic" not in figures_of(["a"], {})
    figures = figures_of(["a", "traffic"], {}, counts_events=True)
    assert figures["traffic"].experiments == ["a", "traffic"] and "traffic_experiment" in figures


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", {EVERY[name].function: name for name in FIGURES}.values())
def test_a_grid_cut_to_one_point_or_to_none_still_draws(name, smoke_folder):
    results = inputs_of(FIGURES[name]._replace(reads=["machines", "claims"]), smoke_folder)
    for sweep in results.sweeps:
        tuned = [point for point in sweep["points"] if point["kernel"] == "tuned"]
        sweep["points"] = tuned[:1] if sweep["platform"] == "laptop" else []
    if name == "calibration":
        results.machines.pop("fx700")
    words = words_of(draw_figure(name, results, []))
    assert words.count("Not measured on fx700.") == (name != "calibration")


def test_the_snakefile_can_list_the_figures_without_the_slow_imports():
    code = "import sys, spmm_study.report.figures.registry; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "pandas"} & set(modules)
