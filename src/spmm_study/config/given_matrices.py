"""Remembers matrices given on the command line, so a later command without them reruns nothing."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spmm_study import result_files
from spmm_study.config import settings

FILE = "given-matrices.json"  # in the study's results


def save(study: Path, matrices: object) -> None:
    result_files.write(study / FILE, {"matrices": matrices, "instead_of": _configured()})


def load(study: Path) -> Mapping[str, Any]:
    """Returns them as a config override, unless `matrices` in config.yaml was edited since."""
    try:
        given = result_files.read(study / FILE, ["matrices", "instead_of"])
    except (OSError, result_files.Damaged):
        return {}
    applies = given["instead_of"] == _configured() != given["matrices"]
    return {"matrices": given["matrices"]} if applies else {}


def _configured() -> object:
    return settings.read_yaml(settings.CONFIG).get("matrices")
