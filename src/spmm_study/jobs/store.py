"""Writes results so that none is ever half there or lost, and finds those already written."""

import contextlib
import json
import os
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from spmm_cy.hardware.topology import Topology
from spmm_study import StudyError
from spmm_study.result_files import ARCHIVE, FORMAT, read


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden file to write, which becomes `path` at once when it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield draft
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps({"format": FORMAT} | content, indent=1) + "\n")


def archive(platform: Path, result: Path, content: dict[str, Any]) -> Path:
    """Files a copy of one of a platform's results under a name that nothing will use again."""
    now = datetime.now(UTC).strftime("%Y%m%dT%H%M%S%fZ")
    name = result.relative_to(platform).with_suffix(f".{now}-{uuid.uuid4().hex[:6]}.json")
    write_json(platform / ARCHIVE / name, content)
    return platform / ARCHIVE / name


def at_hand(platform: Path, folder: str, stem: str = "*") -> dict[str, Path]:
    """A platform's results by stem; for one that a failed rerun took away, the newest copy."""
    copies = sorted((platform / ARCHIVE / folder).glob(f"{stem}.*.json"))
    current = sorted((platform / folder).glob(f"{stem}.json"))
    found = {file.name.split(".")[0]: file for file in [*copies, *current]}
    return {name: found[name] for name in sorted(found) if name}  # no name: a hidden file


def check_machine(platform: Path, topology: Topology) -> None:
    """Refuses to add to a platform's results from a machine unlike the one they came from."""
    identity = platform / ARCHIVE / "identity.json"
    known = read(identity) if identity.exists() else _identity(topology)
    if (known["cpu"], known["cores"]) != (topology.cpu, topology.cores):
        raise StudyError(
            f"The results in {platform} are from {known['cpu']} on {known['cores']} cores, but "
            f"this is {topology.cpu} on {topology.cores}. To draw them, add `--config "
            "redraw=true`. To time this machine, add a name under `platforms` in "
            "config/config.yaml and pass `--config platform=NAME`, or move that folder away."
        )


def claim(platform: Path, topology: Topology) -> None:
    """Ties a platform's name to the first machine that times anything under it."""
    identity = platform / ARCHIVE / "identity.json"
    if not identity.exists():
        write_json(identity, _identity(topology))
    check_machine(platform, topology)


def _identity(topology: Topology) -> dict[str, Any]:
    return {"cpu": topology.cpu, "cores": topology.cores}
