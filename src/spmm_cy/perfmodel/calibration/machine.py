"""All of calibration, ceilings and kernel costs, in a pinned process of its own."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...hardware.machine import Machine
from ...hardware.topology import Topology
from ...timing import pinned, provenance
from ...timing.monitor import RETAKE_BUDGET, Monitor
from . import ceilings
from .kernel_costs import add_kernel_costs


def measure_machine(
    platform: str,
    topology: Topology,
    effort: str,
    build_folders: Mapping[str, Path],
    retake_budget: float = RETAKE_BUDGET,
) -> Machine:
    """Without `build_folders`, the papers' kernels are those of the installed package."""
    job = partial(_measure, platform, topology, effort, build_folders, Monitor(retake_budget))
    return pinned.call(job, "close", topology.cores)


def _measure(
    platform: str,
    topology: Topology,
    effort: str,
    build_folders: Mapping[str, Path],
    monitor: Monitor,
) -> Machine:
    notes = provenance.collect(topology)
    measured = ceilings.measure_ceilings(
        platform, effort=effort, topology=topology, provenance=notes, monitor=monitor
    )
    machine = add_kernel_costs(measured, build_folders, effort, monitor)
    return replace(machine, provenance=machine.provenance | {"quality": monitor.tally.quality()})
