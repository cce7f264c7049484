"""What Snakemake does by itself, and the workflow works around.

When one of these fails, Snakemake has changed: delete the workaround that the test names.
"""

import subprocess
import sys

import pytest
from snakemake.cli import parse_args, parse_config
from snakemake.common.configfile import load_configfile
from snakemake_interface_common.exceptions import WorkflowError

pytestmark = pytest.mark.workflow


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SNAKEMAKE_PROFILE", raising=False)


def parsed(line):
    return parse_args(line.split())[1]


def test_a_target_after_config_is_swallowed_and_a_second_config_replaces_the_first():
    """launch.arrange"""
    arguments = parsed("--config a=1 --config b=2 fig_width --configfile my.yaml fig_tile")
    assert arguments.config == ["b=2", "fig_width"]
    assert not arguments.targets


def test_a_configfile_replaces_the_profiles_and_the_default_profile_overrules_the_users(tmp_path):
    """launch.arrange, and the condition on `cores` in profiles/default"""
    profiles = {"default": "cores: 1", "mine": "cores: 48\nconfigfile: its.yaml"}
    for name, text in profiles.items():
        (tmp_path / "profiles" / name).mkdir(parents=True)
        (tmp_path / "profiles" / name / "config.yaml").write_text(text)
    (tmp_path / "Snakefile").touch()
    arguments = parsed("--profile profiles/mine --configfile my.yaml")
    assert [str(file) for file in arguments.configfile] == ["my.yaml"]
    assert arguments.cores == 1


def test_a_setting_is_read_as_yaml_but_its_parts_stay_text():
    """launch.setting, and settings._typed"""
    config = parse_config(["path=run #2", "year=2024", "redraw=true", "grid={n: [3], tile: null}"])
    grid = {"n": ["3"], "tile": "null"}
    assert config == {"path": "run", "year": 2024, "redraw": "true", "grid": grid}


def test_a_broken_configfile_is_refused_without_its_name_or_line(tmp_path):
    """launch.check_configfiles"""
    (tmp_path / "mine.yaml").write_text("timing:\n\trounds: 3\n")
    with pytest.raises(WorkflowError) as error:
        load_configfile("mine.yaml")
    assert "mine.yaml" not in str(error.value) and "line 2" not in str(error.value)


SNAKEFILE = """
import os, sys

os.symlink(sys.prefix, "a folder")
sys.executable = os.path.abspath("a folder/bin/python")

rule idle:
    output: touch("idled")
    shell: "sleep 0.5; grep ^voluntary /proc/$PPID/status >before; sleep 2; "
           "grep ^voluntary /proc/$PPID/status >after"

rule script:
    input: "idled"
    script: "empty.py"
"""


def test_the_scheduler_polls_and_the_path_of_python_goes_unquoted(tmp_path):
    """stop_scheduler_polling, and the change to sys.executable, both in common.smk"""
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    (tmp_path / "empty.py").touch()
    command = [sys.executable, "-m", "snakemake", "--cores=1", "script"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (tmp_path / "before").read_text() != (tmp_path / "after").read_text()
    assert f"{tmp_path}/a: No such file" in done.stderr
