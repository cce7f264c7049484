"""Tells Snakemake what to rerun, in the one way that needs no record of earlier runs: by dates.

Snakemake compares params and code with what .snakemake/ remembers, which a user may have deleted
or left on another machine. So a result whose fingerprint has changed gets a newer file as an input.
"""

import os
import time
from collections.abc import Mapping
from pathlib import Path

from spmm_cy.files import replacing, write_json
from spmm_study import StudyError
from spmm_study.config import digests
from spmm_study.config.fingerprints import Fingerprint

FOLDER = Path(".snakemake/changed")


def mark_stale(fingerprints: Mapping[str, Fingerprint]) -> dict[str, str]:
    """Maps each stale result to a newer marker file. Snakemake shows its name as the reason."""
    marks = {}
    for result, fingerprint in fingerprints.items():
        try:
            changes = Path(result).exists() and fingerprint.changes(result)
        except ValueError as error:
            raise StudyError(str(error)) from None
        if changes:
            mark = FOLDER / Path(result).with_suffix("") / "+".join(changes)
            newer = max(time.time(), Path(result).stat().st_mtime + 0.001)
            write_json(mark, {"at": time.time()})  # Snakemake ignores an equal checksum
            os.utime(mark, (newer, newer))
            marks[result] = str(mark)
    return marks


def marker(name: Path, settings: object) -> str:
    """Returns a marker file that changes with `settings`, for tables and figures to depend on."""
    file, digest = FOLDER / name, digests.of(settings)
    if not file.exists() or file.read_text() != digest:
        with replacing(file) as draft:
            draft.write_text(digest)
    return str(file)
