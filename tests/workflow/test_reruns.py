"""A change reruns what depends on it, and nothing else; no run loses samples."""

import json
import os
import shutil
import time

import psutil
import pytest
import scipy.sparse
from checkout import jobs_in, swept, wait_for

pytestmark = pytest.mark.workflow

TIMING = {"build", "package", "calibrate", "sweep"}
SIMD = "results/smoke/local/samples/simd.json"


def test_a_second_run_does_nothing_even_elsewhere_with_files_touched(again):
    for name in ("src/spmm_cy/kernels/papers/reference.c", "my matrices/uniform.npz"):
        (again.root / name).touch()
    assert "Nothing to be done" in again.run()


def test_a_figure_alone_runs_only_the_sweep_that_it_needs(fresh):
    assert swept(fresh.pending("fig_width")) == {"width"}


def test_stale_results_are_made_again_and_no_others(again):
    """test_fingerprints.py has which results each kind of change makes stale."""
    again.append("src/spmm_cy/kernels/papers/kblocked.c", "// changed\n")
    again.edit("config/studies/smoke.yaml", "power_law: { rows: 4000 }", "power_law: { rows: 900 }")
    jobs = again.pending()
    assert swept(jobs) == {"kblocked", "strata"}
    assert [len(jobs[rule]) for rule in ("matrix", "build", "package", "calibrate")] == [5, 5, 1, 1]


def test_changed_figure_code_and_threshold_rerun_no_timing(again):
    again.append("src/spmm_study/report/figures/style.py", "# changed\n")
    assert not TIMING & again.pending(config=["collapse_threshold=0.2"]).keys()
    assert "Drawing" in again.output() and "tables/collapse.csv" in again.output()


def test_a_rebuild_hides_nothing_that_is_due_downstream_of_a_current_sweep(again):
    again.append("src/spmm_cy/kernels/papers/kblocked.c", "// changed\n")
    again.append("src/spmm_study/report/figures/style.py", "# changed\n")
    assert not swept(again.pending("fig_simd", "results/smoke/tables/builds.csv"))
    assert "Drawing results/smoke/figures/simd.png" in again.output()


def test_without_snakemakes_records_only_what_has_changed_is_timed_again(again):
    shutil.rmtree(again.root / ".snakemake")
    shutil.rmtree(again.results / "local/builds/serial")
    (again.root / "workflow/scripts/sweep.py").touch()
    again.edit("config/studies/smoke.yaml", "root: { n: [8, 32] }", "root: { n: [8, 24] }")
    scipy.sparse.save_npz(again.root / "my matrices/uniform.npz", scipy.sparse.eye_array(9).tocsr())
    jobs = again.pending()
    assert swept(jobs) == {
        "root",
        "width",
        "planner",
        "reordering",
        "formats",
        "precision",
        "peers",
    }
    assert {job["experiment"] for job in jobs["plan"]} == swept(jobs)
    assert len(jobs["matrix"]) == 1 and "calibrate" not in jobs


def test_forcing_one_sweep_retimes_no_other_whose_inputs_were_deleted(again):
    for file in again.results.glob("matrices/*.npz"):
        file.unlink()
    jobs = again.pending("--forcerun", SIMD)
    assert swept(jobs) == {"simd"}
    assert [job["matrix"] for job in jobs["matrix"]] == ["uniform"]


def test_another_instruction_set_is_timed_again(again):
    jobs = again.pending(env={"SPMM_CY_ISA": "scalar"})
    assert "calibrate" in jobs and len(swept(jobs)) == 20
    assert "/samples/simd/isa" in again.output()  # the reason


def test_an_edit_during_a_sweep_fails_it_even_if_it_is_undone(again):
    again.append("config/config.yaml", "experiments: {simd: {least_seconds: 0.3}}\n")
    log, source = again.results / "local/logs/sweeps/simd.log", "src/spmm_study/bench/sweep.py"
    log.unlink()
    with again.start(SIMD) as process:
        wait_for(lambda: log.exists() and "steps" in log.read_text())
        again.edit(source, "def run(", "def  run(")
        again.edit(source, "def  run(", "def run(")
        assert process.wait(120)
    assert "edited during this run" in again.output()
    assert not (again.root / SIMD).exists()
    assert len(list(again.results.glob("local/archive/samples/simd.*.json"))) == 1
    (kept,) = again.results.glob("local/archive/edited/simd.*.json")
    assert "recipe" not in json.loads(kept.read_text())["provenance"]


def test_a_deleted_figure_is_redrawn_untimed_and_the_matrices_given_are_kept(again):
    both = "[my matrices, suitesparse:Test/tiny]"
    again.edit("config/config.yaml", f"matrices: {both}", "matrices: []")
    figure = again.results / "figures/simd.png"
    figure.unlink()
    assert not TIMING & jobs_in(again.run("fig_simd", config=[f"matrices={both}"])).keys()
    assert figure.exists()
    assert not TIMING & again.pending("fig_width").keys()
    assert "keeps the matrices that an earlier command gave" in again.output()
    assert swept(again.pending("fig_width", config=["matrices=[]"])) == {"width"}


def test_redraw_names_damaged_samples_with_their_copy(again):
    (again.root / SIMD).write_text('{"format": 1}')
    output = again.run("fig_simd", config=["redraw=true"], fails=True)
    assert f"{SIMD} is damaged" in output and "local/archive/samples/simd.2" in output
    assert "Traceback" not in output.partition("is damaged")[0]


def test_a_disturbed_job_is_on_the_console_and_in_the_table(again):
    samples = again.samples("simd")
    samples["provenance"]["quality"] |= {"disturbed": True, "reason": "why", "disturbed_share": 2}
    (again.root / SIMD).write_text(json.dumps(samples))
    output = again.run("results/smoke/tables/quality.csv")
    assert "This run was disturbed" in output and "The worst is simd: why." in output
    jobs = {row["job"]: row for row in again.table("quality")}
    assert len(jobs) == 21 and jobs["simd"]["disturbed"] == "True"
    assert (jobs["simd"]["rounds"], jobs["calibration"]["rounds"]) == ("2", "12")


def test_snakemake_sleeps_during_a_sweep_and_if_killed_leaves_no_orphan_and_goes_on(again):
    log = again.results / "local/logs/sweeps/simd.log"
    log.unlink()
    with again.start(SIMD, config=["experiments={simd: {least_seconds: 30}}"]) as process:
        wait_for(lambda: log.exists() and "steps" in log.read_text())
        snakemake = psutil.Process(process.pid)
        wakings = snakemake.num_ctx_switches()
        time.sleep(1.5)
        assert snakemake.num_ctx_switches() == wakings

        children = snakemake.children(recursive=True)
        assert children
        process.kill()
        psutil.wait_procs(children, timeout=1)
        assert all(not c.is_running() or c.status() == psutil.STATUS_ZOMBIE for c in children)
    assert not (again.root / SIMD).exists()

    assert jobs_in(again.run(SIMD)).keys() == {"sweep"}
    assert len(list(again.results.glob("local/archive/samples/simd.*.json"))) == 2


def test_redraw_times_nothing_and_finds_other_platforms_and_lost_samples(again):
    """As on a laptop: only results/ came along, the sources are newer, and a rerun had failed."""
    shutil.rmtree(again.root / ".snakemake")
    shutil.rmtree(again.root / "my matrices")
    again.append("src/spmm_cy/kernels/papers/reference.c", "// changed\n")
    shutil.copytree(again.results / "local", again.results / "elsewhere")
    (again.root / SIMD).unlink()

    jobs = jobs_in(again.run("results/smoke/tables/measurements.csv", config=["redraw=true"]))
    assert not TIMING & jobs.keys()
    rows = again.table("measurements")
    assert {row["platform"] for row in rows if row["experiment"] == "simd"} == {
        "local",
        "elsewhere",
    }
    assert {row["platform"] for row in again.table("predictions")} == {"local", "elsewhere"}
    os.utime(again.results / "elsewhere/samples/simd.json", (1e9, 1e9))  # as rsync -a replaces it
    assert not {*TIMING, "matrix", "plan"} & again.pending(config=["redraw=true"]).keys()
    assert "Writing results/smoke/tables/measurements.csv" in again.output()


def test_another_cpu_is_refused_before_anything_is_deleted(again):
    identity = again.results / "local/archive/identity.json"
    identity.write_text(json.dumps(json.loads(identity.read_text()) | {"cpu": "Fujitsu A64FX"}))
    output = again.run(SIMD, "--force", fails=True)
    assert "are from Fujitsu A64FX" in output
    assert "Traceback" not in output
    assert (again.root / SIMD).exists()


def test_a_missing_compiler_stops_the_run_before_any_job(fresh):
    fresh.edit("config/config.yaml", "local: {}", "local: {compiler: no-such-cc}")
    output = fresh.run(fails=True)
    assert "'no-such-cc' is not on the PATH" in output
    assert not jobs_in(output)


def test_a_mistake_in_the_config_is_one_short_message(fresh):
    output = fresh.run(config=["matrics=x"], fails=True)
    assert "Did you mean matrices?" in output
    assert len(output.splitlines()) <= 4
