"""Starts Snakemake for ./run, having corrected the command lines that it would misread.

Usage: launch.py CALLERS_FOLDER ARGUMENT...
"""

import json
import os
import runpy
import sys
from pathlib import Path

import yaml

SPELLINGS = {"-C": "--config", "--configfiles": "--configfile"}


def split(words: list[str]) -> list[list[str]]:
    """Each option with the words after it; first those before any option, under an empty one."""
    options = [[""]]
    for word in words:
        if not word.startswith("-"):
            options[-1].append(word)
            continue
        name, *value = word.split("=", 1) if word.startswith("--") else [word]
        name = SPELLINGS.get(name, name)
        options.append(
            [name, *value] if name in ("--config", "--configfile", "--profile") else [word]
        )
    return options


def setting(word: str, caller: Path) -> str:
    """Snakemake reads a value as YAML, in which a path such as `run #2` or `2024` is not itself."""
    key, _, value = word.partition("=")
    path = caller / Path(value).expanduser() if key == "matrices" and value else None
    if path and os.path.exists(path):  # noqa: PTH110, which raises if a list is too long a name
        return f"{key}={json.dumps(str(path), ensure_ascii=False)}"
    return word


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
        if name not in ("--config", "--configfile"):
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
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *arguments])
