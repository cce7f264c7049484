"""A study's result files, read into memory."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from spmm_cy.hardware.machine import Machine
from spmm_cy.prediction.risk import THRESHOLD
from spmm_study.report.claims.claim_set import ClaimSet
from spmm_study.report.points import points_frame
from spmm_study.result_files import MACHINE, SAMPLES, jobs_of, platform_folder, read

Record = dict[str, Any]
Paths = Iterable[str | Path]


@dataclass(frozen=True)
class Results:
    """The files that a table or a figure was given. The other fields stay empty."""

    sweeps: list[Record]
    machines: dict[str, Machine]
    builds: list[Record]
    forecasts: list[Record]
    point_lists: list[Record]
    claims: ClaimSet
    collapse_threshold: float

    @classmethod
    def load(
        cls,
        samples: Paths = (),
        machines: Paths = (),
        builds: Paths = (),
        forecasts: Paths = (),
        point_lists: Paths = (),
        claims: str | Path | None = None,
        collapse_threshold: float = THRESHOLD,
        **_: object,  # a rule's other inputs, such as its code
    ) -> "Results":
        calibrated = {_read(path, MACHINE)["platform"]: Machine.load(path) for path in machines}
        results = cls(
            sweeps=[_read(path, SAMPLES) for path in samples],
            machines={name: replace(each, platform=name) for name, each in calibrated.items()},
            # A build lies in <platform>/builds/<variant>/.
            builds=[read(p) | {"platform": Path(p).parents[2].name} for p in builds],
            forecasts=[row for path in forecasts for row in read(path)["forecasts"]],
            point_lists=[_read(path) for path in point_lists],
            claims=ClaimSet.load(claims) if claims else ClaimSet(),
            collapse_threshold=collapse_threshold,
        )
        results._topologies()  # which refuses a platform that mixes machines
        return results

    @cached_property
    def points(self) -> pd.DataFrame:
        """Every timed point but the controls, which belong in no comparison."""
        return self._frame(control=False)

    @cached_property
    def controls(self) -> pd.DataFrame:
        return self._frame(control=True)

    @cached_property
    def matrices(self) -> dict[tuple[str, int | None], Record]:
        """The statistics of each matrix, by name and seed."""
        return {
            (matrix["name"], matrix["seed"]): matrix
            for sweep in self.sweeps
            for matrix in (matrix_in(sweep, p) for p in sweep["points"] if not p["control"])
        }

    def matrix_of(self, point: Any) -> Record:
        return self.matrices[point.matrix, None if pd.isna(point.seed) else point.seed]

    @cached_property
    def platforms(self) -> list["PlatformResults"]:
        def on(name: str, records: list[Record]) -> list[Record]:
            return [record for record in records if record["platform"] == name]

        return [
            PlatformResults(
                sweeps=on(name, self.sweeps),
                machines={key: each for key, each in self.machines.items() if key == name},
                builds=on(name, self.builds),
                forecasts=on(name, self.forecasts),
                point_lists=on(name, self.point_lists),
                claims=self.claims,
                collapse_threshold=self.collapse_threshold,
                name=name,
                topology=topology,
            )
            for name, topology in self._topologies().items()
        ]

    def _frame(self, control: bool) -> pd.DataFrame:
        return points_frame(
            (sweep, point, matrix_in(sweep, point))
            for sweep in self.sweeps
            for point in sweep["points"]
            if point["control"] == control
        )

    def _topologies(self) -> dict[str, Record]:
        recorded = [(name, m.topology.to_dict()) for name, m in self.machines.items()]
        recorded += [(s["platform"], s["provenance"]["topology"]) for s in self.sweeps]
        topologies = dict(recorded)
        for platform, one in recorded:
            other = topologies[platform]
            if (one["cpu"], one["cores"]) != (other["cpu"], other["cores"]):
                raise ValueError(
                    f"platform {platform!r} holds results of two machines, {one['cpu']} with "
                    f"{one['cores']} cores and {other['cpu']} with {other['cores']}: "
                    "give each its own platform name"
                )
        return topologies


@dataclass(frozen=True)
class PlatformResults(Results):
    name: str
    topology: Record

    @property
    def machine(self) -> Machine | None:
        return self.machines.get(self.name)

    @property
    def title(self) -> str:
        return f"{self.name}: {self.topology['cpu']}, {plural(self.topology['cores'], 'core')}"

    @property
    def repeats_a_paper(self) -> bool:
        claimed = {series["experiment"] for series in self.claims.series.values()}
        return any(sweep["experiment"] in claimed for sweep in self.sweeps)

    @property
    def peer_notes(self) -> dict[str, str]:
        """Each peer's version and code path."""
        jobs = (job for sweep in self.sweeps for job in jobs_of(sweep))
        return {peer: note for job in jobs for peer, note in job.get("peers", {}).items()}


def plural(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def matrix_in(sweep: Record, point: Record) -> Record:
    """The statistics of a point's matrix. A generator's further seeds are filed as name@seed."""
    matrices: dict[str, Record] = sweep["matrices"]
    return matrices.get(f"{point['matrix']}@{point['seed']}") or matrices[point["matrix"]]


def _read(path: str | Path, keys: Collection[str] = ()) -> Record:
    """Reads a result, and names its platform after its folder, which may be copied or renamed."""
    return read(path, keys) | {"platform": platform_folder(path).name}
