"""Where a study's JSON files lie, and how to read one that may be damaged."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

FORMAT = 1
ARCHIVE = "archive"  # in a platform's folder; no rule's output, so Snakemake never deletes it

# What a whole file of each kind holds.
SAMPLES = ("experiment", "provenance", "matrices", "points", "notices")
MACHINE = ("topology", "isa", "provenance", "probes")


class Damaged(ValueError):
    """The file is cut off, or lacks a part."""


def read(path: str | Path, keys: Collection[str] = ()) -> dict[str, Any]:
    path = Path(path)
    if content := _whole(path, keys):
        return content
    copies = (copy for copy in reversed(archived(path)) if _whole(copy, keys))
    if copy := next(copies, None):
        raise Damaged(f"{path} is damaged. Replace it with its copy, {copy}.")
    raise Damaged(f"{path} is damaged. Copy it again, or delete it and rerun.")


def platform_folder(path: str | Path) -> Path:
    """Of a machine file, samples or a plan, or of the archive's copy of one."""
    path = Path(path)
    nested = path.name.partition(".")[0] != "machine" or path.parent.name in ("samples", "plans")
    folder = path.parent.parent if nested else path.parent
    return folder.parent if folder.name == ARCHIVE and "." in path.stem else folder


def archived(path: Path) -> list[Path]:
    """The archive's copies of a result, oldest first."""
    platform = platform_folder(path)
    folder = platform / ARCHIVE / path.parent.relative_to(platform)
    return sorted(folder.glob(f"{path.stem}.*.json"))


def _whole(path: Path, keys: Collection[str]) -> dict[str, Any] | None:
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        version = int(content["format"])
    except (ValueError, KeyError, TypeError):
        return None
    if version > FORMAT:
        raise ValueError(
            f"{path} has format {version}, and this spmm_cy reads up to {FORMAT}: update spmm_cy."
        )
    return content if all(key in content for key in keys) else None
