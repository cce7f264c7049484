"""examples/study, copied to a folder of the user's and taken through docs/own-study.md."""

import json
import shutil

import pytest
from checkout import ROOT, Checkout, jobs_in

pytestmark = pytest.mark.workflow

BRIEF = "calibration=tiny", "timing={rounds: 2, least_seconds: 0.0002, retake_budget: 0}"
SAMPLES = "results/fused/local/samples/fusing.json"


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def by_job(checkout):
    jobs = {}
    for point in checkout.samples("fusing")["points"]:
        jobs.setdefault(point["started"], []).append(point)
    return [jobs[started] for started in sorted(jobs)]


def test_the_example_runs_grows_and_is_compared_with_its_earlier_self(tmp_path, need):
    need("clang-19")
    mine = shutil.copytree(ROOT / "examples/study", tmp_path / "my study")
    root = Checkout.create(tmp_path / "checkout").root
    checkout = Checkout(root, ("study=fused.yaml", *BRIEF), "fused", caller=mine)
    output = checkout.run()

    rows = checkout.table("measurements")
    assert {row["kernel"] for row in rows} == {"reference", "fused", "pairs", "tuned"}
    assert {row["matrix"] for row in rows} == {"ring", "band"}
    assert all(row["task_clock"] or row["counters_reason"] for row in rows)
    assert output.count("could not be read") == any(row["counters_reason"] for row in rows)
    builds = {(row["build"], row["kernel"]): row["flags"] for row in checkout.table("builds")}
    assert builds["unrolled", "fused"] == builds["native", "fused"] + " -funroll-loops"
    assert {row["kernel"] for row in checkout.table("traffic")} == {row["kernel"] for row in rows}
    assert (checkout.results / "figures/fusing.pdf").exists()
    page = (checkout.results / "report.html").read_text()
    assert "fused&#39;s mean speed-up over reference" in page and "Of the papers" not in page
    assert (checkout.results / "figures/roofline.pdf").exists()
    (first,) = by_job(checkout)

    # A wrong kernel fails the sweep, which costs the others nothing.
    edit(mine / "fused.yaml", "[16, 64, 128]", "[16, 32, 64, 128]")
    edit(mine / "fused.yaml", "builds:\n", "builds:\n  clang: { compiler: clang }\n")
    edit(mine / "fused.yaml", "[native, unrolled]", "[native, unrolled, clang]")
    edit(mine / "pairs.pyx", "+ b * v[k]", "- b * v[k]")
    failed = checkout.run(SAMPLES, fails=True)
    assert "pairs (native) on band" in failed and "is wrong" in failed
    assert {job["variant"] for job in jobs_in(failed)["build"]} == {"native+pairs", "clang+fused"}
    assert "calibrate" not in jobs_in(failed)

    edit(mine / "pairs.pyx", "- b * v[k]", "+ v[k] * b")
    checkout.run(SAMPLES)
    kept, new = by_job(checkout)
    assert kept == [point for point in first if point["kernel"] != "pairs"]
    assert sum(point["control"] for point in new) == 1
    assert all(
        p["control"] or p["n"] == 32 or p["kernel"] == "pairs" or p["build"] == "clang" for p in new
    )
    clang = json.loads((checkout.results / "local/builds/clang+fused/build.json").read_text())
    assert clang["family"] == "clang"

    runs = "compare=[results/fused/local/archive, results/fused/local]"
    edit(mine / "fused.yaml", "seed: 1", "seed: 2")  # a comparison times nothing, however stale
    assert "sweep" not in jobs_in(checkout.run("fig_compare", config=[runs, "figure_width=85mm"]))
    compared = checkout.table("comparison")
    assert len(compared) == len(rows)
    assert all((row["outcome"] == "identical") == (row["kernel"] != "pairs") for row in compared)
    assert (checkout.results / "figures/compare.png").exists()

    edit(mine / "fused.yaml", "seed: 2", "seed: 1")
    checkout.run(SAMPLES, "--forcerun", "sweep")
    (afresh,) = by_job(checkout)
    assert len(afresh) == len(kept) + len(new) - 1 and afresh[0]["started"] > new[0]["started"]
