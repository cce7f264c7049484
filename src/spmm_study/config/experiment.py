"""An experiment's settings, spelt out as grids and then as the points to time."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from spmm_cy.analysis.problem import HALF_TYPES
from spmm_cy.kernels.baselines import PACKAGE
from spmm_cy.kernels.registry import Kernel
from spmm_study import StudyError
from spmm_study.bench import counters
from spmm_study.bench.builds import uses_openmp
from spmm_study.bench.points import PEER, PLANNED, Case, Point
from spmm_study.config import schema
from spmm_study.config.matrix_catalogue import Matrix, MatrixCatalogue
from spmm_study.config.settings import as_list
from spmm_study.report.columns import RATES

ALL = "all"
DEFAULTS: dict[str, Any] = {
    "threads": ALL,
    "dtype": "float32",
    "placement": "first_touch",
    "binding": "close",
    "build": "native",
    "seeds": 1,
    "dense_seed": 123,
    "repeatability": False,
    "batch_gib": 3,
}


@dataclass(frozen=True)
class Experiment:
    """Holds only plain types, since its digest is part of a sweep's fingerprint."""

    name: str
    grids: list[dict[str, Any]]  # a kernel and its knobs, with a list of values for each axis
    rounds: int
    least_seconds: float
    batch_gib: float
    dense_seed: int
    repeatability: bool
    tail_seconds: float = 0.0
    counters: tuple[str, ...] = ()  # beside those that every sweep tries

    @classmethod
    def resolve(
        cls,
        name: str,
        given: Mapping[str, Any],
        catalogue: MatrixCatalogue,
        variants: Mapping[str, Any],
        kernels: Mapping[str, Kernel],
    ) -> tuple[Self, list[Matrix]]:
        """Builds the experiment and lists its matrices. `given` includes the study's timing."""
        settings = DEFAULTS | {"tail_seconds": given["least_seconds"]} | dict(given)
        grids = []
        matrices: dict[str, Matrix] = {}
        try:
            settings["counters"] = _counters(settings.get("counters"))
            for entry in settings["kernels"]:
                own = settings | (entry if isinstance(entry, dict) else {"kernel": entry})
                selected = {
                    matrix.key: matrix
                    for item in as_list(own["matrices"])
                    for matrix in catalogue.select(item, settings["seeds"])
                }
                matrices |= selected
                grids.append({"matrix": sorted(selected)} | _grid(own, variants, kernels))
        except ValueError as error:
            raise StudyError(f"In the experiment {name}: {error}") from None
        keys = [field.name for field in fields(cls) if field.name not in ("name", "grids")]
        return cls(name, grids, **{key: settings[key] for key in keys}), list(matrices.values())

    def values(self, axis: str) -> list[Any]:
        return list(dict.fromkeys(value for grid in self.grids for value in grid[axis]))

    def kernels(self) -> list[str]:
        return sorted({grid["kernel"] for grid in self.grids})

    def uses_calibration(self) -> bool:
        return any(kernel in PLANNED for kernel in self.kernels())

    def points(self, cores: int) -> list[Point]:
        """Lists the distinct points that a machine with that many cores can run."""
        every = (point for grid in self.grids for point in _points(grid, cores))
        return list(dict.fromkeys(point for point in every if point.case.threads <= cores))

    def threads_above(self, cores: int) -> list[int]:
        return sorted(count for count in self.values("threads") if count != ALL and count > cores)

    def check_figure(self, keys: Mapping[str, Any]) -> None:
        knobs = (knob for grid in self.grids for each in grid["knobs"] for knob in each)
        axes = list(dict.fromkeys([*Case._fields, "seed", "kernel", "build", *knobs]))
        used = [name for key in keys if key != "y" for name in as_list(keys[key])]
        for key, names in keys.items():
            known = [*RATES, *counters.columns(self.counters)] if key == "y" else axes
            where = f"In the experiment {self.name}, at figure.{key}"
            for name in as_list(names):
                if name not in known:
                    raise StudyError(f"{where}: it has no {name!r}. {schema.choices(name, known)}")
                if used.count(name) > 1:
                    raise StudyError(f"{where}: {name} is named twice. Give it one place.")


def _counters(given: object) -> tuple[str, ...]:
    for name in as_list(given):
        if not counters.is_known(name):
            known = schema.choices(name, counters.NAMES)
            raise ValueError(f"there is no counter {name!r}. {known} Or give a code, as in r01a3.")
    return tuple(as_list(given))


def _grid(
    settings: Mapping[str, Any], variants: Mapping[str, Any], kernels: Mapping[str, Kernel]
) -> dict[str, Any]:
    name = settings["kernel"]
    grid = {axis: as_list(settings[axis]) for axis in Case._fields if axis != "matrix"}
    if name not in kernels:
        if set(grid["dtype"]) & set(HALF_TYPES):
            raise ValueError(f"{name} takes no 16-bit X. Give it `dtype: float32`.")
        return grid | {"kernel": name, "build": [PEER], "knobs": [{}]}
    given = {knob: as_list(settings[knob]) for knob in kernels[name].knobs if knob in settings}
    knobs = [
        kernels[name].resolve(dict(zip(given, values, strict=True)))
        for values in itertools.product(*given.values())
    ]
    if not kernels[name].paper:
        return grid | {"kernel": name, "build": [PACKAGE], "knobs": knobs}

    if grid["dtype"] != ["float32"]:
        raise ValueError(f"{name} is float32 only. Give it `dtype: float32`.")
    builds = as_list(settings["build"])
    for build in builds:
        if not uses_openmp(variants[build]) and grid["threads"] != [1]:
            raise ValueError(
                f"the build {build} has no OpenMP. Give {name} `threads: 1` with it, "
                "or add -fopenmp to its flags."
            )
    return grid | {"kernel": name, "build": builds, "knobs": knobs}


def _points(grid: Mapping[str, Any], cores: int) -> Iterator[Point]:
    axes = {**grid, "threads": [cores if count == ALL else count for count in grid["threads"]]}
    for case in itertools.product(*(axes[axis] for axis in Case._fields)):
        for build, knobs in itertools.product(grid["build"], grid["knobs"]):
            yield Point(Case(*case), grid["kernel"], build, tuple(knobs.items()))
