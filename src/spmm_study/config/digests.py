"""Which sources a job's result depends on, and their digest.

A job depends on whole folders, less what is known to play no part in it, so that a new module
counts until someone says otherwise. The digest is of content and not of dates, so that switching
branches and back costs no cluster hours.
"""

import hashlib
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from spmm_cy.kernels.registry import KERNELS, PAPER_KERNELS

CHECKOUT = Path("src/spmm_cy")
# The same folder, unless the environment of another checkout is active.
IMPORTED = Path(__file__).parents[1]
SUFFIXES = (".py", ".pyx", ".pxd", ".pxi", ".c", ".h", ".build")
BUILD_FILE = "../../meson.build"

REPORTING = ("report/*", "advice/*", "cli.py", "models/catalogue.py", "models/roofline.py")
MODEL = ("models/*", "matrices/profile.py")
PROBES = (
    *("kernels/probes/*.c", "measure/*calibration.py", "measure/kernel_costs.py"),
    *("measure/latency.py", "measure/probe_*.py"),
)
LIBRARY = ("kernels/tuned/*", "planning/*", "product/*")
PEERS = ("measure/peers/*",)


@dataclass(frozen=True)
class Sources:
    """Patterns of paths in the package, in which * also matches a slash."""

    include: tuple[str, ...] = ("*",)
    exclude: tuple[str, ...] = ()

    def __contains__(self, name: str) -> bool:
        included, excluded = (
            any(fnmatch(name, pattern) for pattern in each) for each in (self.include, self.exclude)
        )
        return included and not excluded

    def digest(self) -> str:
        """As the files were when this process first asked."""
        return self._digest(_snapshot())

    def digest_now(self) -> str:
        return self._digest(_contents())

    def dates(self) -> dict[Path, int]:
        """These tell an edit even after it has been undone."""
        files = (root / name for root in _roots() for name in _names(root) if name in self)
        return {file: file.stat().st_ctime_ns for file in files}

    def _digest(self, contents: Mapping[str, Collection[str]]) -> str:
        return of([(name, sorted(contents[name])) for name in sorted(contents) if name in self])


MATRIX = Sources(("matrices/*", "study/matrix_jobs.py", "study/catalogue.py"), MODEL)
PLAN = Sources(("matrices/*", "measure/points.py", "study/*"))
BUILD = Sources(("kernels/*", "machine/*", "measure/*", BUILD_FILE), PEERS)
CALIBRATION = Sources(exclude=REPORTING + PEERS)


def sweep_sources(kernels: Collection[str]) -> Sources:
    """Without the registry, so that a new kernel retimes no other. `reference` is the control."""
    exclude = [*REPORTING, *MODEL, *PROBES, "kernels/registry.py"]
    exclude += [f"kernels/papers/{k}.c" for k in PAPER_KERNELS if k not in (*kernels, "reference")]
    if not any(name in KERNELS and name not in PAPER_KERNELS for name in kernels):
        exclude += LIBRARY
    if all(name in KERNELS for name in kernels):
        exclude += PEERS
    return Sources(exclude=tuple(exclude))


def of(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def _roots() -> set[Path]:
    return {CHECKOUT.resolve(), IMPORTED.resolve()}


def _names(root: Path) -> list[str]:
    files = (Path(folder, name) for folder, _, names in os.walk(root) for name in names)
    sources = (file for file in files if file.suffix in SUFFIXES and file.name[0] != ".")
    return [BUILD_FILE, *(str(file.relative_to(root)) for file in sources)]


def _contents() -> dict[str, set[str]]:
    contents: dict[str, set[str]] = {}
    for root in _roots():
        for name in _names(root):
            digest = hashlib.sha256((root / name).read_bytes()).hexdigest()
            contents.setdefault(name, set()).add(digest)
    return contents


_snapshot = cache(_contents)
