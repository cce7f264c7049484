"""The smoke study through the shipped profile, changing only node size, platform and polling."""

import pytest
from checkout import Checkout, jobs_in, swept, wait_for

pytestmark = pytest.mark.slurm

POLLING = (
    "--slurm-status-command=squeue",
    "--slurm-init-seconds-before-status-checks=1",
    "--seconds-between-status-checks=1",
)


def test_the_study_runs_in_a_second_environment_and_outlives_a_cancelled_job(cluster, tmp_path):
    checkout = Checkout.create(tmp_path)
    platform = f"platforms={{loopback: {{cores: {cluster.cores}, memory_gib: 4}}}}"
    checkout.append("profiles/slurm/settings.yaml", platform.replace("=", ": ") + "\n")
    arguments = "--profile", "profiles/slurm", *POLLING
    options = {"config": ["platform=loopback"], "env": cluster.env}

    def running_sweep():
        assert process.poll() is None, checkout.output()[-6000:]
        jobs = cluster.ask("squeue --noheader --states=RUNNING -o '%i %k'")
        return next((job.split()[0] for job in jobs if "rule_sweep" in job), None)

    with checkout.start(*arguments, **options) as process:
        victim = wait_for(running_sweep, 900)
        cluster.ask(f"scancel {victim}")
        assert process.wait(900)
    assert f"SLURM-job '{victim}' failed, SLURM status is: 'CANCELLED" in checkout.output()
    assert not (checkout.results / "report.html").exists()

    samples = checkout.results / "loopback/samples"
    kept = {file.stem for file in samples.glob("*.json")}
    second_run = jobs_in(checkout.run(*arguments, **options))
    assert swept(second_run)
    assert not swept(second_run) & kept
    assert "build" not in second_run
    assert (checkout.results / "report.html").exists()

    shared = dict(job.split() for job in cluster.ask("squeue --noheader --states=all -o '%i %h'"))
    for file in samples.glob("*.json"):
        provenance = checkout.samples(file.stem, "loopback")["provenance"]
        assert provenance["software"]["prefix"] == ".venv-second"
        assert provenance["topology"]["cores"] == cluster.cores
        assert shared[provenance["slurm_job"]] == "NO"  # how Slurm says exclusive
    submitted = {job.split("_")[1] for job in cluster.ask("squeue --noheader --states=all -o %k")}
    assert submitted == {"build", "package", "calibrate", "sweep"}
    assert set(cluster.ask("squeue --noheader --states=COMPLETED -o %N")) == {"one", "two"}
    assert {row["platform"] for row in checkout.table("measurements")} == {"loopback"}
    assert "Nothing to be done" in checkout.run(*arguments, **options)
