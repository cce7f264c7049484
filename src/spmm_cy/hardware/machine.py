"""What calibration found out about a machine, and the file that keeps it."""

import json
import os
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..files import write_json
from .topology import Topology

FORMAT = 2  # version 1 lists other coefficients: see perfmodel/coefficients.py


@dataclass(frozen=True)
class Probe:
    probe: str
    threads: int
    domain: int | None  # a NUMA domain's place in the topology, or None for the whole node
    value: float
    unit: str
    samples: tuple[float, ...]
    # What else a point on a curve depends on, such as its working set.
    parameters: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Machine:
    platform: str
    topology: Topology
    isa: str
    provenance: dict[str, Any]
    probes: tuple[Probe, ...]
    # What the kernels cost here, for the time model: see perfmodel/coefficients.py.
    kernels: dict[str, Any] = field(default_factory=dict, repr=False)

    def __hash__(self) -> int:
        """Cheap, for the cache of time models. The dictionaries cannot be hashed."""
        return hash((self.platform, self.isa))

    @property
    def vector_bytes(self) -> int:
        return int(self.kernels["vector_bytes"])

    @property
    def disturbance(self) -> str | None:
        """Why the calibration stayed disturbed despite its retakes, or None if it did not."""
        quality = self.provenance.get("quality", {})
        return quality["reason"] if quality.get("disturbed") else None

    def value(
        self, probe: str, threads: int | None = None, domain: int | None = None, **parameters: int
    ) -> float:
        """Returns a probe's value, interpolated between thread counts; by default, on the most."""
        curve = sorted(
            (point.threads, point.value)
            for point in self.probes
            if (point.probe, point.domain, point.parameters) == (probe, domain, parameters)
        )
        if not curve:
            where = "" if domain is None else f" for NUMA domain {domain}"
            raise KeyError(f"The calibration of {self.platform} has no probe {probe!r}{where}.")
        counts, values = zip(*curve, strict=True)
        return float(np.interp(counts[-1] if threads is None else threads, counts, values))

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT} | asdict(self) | {"topology": self.topology.to_dict()}

    def save(self, path: str | Path) -> None:
        """Writes the machine file atomically, as JSON."""
        write_json(Path(path), self.to_dict())

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        return cls(
            platform=fields["platform"],
            topology=Topology.from_dict(fields["topology"]),
            isa=fields["isa"],
            provenance=fields["provenance"],
            probes=tuple(
                Probe(**point | {"samples": tuple(point["samples"])}) for point in fields["probes"]
            ),
            kernels=fields.get("kernels", {}),
        )

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            fields = json.loads(Path(path).read_text(encoding="utf-8-sig"))
            if fields["format"] <= FORMAT:
                return cls.from_dict(fields)
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(
                f"{path} is not a machine file ({type(error).__name__}: {error}). Calibrate again."
            ) from error
        raise ValueError(
            f"{path} has format {fields['format']}, and this spmm_cy reads up to {FORMAT}. "
            "Upgrade spmm_cy."
        )


def as_machine(given: object) -> Machine:
    """Takes a `machine` argument. A file is read again only once it has changed."""
    if isinstance(given, Machine):
        return given
    if not isinstance(given, str | os.PathLike):
        raise TypeError("machine must be what spmm_cy.calibrate() gave, or the path of its file")
    stat = Path(given).stat()
    return _loaded(os.fspath(given), stat.st_ino, stat.st_size, stat.st_ctime_ns)


@lru_cache(maxsize=8)
def _loaded(path: str, *version: int) -> Machine:
    return Machine.load(path)
