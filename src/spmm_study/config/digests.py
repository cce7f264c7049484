"""Which sources a job's result depends on, and their digest.

A job depends on whole folders, less what is known to play no part in it, so that a new module
counts until someone says otherwise. The digest is of content and not of dates, so that switching
branches and back costs no cluster hours.
"""

import hashlib
import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from fnmatch import translate
from functools import cache
from pathlib import Path

from spmm_cy.kernels.registry import KERNELS, PAPER_KERNELS
from spmm_study.bench import peers
from spmm_study.bench.points import PLANNED

CHECKOUT = Path("src")
# The same folder, unless the environment of another checkout is active.
IMPORTED = Path(__file__).parents[2]
SUFFIXES = (".py", ".pyx", ".pxd", ".pxi", ".c", ".h", ".build", ".json")
BUILD_FILE = "../meson.build"

REPORTING = (
    *("spmm_study/report/*", "spmm_study/models/*", "spmm_study/*/simulation*.py"),
    *("spmm_cy/cli.py", *(f"spmm_cy/prediction/{m}.py" for m in ("advice", "bottleneck", "risk"))),
)
CALIBRATING = ("spmm_cy/calibration/*", "spmm_cy/prediction/*", "spmm_cy/kernels/probes/*.c")
COMPILED = ("spmm_cy/core/*", "spmm_cy/formats/*")
TUNED = (*COMPILED, "spmm_cy/api/*", "spmm_cy/planner/*", "spmm_cy/perfmodel/*")
# The parts of the core that the papers' kernels use too.
SHARED = (
    *("spmm_cy/core/simd/*", "spmm_cy/core/meson.build", "spmm_cy/core/threads/pages.h"),
    *("spmm_cy/core/instruction_sets.py", "spmm_cy/core/sparse.py"),
)
PEERS = ("spmm_study/bench/peers/*",)


@dataclass(frozen=True)
class SourceFiles:
    """Patterns of paths in src/, in which * also matches a slash."""

    include: tuple[str, ...] = ("*",)
    exclude: tuple[str, ...] = ()
    always: tuple[str, ...] = ()  # even if excluded

    def __contains__(self, name: str) -> bool:
        always, include, exclude = map(_matcher, (self.always, self.include, self.exclude))
        return bool(always(name) or (include(name) and not exclude(name)))

    def digest(self) -> str:
        """Hashes the files as they were when this process first hashed any source."""
        return self._digest(_first_contents())

    def digest_now(self) -> str:
        return self._digest(_contents())

    def dates(self) -> dict[Path, int]:
        """Returns each file's ctime, which reveals an edit even after it has been undone."""
        return {file: file.stat().st_ctime_ns for name, file in _files() if name in self}

    def _digest(self, contents: Mapping[str, Collection[str]]) -> str:
        return of([(name, sorted(contents[name])) for name in sorted(contents) if name in self])


MATRIX = SourceFiles(
    (
        *("spmm_cy/analysis/*", "spmm_cy/generators.py", "spmm_cy/io/*", "spmm_study/matrices/*"),
        *("spmm_study/config/matrix_catalogue.py", "spmm_study/jobs/matrix_jobs.py"),
        "spmm_cy/core/binding/transpose.pxi",  # the readers' sort
    )
)
POINT_LIST = SourceFiles(
    (
        *(*TUNED, "spmm_cy/analysis/*", "spmm_cy/prediction/predict.py"),
        *("spmm_study/bench/points.py", "spmm_study/config/*", "spmm_study/jobs/*"),
    ),
    REPORTING,
)
BUILD = SourceFiles(
    (*COMPILED, "spmm_cy/kernels/*", "spmm_cy/hardware/*", "spmm_study/bench/*", BUILD_FILE),
    PEERS + REPORTING,
)
OWN_BUILD = replace(BUILD, exclude=(*BUILD.exclude, "spmm_cy/kernels/papers/*.c"))
CONTROL = SourceFiles(("spmm_cy/kernels/papers/reference.c", "spmm_cy/kernels/papers/*.h"))
CALIBRATION = SourceFiles(exclude=REPORTING + PEERS)


def sweep_sources(kernels: Collection[str]) -> SourceFiles:
    """Omits the registry, so a new kernel reruns no other. `reference` counts, as the control."""
    untimed = PAPER_KERNELS.keys() - {*kernels, "reference"}
    exclude = [*REPORTING, "spmm_cy/kernels/registry.py"]
    exclude += [f"spmm_cy/kernels/papers/{kernel}.c" for kernel in sorted(untimed)]
    if not any(name in KERNELS and name not in PAPER_KERNELS for name in kernels):
        exclude += TUNED
    if not any(name in PLANNED for name in kernels):
        exclude += CALIBRATING
    if not any(name in peers.PEERS for name in kernels):
        exclude += PEERS
    return SourceFiles(exclude=tuple(exclude), always=SHARED)


def of(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)").match


def _files() -> list[tuple[str, Path]]:
    found = []
    for root in {CHECKOUT.resolve(), IMPORTED.resolve()}:
        files = (Path(folder, name) for folder, _, names in os.walk(root) for name in names)
        sources = (file for file in files if file.suffix in SUFFIXES and file.name[0] != ".")
        found += [(str(file.relative_to(root)), file) for file in (root / BUILD_FILE, *sources)]
    return found


def _contents() -> dict[str, set[str]]:
    contents: dict[str, set[str]] = {}
    for name, file in _files():
        contents.setdefault(name, set()).add(hashlib.sha256(file.read_bytes()).hexdigest())
    return contents


_first_contents = cache(_contents)
