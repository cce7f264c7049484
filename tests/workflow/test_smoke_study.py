"""What one real run of the smoke study leaves behind."""

import json

import pytest
import yaml
from checkout import ROOT

from spmm_cy.hardware.quotas import usable_cores
from spmm_cy.kernels.registry import KERNELS
from spmm_study.bench.peers import PEERS

pytestmark = pytest.mark.workflow

EXPERIMENTS = list(yaml.safe_load((ROOT / "config/studies/paper.yaml").read_text())["experiments"])
USERS = {"a b, v1.2 {x}", "uniform.npz", "tiny"}


def test_every_experiment_and_kernel_has_rows(finished):
    rows = finished.table("measurements")
    assert {row["experiment"] for row in rows} == set(EXPERIMENTS)
    assert {row["kernel"] for row in rows} >= {*KERNELS, "scipy"}
    assert (finished.results / "report.html").stat().st_size


def test_the_users_matrices_are_timed_and_described(finished):
    for experiment in ("width", "peers"):
        assert {point["matrix"] for point in finished.samples(experiment)["points"]} >= USERS
    assert {row["matrix"] for row in finished.table("matrices")} >= USERS
    assert "README.md" in finished.first_output


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_a_sweep_times_its_point_list_and_a_control(finished, experiment):
    def identities(points):
        keys = "matrix", "seed", "kernel", "build", "n", "threads", "placement", "binding", "knobs"
        ours = (point for point in points if point["build"] != "peer" and not point["control"])
        return sorted(json.dumps([point[key] for key in keys]) for point in ours)

    plan = json.loads((finished.results / f"local/plans/{experiment}.json").read_text())
    points = finished.samples(experiment)["points"]
    timed = identities(points)
    # A format is left out where it is no candidate, which CSR always is.
    optional = identities(p for p in plan["points"] if p["knobs"].get("format", "CSR") != "CSR")
    left_out = set(optional) - set(timed)
    assert timed == [each for each in identities(plan["points"]) if each not in left_out] != []
    assert "seconds" not in json.dumps(plan)
    assert {p["binding"] for p in points if p["control"]} == {p["binding"] for p in points}
    for point in points:
        assert len(point["seconds"]) >= 2
        assert min(point["seconds"]) > 0
        assert point["relative_error"] < 1e-2
        assert point["max_abs_error"] < 1e-2 or point["dtype"].endswith("float16")


def test_each_format_that_was_timed_is_the_one_named_and_is_predicted(finished):
    timed = [row for row in finished.table("measurements") if row["kernel"] == "fixed_format"]
    assert {row["format"] for row in timed} >= {"CSR", "SELL", "register tiles", "blocked SELL"}
    assert all(row["schedule"].split(", ")[0] == row["format"] for row in timed)
    predicted = [row for row in finished.table("predictions") if row["model"] == "stratum"]
    assert sum(row["kernel"] == "fixed_format" for row in predicted) == len(timed)
    assert {row["dtype"] for row in predicted} == {"float32", "float16", "bfloat16"}


def test_the_models_predict_every_kernel_and_every_step(finished):
    rows = [row for row in finished.table("predictions") if row["model"] == "stratum"]
    assert {row["kernel"] for row in rows} == set(KERNELS) - {"tuned_oneshot", "autotuned"}
    for row in rows:
        low, middle, high = (float(row[f"{name}_seconds"]) for name in ("low", "predicted", "high"))
        assert 0 < low < middle < high
        assert row["bottleneck"] and float(row["rescaled_seconds"]) > 0
    steps = finished.table("collapse")
    assert steps and all(0 <= float(row["risk_predicted"]) <= 1 for row in steps)
    assert all(row["noise_floor"] for row in steps)


def test_the_plan_is_shown_beside_the_autotuned_one_and_simulated(finished):
    rows, simulated = finished.table("planner"), finished.table("simulation")
    assert {row["matrix"] for row in rows} == {row["matrix"] for row in simulated} >= USERS
    for row in rows:
        ratio = float(row["tuned_seconds"]) / float(row["autotuned_seconds"])
        assert float(row["slowdown"]) == pytest.approx(ratio, rel=1e-4)
        assert row["tuned_schedule"] and row["autotuned_schedule"] and row["paper_kernel"]
    assert {(row["source"], row["machine"], row["threads"]) for row in simulated} == {
        ("simulated", machine, threads)
        for machine in ("a64fx", "two_sockets")
        for threads in ("12", "24", "48")
    }


def test_a_sweep_of_plans_waits_for_the_calibration(fresh):
    assert "calibrate" in fresh.pending("results/smoke/local/samples/planner.json")


def test_threads_fill_the_cores_and_never_exceed_them(finished):
    samples = finished.samples("threads")
    counts = {(p["threads"], p["team"]) for p in samples["points"] if p["kernel"] == "reference"}
    assert max(counts) == (usable_cores(), usable_cores())
    assert all(threads == team for threads, team in counts)
    if usable_cores() < 48:
        assert "48 threads" in samples["notices"][0]["subject"]


def test_each_peer_is_timed_or_absent_with_a_reason(finished):
    samples = finished.samples("peers")
    absent = {n["subject"] for n in samples["notices"] if n["kind"] == "absent" and n["reason"]}
    timed = {point["kernel"] for point in samples["points"] if point["build"] == "peer"}
    assert timed == set(samples["provenance"]["peers"]) == set(PEERS) - absent


def test_seeds_differ_and_each_repeats(finished):
    points = [p for p in finished.samples("seeds")["points"] if p["kernel"] == "reference"]
    points = [point for point in points if point["n"] == 16]
    assert len({point["checksum"] for point in points}) == len(points) == 2
    for point in points:
        assert point["checksums"] == [point["checksum"]] * 5
        assert point["reference_difference"] == 0


def test_provenance_holds_the_binding_and_no_secret(finished):
    provenance = finished.samples("placement")["provenance"]
    assert provenance["binding"] == "close, spread"
    assert provenance["environment"]["OMP_PLACES"] == "cores"
    assert provenance["pages"].keys() == {"huge_page_mode", "huge_page_bytes", "numa_balancing"}
    assert set(provenance["builds"]) == {"native", "package"}
    assert not any("hunter2" in file.read_text() for file in finished.results.rglob("*.json"))


def test_a_download_is_made_once_for_all_studies(finished, again):
    assert finished.requests == ["/Test/tiny.tar.gz"]
    assert "download" not in again.pending(config=["study=quick"])


def test_a_download_that_is_cut_off_is_named_and_not_kept(fresh, collection, monkeypatch):
    monkeypatch.setattr(collection, "cut_off", True)
    assert "Test/tiny" in fresh.run("results/smoke/matrices/tiny.json", fails=True)
    assert not list(fresh.root.glob("results/downloads/*/*"))
