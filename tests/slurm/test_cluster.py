"""Part of the smoke study through the shipped profile, on small nodes and with quicker polling."""

import os
import shlex
import subprocess

import pytest
import yaml
from checkout import LOW_CPU, ROOT, Checkout, jobs_in, plain_snakemake, swept, wait_for

pytestmark = pytest.mark.slurm

POLLING = (
    "--slurm-status-command=squeue",
    "--slurm-init-seconds-before-status-checks=1",
    "--seconds-between-status-checks=1",
)
# Each further experiment, or build, would only start Python three times more for each of its jobs.
EXPERIMENTS = {"tile", "peers"}


def test_the_study_runs_in_a_second_environment_and_outlives_a_cancelled_job(cluster, tmp_path):
    checkout = Checkout.create(tmp_path)
    every = yaml.safe_load((ROOT / "config/studies/paper.yaml").read_text())["experiments"]
    left_out = {"experiments": dict.fromkeys(every.keys() - EXPERIMENTS, "null")}
    checkout.append("profiles/slurm/settings.yaml", yaml.safe_dump(left_out))
    platform = f"platforms={{loopback: {{cores: {cluster.cores}, memory_gib: 4}}}}"
    checkout.append("profiles/slurm/settings.yaml", platform.replace("=", ": ") + "\n")
    native = yaml.safe_load((ROOT / "config/builds.yaml").read_text())["builds"]["native"]
    (tmp_path / "config/builds.yaml").write_text(yaml.safe_dump({"builds": {"native": native}}))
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
    # Now the user's own Snakemake, itself a job, as docs/cluster.md has it.
    command = [*plain_snakemake(tmp_path / "plain"), *arguments]
    command += ["--config", "study=smoke", "platform=loopback"]
    submit = ["sbatch", "--wait", "--partition=fx700", "--mem=1G", "--output=output.txt"]
    submit += ["--comment=the_driver", f"--wrap={shlex.join(command)}"]
    done = subprocess.run(submit, cwd=tmp_path, env=os.environ | LOW_CPU | cluster.env, timeout=900)
    assert not done.returncode, checkout.output()[-6000:]
    second_run = jobs_in(checkout.output())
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
    assert submitted == {"driver", "matrices", "build", "package", "calibrate", "sweep", "report"}
    assert set(cluster.ask("squeue --noheader --states=COMPLETED -o %N")) == {"one", "two"}
    assert {row["platform"] for row in checkout.table("measurements")} == {"loopback"}
    assert "Nothing to be done" in checkout.run(*arguments, **options)
