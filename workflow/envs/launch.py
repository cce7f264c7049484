"""Starts Snakemake for ./run, having corrected the command lines that it would misread.

Usage: launch.py CALLERS_FOLDER ARGUMENT...
"""

import contextlib
import json
import os
import runpy
import sys
from pathlib import Path

import yaml

SPELLINGS = {"-C": "--config", "--configfiles": "--configfile", "-s": "--snakefile"}
KNOWN = "--config", "--configfile", "--profile", "--snakefile"


def split(words: list[str]) -> list[list[str]]:
    """Each option with the words after it; first those before any option, under an empty one."""
    options = [[""]]
    for word in words:
        if not word.startswith("-"):
            options[-1].append(word)
            continue
        name, *value = word.split("=", 1) if word.startswith("--") else [word]
        name = SPELLINGS.get(name, name)
        options.append([name, *value] if name in KNOWN else [word])
    return options


def setting(word: str, caller: Path) -> str:
    """Makes paths absolute. Snakemake reads a value as YAML, in which a path such as `run #2` or
    `2024` is not itself."""
    key, _, value = word.partition("=")
    found: str | list[str] | None = None
    if key == "matrices" or (key == "study" and value.endswith((".yaml", ".yml"))):
        found = existing(value, caller)
    elif key == "compare" and value.startswith("["):
        with contextlib.suppress(yaml.YAMLError):  # which Snakemake then reports
            runs = map(str, yaml.load(value, yaml.BaseLoader))
            found = [existing(run, caller) or as_of(run, caller) or run for run in runs]
    return f"{key}={json.dumps(found, ensure_ascii=False)}" if found else word


def existing(text: str, caller: Path) -> str | None:
    path = caller / os.path.expanduser(text)  # noqa: PTH111, which never raises
    return str(path) if text and os.path.exists(path) else None  # noqa: PTH110, likewise


def as_of(run: str, caller: Path) -> str | None:
    folder, _, time = run.rpartition("@")
    return (path := existing(folder, caller)) and f"{path}@{time}"


def arrange(words: list[str], caller: Path) -> list[str]:
    """Snakemake takes a target after --config or --configfile for one more value, keeps only the
    last of two --config, and lets --configfile replace the profile's."""
    (_, *targets), *options = split(words)
    settings, files, profile_files, rest = [], [], [], []
    for name, *values in options:
        for value in values if name in ("--config", "--configfile") else []:
            exists = "=" not in value and (caller / value).exists()
            if name == "--configfile" and (exists or value.endswith((".yaml", ".yml", ".json"))):
                files.append(str(caller / value))
            elif name == "--config" and "=" in value:
                settings.append(setting(value, caller))
            elif exists and not value.startswith("results"):
                sys.exit(f"Error: {value} is no KEY=VALUE. Give several files as matrices=[a,b].")
            else:
                targets.append(value)
        if name == "--profile":
            profile_files += [str(file) for file in Path(*values[:1]).glob("settings.yaml")]
        if name == "--snakefile":  # this checkout's, from wherever the caller is
            targets += values[1:]
        elif name not in ("--config", "--configfile"):
            rest += [name, *values]
    configfiles = ["--configfile", *profile_files, *files] if files else []
    return [*targets, *(["--config", *settings] if settings else []), *configfiles, *rest]


def check_configfiles(words: list[str]) -> None:
    """Ends the process at the first one that is not YAML. profiles/default calls it."""
    named = (file for name, *files in split(words) if name == "--configfile" for file in files)
    for file in map(Path, ["config/config.yaml", *named]):
        try:
            if file.is_file() and file.suffix != ".json":
                yaml.compose(file.read_bytes())
        except yaml.YAMLError as error:
            message = runpy.run_path("src/spmm_study/config/yaml_errors.py")["message"]
            sys.exit(f"Error: {message(file, error)}")


if __name__ == "__main__":
    arguments = arrange(sys.argv[2:], Path(sys.argv[1]))
    os.environ["SPMM_CY_LAUNCHED"] = "1"
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *arguments])
