"""Digests of what each result is made from. A result is current while it stores the same ones."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import metadata
from pathlib import Path

from spmm_cy import info
from spmm_cy.kernels.baselines import PACKAGE
from spmm_cy.kernels.registry import KERNELS
from spmm_study import StudyError, result_files
from spmm_study.bench import compilers
from spmm_study.bench.own_kernels import OwnKernel
from spmm_study.bench.points import PLANNED, Point
from spmm_study.config import digests
from spmm_study.config.declarations import BuildSpec
from spmm_study.config.digests import SourceFiles
from spmm_study.config.study import Platform, Study
from spmm_study.result_files import KEY

Digests = dict[str, str]  # by part, so that a rerun can say which part has changed

PINS = Path("workflow/envs/pins.txt")
GIVEN_CC = "SPMM_CY_GIVEN_CC"  # CC when the run began; a job's modules may change it
DISTRIBUTIONS = {"aocl": "aoclda", "graphblas": "python-graphblas"}


class SourcesEdited(StudyError):
    """The sources are not those that the run began with."""


@dataclass(frozen=True)
class PointDigests:
    """What each point of a sweep is made from. Its samples are kept while that stays the same."""

    method: str
    kernels: Digests
    builds: Digests
    matrices: Digests
    control: str

    def of(self, point: Point) -> str:
        own = self.kernels[point.kernel], self.builds.get(point.build)
        return digests.of((point, self.method, *own, self.matrices[point.case.matrix]))


@dataclass(frozen=True)
class Fingerprint:
    digests: Digests
    sources: SourceFiles
    inputs: Mapping[str, Digests] = field(default_factory=dict)  # by file
    keys: tuple[str, ...] = ()  # the keys required of a costly result; damage to it is an error
    kernel: OwnKernel | None = None  # a source outside `sources`
    points: PointDigests | None = None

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
        if self.kernel:
            unchanged &= digests.of(self.kernel.digest()) == self.digests["kernel"]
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
    specs = study.builds.items()
    flags = {PACKAGE: None} | {name: _flags(spec, here) for name, spec in specs}
    own = {name: kernel.digest() for name, kernel in study.own_kernels.items()}
    build = {name: f"{at}/builds/{name}/build.json" for name in flags}
    found[build[PACKAGE]] = _of(digests.BUILD, flags=None, **node)
    for name, spec in specs:
        source = {"kernel": own[k.name], "knobs": k.knobs} if (k := spec.kernel) else {}
        made = _of(
            digests.OWN_BUILD if source else digests.BUILD, flags=flags[name], **node | source
        )
        found[build[name]] = replace(made, kernel=spec.kernel)

    def timing(sources: SourceFiles, builds: Iterable[str], **parts: object) -> Fingerprint:
        used = {name: flags[name] for name in (PACKAGE, *builds)}
        inputs = {build[name]: found[build[name]].digests for name in used}
        parts = {"flags": used, "cores": platform.cores, **node, **parts}
        return replace(_of(sources, **parts), inputs=inputs)

    @cache
    def declared(kernel: str) -> object:
        """What decides a kernel's speed, apart from the checkout's sources."""
        if kernel in KERNELS:
            return KERNELS[kernel].uses_simd, kernel in PLANNED and study.calibration
        return own.get(kernel) or _version(kernel, here)

    code = cache(lambda kernel: digests.sweep_sources([kernel]).digest())
    control = digests.of((node, digests.CONTROL.digest()))
    calibration = timing(digests.CALIBRATION, study.calibrated_variants(), effort=study.calibration)
    found[f"{at}/machine.json"] = replace(calibration, keys=result_files.MACHINE)
    for name, experiment in study.experiments.items():
        records = {key: study.matrix_file(key, "json") for key in experiment.values("matrix")}
        matrices = {file: found[file].digests for file in records.values()}
        settings = {"grid": experiment, "matrices": [*matrices.values()]}
        kernels = {kernel: declared(kernel) for kernel in experiment.kernels()}
        sources = digests.sweep_sources(kernels)
        sweep = timing(sources, study.builds_of(name), kernels=kernels, **settings)
        points = PointDigests(
            method=digests.of((replace(experiment, grids=[], batch_gib=0), node, platform.cores)),
            kernels={kernel: digests.of((each, code(kernel))) for kernel, each in kernels.items()},
            builds={variant: digests.of(flags[variant]) for variant in study.variants},
            matrices={key: digests.of(matrices[file]) for key, file in records.items()},
            control=control,
        )
        found[f"{at}/samples/{name}.json"] = replace(
            sweep, inputs={**sweep.inputs, **matrices}, keys=result_files.SAMPLES, points=points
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


def _flags(spec: BuildSpec, here: bool) -> object:
    return spec.flags, spec.compiler, here and spec.compiler and _compiler_version(spec.compiler)


@cache
def _compiler_version(command: str) -> str | None:
    with contextlib.suppress(compilers.CompilerError):  # it is missed only if it has to compile
        return compilers.named(command).version()
    return None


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
