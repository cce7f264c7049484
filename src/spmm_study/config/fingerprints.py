"""Digests of what each result is made from. A result is current while it stores the same ones."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path

from spmm_cy import info
from spmm_cy.kernels.baselines import PACKAGE
from spmm_cy.kernels.registry import KERNELS
from spmm_study import StudyError, result_files
from spmm_study.config import digests
from spmm_study.config.digests import SourceFiles
from spmm_study.config.study import Platform, Study

KEY = "recipe"  # under which a result stores its fingerprint
Digests = dict[str, str]  # by part, so that a rerun can say which part has changed

PINS = Path("workflow/envs/pins.txt")
GIVEN_CC = "SPMM_CY_GIVEN_CC"  # CC when the run began; a job's modules may change it
DISTRIBUTIONS = {"aocl": "aoclda", "graphblas": "python-graphblas"}


class SourcesEdited(StudyError):
    """The sources are not those that the run began with."""


@dataclass(frozen=True)
class Fingerprint:
    digests: Digests
    sources: SourceFiles
    inputs: Mapping[str, Digests] = field(default_factory=dict)  # by file
    keys: tuple[str, ...] = ()  # the keys required of a costly result; damage to it is an error

    def changes(self, result: str | Path) -> list[str]:
        """Lists the parts whose digests differ from those stored in an existing result."""
        stored = _stored(result, self.keys)
        return [part for part, digest in self.digests.items() if stored.get(part) != digest]

    @contextlib.contextmanager
    def guarding(self) -> Iterator[None]:
        """Surrounds the job that makes the result, and fails it if its sources change."""
        dates = self.sources.dates()
        self._check(all(_stored(file) == digests for file, digests in self.inputs.items()))
        yield
        self._check(self.sources.dates() == dates)

    @contextlib.contextmanager
    def recording(self, result: str) -> Iterator[None]:
        """Like `guarding`, and then adds the fingerprint to the JSON file that the job wrote."""
        with self.guarding():
            yield
        result_files.write(Path(result), result_files.read(result) | {KEY: self.digests})

    def _check(self, unchanged: bool) -> None:
        if not unchanged or self.sources.digest_now() != self.digests["code"]:
            raise SourcesEdited(
                "The sources or settings were edited during this run, so this job's result would "
                "not be of the code that it names. Give the same command again."
            )


def of_study(study: Study) -> dict[str, Fingerprint]:
    """Maps the path of each of the study's results to its fingerprint."""
    found = {
        study.matrix_file(key, "json"): _of(digests.MATRIX, matrix=(matrix.label(), matrix.digest))
        for key, matrix in study.matrices.items()
    }
    for platform in study.platforms.values():
        _add_platform(study, platform, found)
    return found


def _add_platform(study: Study, platform: Platform, found: dict[str, Fingerprint]) -> None:
    at, here = study.folder / platform.name, not (study.on_cluster or platform.partition)
    node = {"isa": _isa(platform, here), "compiler": _compiler(platform, here)}
    flags = {PACKAGE: None} | study.variants
    build = {name: f"{at}/builds/{name}/build.json" for name in flags}
    found |= {build[name]: _of(digests.BUILD, flags=flags[name], **node) for name in flags}

    def timing(sources: SourceFiles, variants: Iterable[str], **parts: object) -> Fingerprint:
        own = {name: flags[name] for name in (PACKAGE, *variants)}
        inputs = {build[name]: found[build[name]].digests for name in own}
        parts = {"flags": own, "cores": platform.cores, **node, **parts}
        return replace(_of(sources, **parts), inputs=inputs)

    calibration = timing(digests.CALIBRATION, study.calibrated_variants(), effort=study.calibration)
    found[f"{at}/machine.json"] = replace(calibration, keys=result_files.MACHINE)
    for name, experiment in study.experiments.items():
        records = (study.matrix_file(key, "json") for key in experiment.values("matrix"))
        matrices = {file: found[file].digests for file in records}
        kernels = experiment.kernels()
        knobs = [(KERNELS[k].knobs, KERNELS[k].uses_simd) for k in kernels if k in KERNELS]
        settings = {"grid": (experiment, knobs), "matrices": [*matrices.values()]}
        peers = [_version(kernel, here) for kernel in kernels if kernel not in KERNELS]
        sources = digests.sweep_sources(kernels)
        effort = {"effort": study.calibration} if experiment.uses_calibration() else {}
        sweep = timing(sources, study.variants_of(name), peers=peers, **settings, **effort)
        found[f"{at}/samples/{name}.json"] = replace(
            sweep, inputs={**sweep.inputs, **matrices}, keys=result_files.SAMPLES
        )
        found[f"{at}/plans/{name}.json"] = _of(digests.POINT_LIST, **settings)


def _of(sources: SourceFiles, **parts: object) -> Fingerprint:
    digested = {part: digests.of(value) for part, value in parts.items()}
    return Fingerprint(digested | {"code": sources.digest()}, sources)


# A fingerprint must be the same on a cluster's nodes as on the login node, which cannot query them.
# So on a cluster it holds what the nodes are told to use, and locally (`here`) what is in use.


def _isa(platform: Platform, here: bool) -> object:
    return platform.isa, info()["isa"] if here else os.getenv("SPMM_CY_ISA", "").strip().lower()


def _compiler(platform: Platform, here: bool) -> object:
    given = os.getenv(GIVEN_CC, os.getenv("CC", ""))
    return platform.compiler, given, [*platform.modules], here and info()["compiler"]


def _version(peer: str, here: bool) -> object:
    name = DISTRIBUTIONS.get(peer, peer)
    if not here:
        pins = [line for line in PINS.read_text().splitlines() if line.startswith(f"{name}==")]
        return pins, peer in os.getenv("SPMM_CY_EXTRAS", "")
    return next((found.version for found in metadata.distributions(name=name)), None)


def _stored(result: str | Path, keys: tuple[str, ...] = ()) -> Digests:
    try:
        content = result_files.read(result, keys)
    except result_files.Damaged:
        if keys:
            raise
        return {}
    stored = content.get("provenance", content).get(KEY)
    return stored if isinstance(stored, dict) else {}  # the first release stored a single digest
