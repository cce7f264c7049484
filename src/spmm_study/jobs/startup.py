"""The last checks, made once Snakemake knows that it has jobs to run."""

import contextlib
import fcntl
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from spmm_study import StudyError, result_files
from spmm_study.bench import compilers
from spmm_study.config import fingerprints, settings
from spmm_study.config.study import Study
from spmm_study.jobs import node

LOCK = Path(".snakemake/run.lock")
TIMING_RULES = ("build", "calibrate", "sweep")


def lock() -> None:
    """Locks the checkout until this process ends. Snakemake's own lock outlives a SIGKILL."""
    LOCK.parent.mkdir(exist_ok=True)
    try:
        fcntl.flock(os.open(LOCK, os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise StudyError(
            "Another run is going on in this checkout, and two would spoil each other's timings. "
            "Wait for it to end, or stop it."
        ) from None
    except OSError:  # a file system without locks
        pass


def check_this_machine(study: Study, rules: Collection[str], cores: int) -> None:
    """Runs the checks of these rules' jobs early, before Snakemake deletes any result."""
    if not any(rule in rules for rule in TIMING_RULES):
        return
    for platform in study.platforms.values():
        node.check(study.folder / platform.name, min(cores, platform.cores or cores))
        if "build" in rules:
            try:
                compilers.preflight(platform.compiler, platform.isa)
                for name in study.builds_of(*study.experiments):
                    if command := study.builds[name].compiler:
                        compilers.named(command)
            except compilers.CompilerError as error:
                raise StudyError(str(error)) from None


def claim_results(study: Study) -> Iterator[str]:
    """Notes whose results these are, and says so if they were another file's of the same name."""
    note, file = study.folder / "study.json", settings.study_file(study.config["study"])
    if file.is_absolute():  # one of config/studies has its name to itself
        with contextlib.suppress(OSError, ValueError):
            earlier = Path(result_files.read(note, ["file"])["file"])
            if earlier.exists() and not earlier.samefile(file):
                yield (
                    f"WARNING: {study.folder} held the results of {earlier}, whose samples stay in "
                    "its archive. Rename one of the two files to keep their results apart."
                )
        result_files.write(note, {"file": str(file)})


def export_to_jobs(study: Study) -> None:
    os.environ[fingerprints.GIVEN_CC] = os.getenv("CC", "")
    # For profiles/slurm/node.sh, which runs before there is a Python to read the config with.
    os.environ["SPMM_CY_MODULES"] = ";".join(
        f"{platform.partition or '*'} {' '.join(platform.modules)}"
        for platform in study.platforms.values()
    )
