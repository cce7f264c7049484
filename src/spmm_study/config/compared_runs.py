"""From the paths under `compare` to named runs, each a list of samples files."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from spmm_study import StudyError, result_files
from spmm_study.result_files import ARCHIVE

FORMS = (
    "A run is a platform's folder such as results/quick/local, its folder `archive` for the "
    "samples before the latest, FOLDER@TIME for those at that time, or one samples file."
)


def find(given: Sequence[str]) -> dict[str, list[str]]:
    """Maps a short name of each run to its files. The baseline comes first."""
    if not given:
        raise StudyError(f"Name the runs, as in --config 'compare=[PATH,PATH]'. {FORMS}")
    platforms, whens, files = zip(*map(_run, given), strict=True)
    for depth in range(2, 2 + max(len(platform.parts) for platform in platforms)):
        folders = [str(Path(*platform.parts[-depth:])) for platform in platforms]
        if len(set(folders)) == len(set(platforms)):
            break
    seen: Counter[str] = Counter()
    runs = {}
    for folder, when, own in zip(folders, whens, files, strict=True):
        seen[name := f"{folder}{when}"] += 1
        runs[name if seen[name] == 1 else f"{name} ({seen[name]})"] = list(map(str, own))
    return runs


def _run(text: str) -> tuple[Path, str, list[Path]]:
    """Returns its platform's folder, what sets it apart from that folder's samples, and files."""
    path, when = Path(text).expanduser().resolve(), ""
    if path.is_file():
        try:
            result_files.read(path, result_files.SAMPLES)
        except ValueError:
            raise StudyError(f"In compare: {text} is no intact samples file. {FORMS}") from None
        stamp = re.search(r"\.(\d{8}T\d{6})", path.name)
        when = f"@{datetime.fromisoformat(stamp[1]).isoformat()}" if stamp else ""
        return result_files.platform_folder(path), when, [path]
    if not path.exists() and "@" in path.name:
        folder, _, time = path.name.rpartition("@")
        path, when = _platform(path.with_name(folder)), f"@{time}"
        files = _as_of(path, time)
    elif path.name == ARCHIVE:
        path, when = path.parent, " before"
        files = _before_the_latest(path)
    else:
        path = _platform(path)
        files = list(result_files.find(path, "samples").values())
    if not files:
        cause = f"has no {'earlier ' * bool(when)}samples" if path.exists() else "does not exist"
        raise StudyError(f"In compare: {text} {cause}. {FORMS}")
    return path, when, files


def _platform(folder: Path) -> Path:
    """A study's folder stands for its only platform."""
    inside = sorted(samples.parent for samples in folder.glob("*/samples"))
    if (folder / "samples").exists() or (folder / ARCHIVE).exists() or not inside:
        return folder
    if len(inside) > 1:
        raise StudyError(f"In compare: name one of {', '.join(map(str, inside))}.")
    return inside[0]


def _as_of(platform: Path, time: str) -> list[Path]:
    try:
        moment = datetime.fromisoformat(time if ":" in time else f"{time}T23:59:59")
    except ValueError:
        raise StudyError(f"In compare: {time!r} is no time such as 2026-03-31T14:00.") from None
    last = f"{moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC):%Y%m%dT%H%M%S}"
    history = result_files.history(platform, "samples").values()
    earlier = (
        [f for f in copies if f.name.split(".")[1][: len(last)] <= last] for copies in history
    )
    return [copies[-1] for copies in earlier if copies]


def _before_the_latest(platform: Path) -> list[Path]:
    history = result_files.history(platform, "samples").values()
    return [copies[-2] for copies in history if len(copies) > 1]
