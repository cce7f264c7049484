"""A study's result files, read into memory."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from spmm_cy.machine.record import Machine
from spmm_cy.models.risk import THRESHOLD
from spmm_cy.report.points import points_frame

FORMAT = 1

Record = dict[str, Any]
Paths = Iterable[str | Path]


def read_record(path: str | Path) -> Record:
    """One JSON result file. A broken one, or one from a newer release, is a ValueError."""
    try:
        record: Record = json.loads(Path(path).read_text(encoding="utf-8"))
        version = int(record["format"])
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(
            f"{path} is not a whole result file ({error!r}): copy it again, or delete it and rerun"
        ) from error
    if version > FORMAT:
        raise ValueError(
            f"{path} has format {version}, and this spmm_cy reads up to {FORMAT}: update spmm_cy"
        )
    return record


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
        calibrated = [Machine.load(Path(path)) for path in machines]
        results = cls(
            sweeps=[read_record(path) for path in samples],
            machines={machine.platform: machine for machine in calibrated},
            # A build lies in <platform>/builds/<variant>/.
            builds=[read_record(p) | {"platform": Path(p).parents[2].name} for p in builds],
            forecasts=[row for path in forecasts for row in read_record(path)["forecasts"]],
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
