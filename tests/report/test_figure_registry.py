import subprocess
import sys

from report.synthetic import ROOT

from spmm_study.report.figures.registry import FIGURES


def test_every_figure_has_a_caption_and_a_line_in_the_docs():
    docs = (ROOT / "docs/papers.md").read_text()
    for name in FIGURES:
        assert (ROOT / f"workflow/report/{name}.rst").read_text().strip()
        assert f"`fig_{name}`" in docs


def test_the_snakefile_can_list_the_figures_without_the_slow_imports():
    code = "import sys, spmm_study.report.figures.registry; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "pandas"} & set(modules)
