"""The message for a file that is not YAML. Any Snakemake may run this: import only PyYAML."""

from pathlib import Path

import yaml


def message(path: Path, error: yaml.YAMLError) -> str:
    if not isinstance(error, yaml.MarkedYAMLError):
        return f"{path} is not text in UTF-8. Save it again in that encoding."
    line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
    hint = " Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
    return f"{path}{line} is not valid YAML: {error.problem}.{hint}"
