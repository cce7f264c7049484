"""All of calibration, ceilings and kernel costs, in a pinned process of its own."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..hardware.machine import Machine
from ..hardware.topology import Topology
from ..timing import pinned, provenance
from ..timing.monitor import Monitor
from .ceilings import measure_ceilings
from .kernel_costs import add_kernel_costs


def measure_machine(
    platform: str, topology: Topology, effort: str, builds: Mapping[str, Path], retake_budget: float
) -> Machine:
    """Calibrates the machine. If `builds` is empty, it times the installed kernels."""
    job = partial(_measure, platform, topology, effort, builds, Monitor(retake_budget))
    return pinned.call(job, "close", topology.cores)


def _measure(
    platform: str, topology: Topology, effort: str, builds: Mapping[str, Path], monitor: Monitor
) -> Machine:
    notes = provenance.collect(topology)
    machine = add_kernel_costs(measure_ceilings(effort, topology, monitor), builds, effort, monitor)
    notes |= machine.provenance | {"quality": monitor.tally.quality()}
    return replace(machine, platform=platform, provenance=notes)
