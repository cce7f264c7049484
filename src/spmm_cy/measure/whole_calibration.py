"""All of calibration, ceilings and kernel costs, in a pinned process of its own."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from ..machine.record import Machine
from ..machine.topology import Topology
from . import calibration, pinned, provenance
from .kernel_costs import add_kernel_costs


def calibrate(
    platform: str, topology: Topology, effort: str, build_folders: Mapping[str, Path]
) -> Machine:
    """Without `build_folders`, the papers' kernels are those of the installed package."""
    job = partial(_measure, platform, topology, effort, build_folders)
    return pinned.call(job, "close", topology.cores)


def _measure(
    platform: str, topology: Topology, effort: str, build_folders: Mapping[str, Path]
) -> Machine:
    notes = provenance.collect(topology)
    ceilings = calibration.calibrate(platform, effort=effort, topology=topology, provenance=notes)
    return add_kernel_costs(ceilings, build_folders, effort)
