"""./run's own parts. tests/slurm has it make a real environment."""

import os
import runpy
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from checkout import ROOT, Checkout, plain_snakemake

launch = runpy.run_path(str(ROOT / "workflow/envs/launch.py"))
arrange = launch["arrange"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("fig_width -n", "fig_width -n"),
        ("--config study=smoke fig_width -n", "fig_width --config study=smoke -n"),
        ("-s ../checkout/Snakefile fig_width -n", "fig_width -n"),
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


def test_so_are_a_study_and_the_runs_to_compare(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "mine.yaml").touch()
    typed = ["--config", "study=mine.yaml", "compare=[old@2026-01-31T10:00, old, results/a/b]"]
    assert arrange(typed, tmp_path)[1:] == [
        f'study="{tmp_path}/mine.yaml"',
        f'compare=["{tmp_path}/old@2026-01-31T10:00", "{tmp_path}/old", "results/a/b"]',
    ]


def test_a_tab_in_the_main_config_is_named_with_its_line(tmp_path, monkeypatch):
    monkeypatch.chdir(Checkout.create(tmp_path).root)
    (tmp_path / "config/config.yaml").write_text("timing:\n\trounds: 3\n")
    with pytest.raises(SystemExit, match=r"config/config\.yaml, line 2 is not valid YAML"):
        launch["check_configfiles"]([])


@pytest.mark.workflow
def test_so_is_one_in_a_configfile_before_snakemake_reads_it(tmp_path):
    (tmp_path / "mine.yaml").write_text("timing:\n\trounds: 3\n")
    output = Checkout.create(tmp_path).run("--dry-run", "--configfile", "mine.yaml", fails=True)
    assert "mine.yaml, line 2 is not valid YAML" in output and "not tabs" in output
    assert "Traceback" not in output


@pytest.mark.workflow
def test_a_snakemake_without_the_study_hands_over_to_run_even_from_a_venv_of_ours(tmp_path):
    Checkout.create(tmp_path)
    (tmp_path / "run").write_text('echo "run got $*"')
    command = [*plain_snakemake(tmp_path / ".venv-old"), "-c2", "fig_width"]
    (site,) = tmp_path.glob(".venv-old/lib/python*/site-packages")
    (site / "spmm_cy.py").touch()
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "run got -c2 fig_width\n"


@pytest.mark.workflow
def test_so_does_one_that_is_called_in_another_folder(tmp_path):
    root = Checkout.create(tmp_path / "checkout").root
    (root / "run").write_text('echo "run got $*"')
    command = [sys.executable, "-m", "snakemake", "-s", "checkout/Snakefile", "-n"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert printed == "run got -s checkout/Snakefile -n\n"


def test_the_conda_environment_can_import_the_study(tmp_path):
    checkout = Checkout.create(tmp_path / "a checkout")
    venv.create(tmp_path / "conda", symlinks=True)
    (site,) = tmp_path.glob("conda/lib/python*/site-packages")
    (site / "pip.py").touch()  # which would compile the library
    env = {"PATH": f"{tmp_path}/conda/bin:{os.environ['PATH']}", "CONDA_PREFIX": "conda"}
    script = "bash workflow/envs/study.post-deploy.sh && cd / && python -c 'import spmm_study'"
    subprocess.run(["sh", "-c", script], cwd=checkout.root, env=env, check=True)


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
