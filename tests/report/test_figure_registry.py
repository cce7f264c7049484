"""The quick checks of every figure. test_figures.py draws them at full size."""

import subprocess
import sys

import pytest
from report.synthetic import ROOT, load

from spmm_study.report.figures.registry import FIGURES
from spmm_study.report.figures.render import draw_figure


def test_every_figure_has_a_caption_and_a_line_in_the_docs():
    docs = (ROOT / "docs/papers.md").read_text()
    for name in FIGURES:
        assert (ROOT / f"workflow/report/{name}.rst").read_text().strip()
        assert f"`fig_{name}`" in docs


@pytest.mark.filterwarnings("error::UserWarning")  # a layout that collapsed
@pytest.mark.parametrize("name", FIGURES)
def test_a_grid_cut_to_one_point_or_to_none_still_draws(name, paper, paper_folder):
    results = load(paper_folder, FIGURES[name].experiments)
    for sweep in results.sweeps:
        tuned = [point for point in sweep["points"] if point["kernel"] == "tuned"]
        sweep["points"] = tuned[:1] if sweep["platform"] == "laptop" else []
    parts = draw_figure(name, results, []).subfigs
    words = [text.get_text() for part in parts for text in part.texts]
    assert words.count("not measured on this platform") == (name != "calibration")


def test_the_snakefile_can_list_the_figures_without_the_slow_imports():
    code = "import sys, spmm_study.report.figures.registry; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "pandas"} & set(modules)
