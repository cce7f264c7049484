"""A study as the workflow's rules see it: checked in full before any job starts."""

import contextlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from spmm_cy.analysis.problem import Problem
from spmm_cy.hardware.quotas import memory_limit
from spmm_cy.hardware.topology import detect
from spmm_cy.kernels.baselines import PACKAGE
from spmm_cy.kernels.registry import KERNELS
from spmm_cy.timing.monitor import RETAKE_BUDGET
from spmm_study import StudyError, result_files
from spmm_study.bench.own_kernels import OwnKernel, build_name
from spmm_study.bench.points import size_of
from spmm_study.config import declarations, estimates, schema, settings
from spmm_study.config.declarations import BuildSpec
from spmm_study.config.experiment import Experiment
from spmm_study.config.matrix_catalogue import Matrix, MatrixCatalogue

RESULTS = Path("results")
MIB = 2**20


@dataclass(frozen=True)
class Platform:
    name: str
    partition: str | None = None
    cores: int | None = None
    memory_gib: float | None = None
    modules: Iterable[str] = ()
    isa: str | None = None
    compiler: str | None = None


class Study:
    """A validated study. With `redraw` it has no platforms, experiments or matrices of its own."""

    def __init__(
        self,
        config: Mapping[str, Any],
        on_cluster: bool = False,
        configfiles: Sequence[Path] = (),
        matrices_saved: bool = False,
    ) -> None:
        """`matrices_saved` says that the config's `matrices` are those of an earlier command."""
        self.config = config = settings.check_config(config, configfiles)
        self.on_cluster = on_cluster
        self.folder = results_folder(config)
        self.name = self.folder.name
        self.compared: list[str] = config.get("compare") or []
        self.figure_inches = settings.inches(config.get("figure_width"))
        self.figures: dict[str, dict[str, Any]] = {}  # of the experiments that have `figure`
        self.platforms: dict[str, Platform] = {}
        self.experiments: dict[str, Experiment] = {}
        self.matrices: dict[str, Matrix] = {}
        self.variants: dict[str, Any] = {}
        self.builds: dict[str, BuildSpec] = {}  # by the name of its folder
        self.own_kernels: dict[str, OwnKernel] = {}
        self.kernel_names: list[str] = []  # of those, also for a redraw
        self.calibration, self.retake_budget = "full", RETAKE_BUDGET
        self.downloads = Path(config["suitesparse"]["cache"]).expanduser()
        self.notices: list[str] = []
        if config["redraw"]:
            self._check_there_are_samples()
            self._read_figures_to_redraw(configfiles)
            return

        file = settings.StudyFile.read(config, configfiles)
        study = file.settings
        file.check(schema.for_declarations())
        known = config["platforms"] | study.get("platforms", {})
        self.platforms = {n: _platform(n, known) for n in settings.as_list(config["platform"])}
        variants = declarations.variants(study.get("builds", {}))
        self.variants = {name: variant.flags for name, variant in variants.items()}
        self.own_kernels = declarations.own_kernels(study.get("kernels", {}), variants)
        self.builds = declarations.builds(variants, self.own_kernels)
        kernels = KERNELS | {name: own.entry() for name, own in self.own_kernels.items()}
        file.check(schema.for_study(self.variants, kernels))
        self._set_figures(study)
        self.calibration = study.get("calibration", self.calibration)
        self.retake_budget = study["timing"].get("retake_budget", self.retake_budget)
        specs = settings.as_list(config["matrices"])
        kept = (
            f"The study keeps the matrices that an earlier command gave it: {specs}. "
            "Name others with `--config matrices=PATH`, or none with `--config 'matrices=[]'`."
        )
        generated, named = study.get("generated", {}), study.get("matrices", {})
        try:
            catalogue = MatrixCatalogue(generated, specs, self.downloads, on_cluster, named)
        except StudyError as error:
            raise StudyError(f"{error}\n{kept}" if matrices_saved else str(error)) from None
        self.notices = [kept] * (matrices_saved and bool(specs)) + catalogue.notices
        for name, given in study["experiments"].items():
            given = study["timing"] | {"counters": study.get("counters")} | given
            experiment, used = Experiment.resolve(name, given, catalogue, self.variants, kernels)
            experiment.check_figure(self.figures.get(name, {}))
            if not used:
                self.notices.append(f"The experiment {name} is left out: it has no matrices.")
                continue
            self.experiments[name] = experiment
            parents = [matrix.parent for matrix in used if matrix.parent]
            self.matrices |= {matrix.key: matrix for matrix in [*parents, *used]}
        if any(matrix.key not in self.matrices for matrix in catalogue.user_matrices):
            raise StudyError(
                f"No experiment of the study {self.name} takes your matrices. "
                "Add `user` to the `matrices` of one."
            )
        for platform in self.platforms:
            for name in self.experiments:
                self.memory_mb(platform, name)

    @cached_property
    def counts_events(self) -> bool:
        """Whether the study chooses counters."""
        if self.platforms:
            return any(experiment.counters for experiment in self.experiments.values())
        files = self.experiment_files("samples")
        sweeps = (result_files.read(file, result_files.SAMPLES) for file in files)
        with contextlib.suppress(ValueError):  # the job that reads a damaged file reports it
            return any(sweep["provenance"].get("counters") for sweep in sweeps)
        return False

    def memory_mb(self, platform: str, experiment: str) -> int:
        """Returns the memory to reserve for a sweep: its estimate and a margin, within the node."""
        memory, cores = self._memory(platform), self._cores(platform)
        sizes = self._sizes(experiment)
        peak = estimates.peak_bytes(self.experiments[experiment], sizes, cores, memory)
        return math.ceil(min(1.5 * peak + estimates.GIB, memory) / MIB)

    def calibration_mb(self, platform: str) -> int:
        """Reserves the whole node, which the job owns anyway, or ample if its size is unknown."""
        gib = 2 if self.calibration == "tiny" else max(6, self._cores(platform) / 4)
        memory = self._memory(platform)
        return math.ceil((gib * estimates.GIB if math.isinf(memory) else memory) / MIB)

    def untimed_node(self) -> tuple[int, float]:
        """Returns the cores and MiB for untimed jobs, which run on the first platform's nodes."""
        first = next(iter(self.platforms.values()), Platform(""))
        return first.cores or 4, (first.memory_gib or 16) * estimates.GIB / MIB

    def untimed_mb(self, matrices: Iterable[str] = ()) -> int:
        """Returns the memory to reserve for a job that reads these matrices one at a time."""
        needs = (estimates.matrix_bytes(self._size(k), self.matrices[k].file) for k in matrices)
        need = estimates.REPORT_BYTES + max(needs, default=0)
        return math.ceil(min(need / MIB, self.untimed_node()[1]))

    def minutes(self, platform: str, experiment: str) -> int:
        sizes, cores = self._sizes(experiment), self._cores(platform)
        return estimates.minutes(self.experiments[experiment], sizes, cores, self.retake_budget)

    def builds_of(self, *experiments: str) -> list[str]:
        """Lists the builds that these experiments time, apart from the package."""
        grids = (grid for name in experiments for grid in self.experiments[name].grids)
        used = {self.build_of(grid["kernel"], each) for grid in grids for each in grid["build"]}
        return [name for name in self.builds if name in used]

    def build_of(self, kernel: str, variant: str) -> str:
        return build_name(variant, kernel) if kernel in self.own_kernels else variant

    def calibrated_variants(self) -> list[str]:
        """Lists the builds of the papers' kernels that some experiment times."""
        return [name for name in self.builds_of(*self.experiments) if name in self.variants]

    def experiment_names(self) -> list[str]:
        """Lists the study's experiments, and those of platforms that this run does not time."""
        others = (name for found in self._found("samples") for name in found)
        return list(dict.fromkeys([*self.experiments, *others]))

    def experiment_files(self, kind: str, names: Iterable[str] | None = None) -> list[str]:
        """Lists these experiments' "samples" or "plans" (point lists), on every platform."""
        wanted = self.experiment_names() if names is None else list(names)
        own = [f"{kind}/{name}.json" for name in wanted if name in self.experiments]
        others = (found[name] for found in self._found(kind) for name in wanted if name in found)
        return self._files(own, others)

    def machine_files(self) -> list[str]:
        others = (file for found in self._found("", "machine") for file in found.values())
        return self._files(["machine.json"], others)

    def build_files(self) -> list[str]:
        variants = [PACKAGE, *self.builds_of(*self.experiments)]
        found = (sorted(at.glob("builds/*/build.json")) for at in self._other_platforms())
        return self._files([f"builds/{variant}/build.json" for variant in variants], chain(*found))

    def matrix_file(self, key: str, suffix: str) -> str:
        return f"{self.folder}/matrices/{self.matrices[key].stem}.{suffix}"

    def _files(self, names: list[str], found: Iterable[Path]) -> list[str]:
        own = [f"{self.folder}/{platform}/{name}" for platform in self.platforms for name in names]
        return own + [str(file) for file in found]

    def _found(self, folder: str, stem: str = "*") -> list[dict[str, Path]]:
        return [result_files.find(platform, folder, stem) for platform in self._other_platforms()]

    def _other_platforms(self) -> list[Path]:
        """Lists the folders of platforms that have samples, but that this run does not time."""
        return [at for at in _sampled_platforms(self.folder) if at.name not in self.platforms]

    def _size(self, key: str) -> Problem:
        """Returns a matrix's size. A download or a large file has none until its job reads it."""
        size = self.matrices[key].size
        with contextlib.suppress(OSError, ValueError, KeyError):
            return size if size.nnz else size_of(result_files.read(self.matrix_file(key, "json")))
        return size

    def _sizes(self, experiment: str) -> dict[str, Problem]:
        return {key: self._size(key) for key in self.experiments[experiment].values("matrix")}

    def _cores(self, platform: str) -> int:
        return self.platforms[platform].cores or detect().cores

    def _memory(self, platform: str) -> float:
        if gib := self.platforms[platform].memory_gib:
            return gib * estimates.GIB
        return math.inf if self.on_cluster else memory_limit()

    def _check_there_are_samples(self) -> None:
        if not self._other_platforms():
            studies = [at.name for at in sorted(RESULTS.glob("*")) if _sampled_platforms(at)]
            hint = f"Add study={' or study='.join(studies)}" if studies else "Run it without redraw"
            raise StudyError(f"There are no samples in {self.folder} to redraw. {hint}.")

    def _read_figures_to_redraw(self, configfiles: Sequence[Path]) -> None:
        """Results may have come without their study's file, and are then drawn by default."""
        try:
            found = settings.study_file(self.config["study"]).exists()
        except StudyError:
            found = False
        if found:
            file = settings.StudyFile.read(self.config, configfiles)
            file.check(schema.for_figures())
            self._set_figures(file.settings)

    def _set_figures(self, study: Mapping[str, Any]) -> None:
        self.kernel_names = list(study.get("kernels", ()))
        for name, given in study.get("experiments", {}).items():
            if (keys := given.get("figure")) is not None:
                lists = {k: settings.as_list(keys[k]) for k in ("series", "panels") if k in keys}
                self.figures[name] = keys | lists


def results_folder(config: Mapping[str, Any]) -> Path:
    study = config.get("study")
    name = settings.study_name(study)
    shipped = settings.STUDIES / f"{name}.yaml"
    is_other = shipped.exists() and shipped.resolve() != settings.study_file(study).resolve()
    if is_other or name == "downloads":
        raise StudyError(f"{RESULTS / name} is taken. Give the file {study} another name.")
    return RESULTS / name


def _platform(name: str, known: Mapping[str, Any]) -> Platform:
    if name not in known:
        raise StudyError(
            f"There is no platform {name!r}. {schema.choices(name, known)} "
            f"Or add `{name}: {{}}` under `platforms`, in your study or in config/config.yaml."
        )
    return Platform(name, **known[name] or {})


def _sampled_platforms(study: Path) -> list[Path]:
    return [folder for folder in sorted(study.glob("*")) if result_files.find(folder, "samples")]
