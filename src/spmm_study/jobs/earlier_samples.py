"""Keeps the samples that are still current, so that a sweep times only what is new.

Snakemake deletes a stale result before its job starts, so it is set aside first. The copy goes
once a job has succeeded: a new kernel that fails costs no other its samples.
"""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from spmm_cy.files import replacing
from spmm_study import result_files
from spmm_study.result_files import KEY, SAMPLES, jobs_of

Record = dict[str, Any]


def set_aside(samples: Path, afresh: bool) -> None:
    if afresh:
        discard(samples)
    elif samples.exists():
        with replacing(_copy_of(samples)) as draft:
            shutil.copyfile(samples, draft)


def discard(samples: Path) -> None:
    _copy_of(samples).unlink(missing_ok=True)


def load(samples: Path) -> Record:
    copy = _copy_of(samples)
    return result_files.read(copy, SAMPLES) if copy.exists() else {"provenance": {}, "points": []}


def merge(earlier: Record, job: Record, timed: list[Record], wanted: Sequence[str]) -> Record:
    """Returns the `points` that have these digests, in their order, and their `provenance`.

    Each job that timed one of them keeps its control, and its place in the provenance."""
    place: Mapping[str, int] = {digest: index for index, digest in enumerate(wanted)}
    every = [*earlier["points"], *timed]
    points = sorted((p for p in every if p.get(KEY) in place), key=lambda p: place[p[KEY]])
    started = {point["started"] for point in points}
    points += [point for point in every if point["control"] and point.get("started") in started]
    jobs = [each for each in (*jobs_of(earlier), job) if each.get("started") in started] or [job]
    *others, last = ({k: v for k, v in each.items() if k != "earlier"} for each in jobs)
    return {"provenance": last | {"earlier": others}, "points": points}


def _copy_of(samples: Path) -> Path:
    return samples.with_name(f".{samples.stem}.earlier")
