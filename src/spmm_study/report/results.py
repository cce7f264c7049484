"""A study's result files, read into memory."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from spmm_cy.hardware.machine import Machine
from spmm_cy.perfmodel.risk import THRESHOLD
from spmm_study.report.points import points_frame
from spmm_study.result_files import MACHINE, SAMPLES, platform_folder, read

Record = dict[str, Any]
Paths = Iterable[str | Path]


def read_result(path: str | Path, keys: Collection[str] = ()) -> Record:
    """A platform's file. Its folder names the platform, so a folder may be copied or renamed."""
    return read(path, keys) | {"platform": platform_folder(path).name}


@dataclass(frozen=True)
class Results:
    """Whichever files a table or a figure was given; the other fields stay empty."""

    sweeps: list[Record]
    machines: dict[str, Machine]
    builds: list[Record]
    forecasts: list[Record]
    collapse_threshold: float = THRESHOLD

    @classmethod
    def load(
        cls, samples: Paths = (), machines: Paths = (), builds: Paths = (), forecasts: Paths = ()
    ) -> "Results":
        calibrated = {
            read_result(path, MACHINE)["platform"]: Machine.load(path) for path in machines
        }
        results = cls(
            sweeps=[read_result(path, SAMPLES) for path in samples],
            machines={name: replace(each, platform=name) for name, each in calibrated.items()},
            # A build lies in <platform>/builds/<variant>/.
            builds=[read(p) | {"platform": Path(p).parents[2].name} for p in builds],
            forecasts=[row for path in forecasts for row in read(path)["forecasts"]],
        )
        results._refuse_mixed_machines()
        return results

    @classmethod
    def named(cls, files: Mapping[str, Paths], collapse_threshold: float = THRESHOLD) -> "Results":
        """From a rule's inputs, among which are some of `load`'s."""
        kinds = "samples", "machines", "builds", "forecasts"
        loaded = cls.load(*(files.get(kind, ()) for kind in kinds))
        return replace(loaded, collapse_threshold=collapse_threshold)

    @cached_property
    def points(self) -> pd.DataFrame:
        """Every timed point but the controls, which belong in no comparison."""
        return self._timed[~self._timed.control].reset_index(drop=True)

    @cached_property
    def controls(self) -> pd.DataFrame:
        return self._timed[self._timed.control].reset_index(drop=True)

    @cached_property
    def matrices(self) -> dict[tuple[str, int | None], Record]:
        """Statistics by name and seed."""
        return {
            (matrix["name"], matrix["seed"]): matrix
            for sweep in self.sweeps
            for matrix in (matrix_in(sweep, p) for p in sweep["points"] if not p["control"])
        }

    @cached_property
    def topologies(self) -> dict[str, Record]:
        """Each platform's hardware, in the order in which the platforms were given."""
        return dict(self._sightings())

    def matrix_of(self, point: Any) -> Record:
        """The statistics behind a row of `points`."""
        return self.matrices[point.matrix, None if pd.isna(point.seed) else point.seed]

    def describe(self, platform: str) -> str:
        topology = self.topologies[platform]
        return f"{platform}: {topology['cpu']}, {count(topology['cores'], 'core')}"

    @cached_property
    def quality(self) -> list[Record]:
        """A record for each timing job. Files from before jobs were watched say nothing of it."""
        jobs = [(name, "calibration", m.provenance) for name, m in self.machines.items()]
        jobs += [(s["platform"], s["experiment"], s["provenance"]) for s in self.sweeps]
        unknown = {"disturbed": False, "reason": "not recorded"}
        return [
            {"platform": platform, "job": job} | provenance.get("quality", unknown)
            for platform, job, provenance in jobs
        ]

    def disturbed(self, platform: str) -> list[str]:
        """The platform's timing jobs that stayed disturbed."""
        return [q["job"] for q in self.quality if q["platform"] == platform and q["disturbed"]]

    def peer_notes(self, platform: str) -> dict[str, str]:
        """Each peer's version and code path."""
        sweeps = (sweep for sweep in self.sweeps if sweep["platform"] == platform)
        return {k: v for s in sweeps for k, v in s["provenance"].get("peers", {}).items()}

    @cached_property
    def _timed(self) -> pd.DataFrame:
        return points_frame(
            (sweep, point, matrix_in(sweep, point))
            for sweep in self.sweeps
            for point in sweep["points"]
        )

    def _sightings(self) -> list[tuple[str, Record]]:
        calibrated = [(name, m.topology.to_dict()) for name, m in self.machines.items()]
        return calibrated + [(s["platform"], s["provenance"]["topology"]) for s in self.sweeps]

    def _refuse_mixed_machines(self) -> None:
        for platform, one in self._sightings():
            other = self.topologies[platform]
            if (one["cpu"], one["cores"]) != (other["cpu"], other["cores"]):
                raise ValueError(
                    f"platform {platform!r} holds results of two machines, {one['cpu']} with "
                    f"{one['cores']} cores and {other['cpu']} with {other['cores']}: "
                    "give each its own platform name"
                )


def count(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def matrix_in(sweep: Record, point: Record) -> Record:
    """The statistics of a point's matrix. A generator's further draws are filed as name@seed."""
    matrices: dict[str, Record] = sweep["matrices"]
    return matrices.get(f"{point['matrix']}@{point['seed']}") or matrices[point["matrix"]]
