"""A study's JSON files: how they are written, archived, found, and read even if damaged."""

import json
import uuid
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from spmm_cy.files import write_json
from spmm_cy.hardware import machine

FORMAT = 1
KEY = "recipe"  # under which a result, and each of its points, stores its fingerprint
ARCHIVE = "archive"  # in a platform's folder; no rule's output, so Snakemake never deletes it

# The keys that an intact file of each kind has.
SAMPLES = ("experiment", "provenance", "matrices", "points", "notices")
MACHINE = ("topology", "isa", "provenance", "probes")


class Damaged(ValueError):
    """The file is cut off, or lacks a part."""


def write(path: Path, content: dict[str, Any]) -> None:
    write_json(path, {"format": FORMAT} | content)


def archive(platform: Path, result: Path, content: dict[str, Any]) -> Path:
    """Writes a copy of one of a platform's results under a name that nothing will use again."""
    now = datetime.now(UTC).strftime("%Y%m%dT%H%M%S%fZ")
    name = result.relative_to(platform).with_suffix(f".{now}-{uuid.uuid4().hex[:6]}.json")
    write(platform / ARCHIVE / name, content)
    return platform / ARCHIVE / name


def history(platform: Path, folder: str, stem: str = "*") -> dict[str, list[Path]]:
    """Maps stems to the archived copies of a platform's results, oldest first."""
    copies = sorted((platform / ARCHIVE / folder).glob(f"{stem}.*.json"))
    return {name: list(own) for name, own in groupby(copies, _stem) if name}


def find(platform: Path, folder: str, stem: str = "*") -> dict[str, Path]:
    """Maps stems to a platform's results, with the newest archived copy for any that is missing."""
    found = {name: copies[-1] for name, copies in history(platform, folder, stem).items()}
    found |= {_stem(file): file for file in sorted((platform / folder).glob(f"{stem}.json"))}
    return {name: found[name] for name in sorted(found) if name}


def _stem(file: Path) -> str:
    """A hidden file has none."""
    return file.name.split(".")[0]


def read(path: str | Path, keys: Collection[str] = ()) -> dict[str, Any]:
    path = Path(path)
    if content := _read_intact(path, keys):
        return content
    platform = platform_folder(path)
    copies = (platform / ARCHIVE / path.parent.relative_to(platform)).glob(f"{path.stem}.*.json")
    for copy in sorted(copies, reverse=True):
        if _read_intact(copy, keys):
            raise Damaged(f"{path} is damaged. Replace it with its copy, {copy}.")
    raise Damaged(f"{path} is damaged. Copy it again, or delete it and rerun.")


def jobs_of(samples: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Returns the provenance of each job that timed some of these points, oldest first."""
    return [*samples["provenance"].get("earlier", ()), samples["provenance"]]


def platform_folder(path: str | Path) -> Path:
    """Returns the platform's folder, given a result file or its archived copy."""
    path = Path(path)
    nested = path.name.partition(".")[0] != "machine" or path.parent.name in ("samples", "plans")
    folder = path.parent.parent if nested else path.parent
    return folder.parent if folder.name == ARCHIVE and "." in path.stem else folder


def _read_intact(path: Path, keys: Collection[str]) -> dict[str, Any] | None:
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        version = int(content["format"])
    except (ValueError, KeyError, TypeError):
        return None
    newest = machine.FORMAT if "probes" in content else FORMAT
    if version > newest:
        raise ValueError(
            f"{path} has format {version}, and this spmm_cy reads up to {newest}: update spmm_cy."
        )
    return content if all(key in content for key in keys) else None
