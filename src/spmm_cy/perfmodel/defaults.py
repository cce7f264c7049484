"""Coefficients for a machine that has no calibration, from the files in data/.

tools/write_coefficients.py writes them. Each is named after the CPU that it describes.
"""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

from ..core import _core, runtime  # noqa: F401, which chooses the instruction set
from ..hardware.machine import Machine
from ..hardware.topology import Topology, detect

DATA = Path(__file__).with_name("data")
GENERIC = DATA / "aarch64/generic.json"


def data_file(topology: Topology, isa: str) -> Path:
    """Returns the CPU's own file, or else its nearest relative's: by vendor, family and model.
    Among equally near ones, a CPU with AVX-512 takes the newest, and any other the oldest."""
    files = {file.stem: file for file in sorted((DATA / topology.arch).glob("*.json"))}
    if topology.arch != "x86_64":  # Arm's parts are numbered in no such order
        return files.get(topology.cpu_id, GENERIC)
    vendor, family, *_ = *topology.cpu_id.split("-"), ""
    for start in (f"{topology.cpu_id}-", f"{vendor}-{family}-", f"{vendor}-"):
        if relatives := [file for name, file in files.items() if f"{name}-".startswith(start)]:
            return relatives[-1 if isa == "avx512" else 0]
    return next(iter(files.values()))


@cache
def uncalibrated(topology: Topology, isa: str, vector_bytes: int) -> Machine:
    """Its plans are for all of the machine's CPUs, so that no affinity mask changes a result."""
    file = data_file(topology, isa)
    kernels = json.loads(file.read_text()) | {"vector_bytes": vector_bytes}
    source = f"{file.relative_to(DATA)}, {kernels['source']}"
    if file != GENERIC and file.stem != topology.cpu_id:
        source += f"; this CPU ({topology.cpu_id or 'unknown'}) has no file of its own"
    whole = replace(topology, cores=topology.all_cpus)
    return Machine("local", whole, isa, {"coefficients": source}, (), kernels)


def this_machine(calibration: Machine | None = None) -> Machine:
    """Returns what a plan in this process is made for. Its kernels are always this process's."""
    isa, vector_bytes = _core.current_isa(), _core.vector_bytes()
    if calibration is None:
        return uncalibrated(detect(), isa, vector_bytes)
    if (calibration.isa, calibration.kernels.get("vector_bytes")) == (isa, vector_bytes):
        return calibration
    source = f"{source_of(calibration)}, although the kernels run on {isa} here"
    return replace(
        calibration,
        isa=isa,
        provenance=calibration.provenance | {"coefficients": source},
        kernels=calibration.kernels | {"vector_bytes": vector_bytes},
    )


def source_of(machine: Machine) -> str:
    """Says in words where a machine's coefficients come from."""
    calibration = f"the calibration of {machine.platform} ({machine.topology.cpu}, {machine.isa})"
    return str(machine.provenance.get("coefficients", calibration))
