"""./run's own parts. tests/slurm has it make a real environment."""

import os
import runpy
import subprocess
from pathlib import Path

import pytest
from checkout import ROOT, Checkout

arrange = runpy.run_path(str(ROOT / "workflow/envs/launch.py"))["arrange"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("fig_width -n", "fig_width -n"),
        ("--config study=smoke fig_width -n", "fig_width --config study=smoke -n"),
        ("-C a=1 -c 2 --config=b=2", "--config a=1 b=2 -c 2"),
        ("--configfile /my.yaml fig_tile", "fig_tile --configfile /my.yaml"),
        (
            "--profile profiles/slurm --configfile /my.yaml",
            "--configfile profiles/slurm/settings.yaml /my.yaml --profile profiles/slurm",
        ),
    ],
)
def test_arguments_reach_snakemake_as_they_were_meant(typed, meant, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert arrange(typed.split(), ROOT) == meant.split()


def test_a_path_is_taken_from_where_the_user_stands_and_never_as_yaml(tmp_path):
    (tmp_path / "run #2").mkdir()
    assert arrange(["--config", "matrices=run #2"], tmp_path)[1] == f'matrices="{tmp_path}/run #2"'
    with pytest.raises(SystemExit, match="several files"):
        arrange(["--config", "matrices=a.mtx", "run #2"], tmp_path)


@pytest.mark.parametrize("file", ["mine.yaml", "config/config.yaml"])
def test_a_tab_in_a_configfile_is_named_with_its_line(tmp_path, file):
    checkout = Checkout.create(tmp_path)
    (tmp_path / file).write_text("timing:\n\trounds: 3\n")
    output = checkout.run("--dry-run", "--configfile", file, fails=True)
    assert f"{file}, line 2 is not valid YAML" in output and "not tabs" in output
    assert "Traceback" not in output


def test_without_a_compiler_run_stops_before_it_installs_anything(tmp_path):
    run = Checkout.create(tmp_path).root / "run"
    done = subprocess.run(run, env=os.environ | {"CC": "no-cc"}, capture_output=True, text=True)
    assert done.returncode
    assert done.stderr.startswith("Error: The C compiler 'no-cc' is not on the PATH")
    assert not any(path.is_dir() for path in tmp_path.glob(".venv-*"))


def test_without_a_python_that_will_do_run_names_the_fix(tmp_path):
    checkout = Checkout.create(tmp_path)
    checkout.edit("workflow/envs/bootstrap.py", ">= (3, 11)", ">= (4, 0)")
    done = subprocess.run(tmp_path / "run", capture_output=True, text=True)
    assert done.returncode
    assert "no Python 3.11 or later" in done.stderr
    assert "`modules`" in done.stderr


@pytest.mark.parametrize(("partition", "loaded"), [("fx700", "load a/1 b"), ("xeon", "")])
def test_a_job_loads_the_modules_of_its_partition(tmp_path, partition, loaded):
    Checkout.create(tmp_path)
    Path(tmp_path, "workflow/envs/activate.sh").write_text("")
    env = os.environ | {
        "SPMM_CY_MODULES": "fx700 a/1 b;xeon ;fx c",
        "SLURM_JOB_PARTITION": partition,
    }
    script = 'alias module="echo >loaded"; : >loaded\n. profiles/slurm/node.sh'
    subprocess.run(["sh", "-c", script], cwd=tmp_path, env=env, check=True)
    assert (tmp_path / "loaded").read_text().strip() == loaded
