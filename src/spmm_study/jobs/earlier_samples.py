"""Keeps the samples that are still current, so that a sweep times only what is new.

Snakemake deletes a stale result before its job starts, so it is set aside first. The copy goes
once a job has succeeded: a new kernel that fails costs no other its samples. Without a copy, the
sweep was forced or its result deleted, and it starts afresh.
"""

import contextlib
import shutil
from collections.abc import Collection, Sequence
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


def load(samples: Path, wanted: Collection[str]) -> Record:
    """Returns the newest samples of each wanted point, with their controls and their jobs.

    A point that was taken out of the experiment and is back comes from the archive."""
    points: list[Record] = []
    jobs: dict[str, Record] = {}
    missing = set(wanted)
    archived = result_files.history(samples.parents[1], "samples").get(samples.stem, [])
    for file in [_copy_of(samples), *reversed(archived)] if _copy_of(samples).exists() else []:
        with contextlib.suppress(ValueError):  # what a damaged copy held is timed again
            content = result_files.read(file, SAMPLES)
            found = [point for point in content["points"] if point.get(KEY) in missing]
            new = {point["started"] for point in found} - jobs.keys()
            jobs |= {job["started"]: job for job in jobs_of(content) if job.get("started") in new}
            points += found + [
                p for p in content["points"] if p["control"] and p.get("started") in new
            ]
            missing -= {point[KEY] for point in found}
        if not missing:
            break
    return {"points": points, "jobs": [jobs[started] for started in sorted(jobs)]}


def merge(earlier: Record, job: Record, timed: list[Record], wanted: Sequence[str]) -> Record:
    """Returns the `points` in the order of their digests, the controls last, and `provenance`.

    Each job that timed one of them keeps its control, and its place in the provenance."""
    place = {digest: index for index, digest in enumerate(wanted)}
    points = sorted([*earlier["points"], *timed], key=lambda p: place.get(p[KEY], len(place)))
    jobs = [*earlier["jobs"], *[job] * bool(timed)] or [job]
    *others, last = ({k: v for k, v in each.items() if k != "earlier"} for each in jobs)
    return {"provenance": last | {"earlier": others}, "points": points}


def _copy_of(samples: Path) -> Path:
    return samples.with_name(f".{samples.stem}.earlier")
