"""The rules after the samples, on a real run. tests/report checks their contents."""

import pytest
from checkout import ROOT

from spmm_study.models.registry import MODELS
from spmm_study.report.claims.verdicts import VERDICTS
from spmm_study.report.figures.registry import FIGURES

pytestmark = pytest.mark.workflow


def test_no_sample_reaches_a_prediction(fresh):
    """With nothing made yet, a dry run lists every job that the forecasts descend from."""
    ancestors = fresh.pending("results/smoke/forecasts.json").keys()
    assert {"matrix", "calibrate", "plan", "predict"} <= ancestors
    assert "sweep" not in ancestors
    assert "matrix" not in fresh.pending("results/smoke/local/machine.json")


def test_every_point_but_the_peers_has_its_predictions(finished):
    ours = [row for row in finished.table("measurements") if row["build"] != "peer"]
    predictions = finished.table("predictions")
    covered = [row for row in ours if row["kernel"] not in ("tuned_oneshot", "autotuned")]
    assert len(predictions) == len(MODELS) * len(ours) + 3 * len(covered)  # stratum, and two more
    assert all(float(row["predicted_seconds"]) > 0 for row in predictions)


def test_the_build_table_and_the_claims_see_the_vector_instructions(finished):
    counted = {row["build"]: int(row["vector_instructions"]) for row in finished.table("builds")}
    assert counted["native"] > counted["novec"] == 0
    assert all(row["flags"] for row in finished.table("builds"))
    simd = {
        r["build"]: r["arithmetic"]
        for r in finished.table("measurements")
        if r["experiment"] == "simd"
    }
    assert simd["novec"] == "scalar" and simd["native"] not in ("scalar", "")
    claims = {row["claim"]: row for row in finished.table("claims")}
    assert claims["sr_novec_instructions"]["verdict"] == "reproduced"
    assert all(row["verdict"] in VERDICTS and row["reason"] for row in claims.values())


def test_real_tables_have_no_column_that_the_readme_lacks(finished):
    readme = (ROOT / "results/README.md").read_text()
    for table in (finished.results / "tables").iterdir():
        section = readme.split(f"## {table.name}\n")[1].split("\n## ")[0]
        header = table.read_text().partition("\n")[0].split(",")
        assert [column for column in header if f"`{column}`" not in section] == []


def test_snakemakes_own_report_has_every_figure_and_its_caption(again):
    again.run("--report", "snakemake.html")
    text = (again.root / "snakemake.html").read_text()
    assert all(f"{name}.pdf" in text for name in FIGURES)
    assert "counting a padded tile" in text
