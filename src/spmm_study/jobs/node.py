"""The machine that a timing job runs on, which has to be the same for all results of a platform."""

from dataclasses import replace
from pathlib import Path

from spmm_cy.hardware.topology import Topology, detect
from spmm_study import StudyError, result_files

IDENTITY = Path(result_files.ARCHIVE, "identity.json")  # in a platform's folder


def check(platform: Path, threads: int) -> Topology:
    """Returns this machine's topology, capped at `threads`. It must be the platform's machine."""
    topology = replace(detect(), cores=min(threads, detect().cores))
    if (platform / IDENTITY).exists():
        known = result_files.read(platform / IDENTITY)
        if (known["cpu"], known["cores"]) != (topology.cpu, topology.cores):
            raise StudyError(
                f"The results in {platform} are from {known['cpu']} on {known['cores']} cores, but "
                f"this is {topology.cpu} on {topology.cores}. To draw them, add `--config "
                "redraw=true`. To time this machine, add a name under `platforms` in "
                "config/config.yaml and pass `--config platform=NAME`, or move that folder away."
            )
    return topology


def register(platform: Path, threads: int) -> Topology:
    """Like `check`, and records this machine as the platform's if it has none yet."""
    topology = check(platform, threads)
    if not (platform / IDENTITY).exists():
        result_files.write(platform / IDENTITY, {"cpu": topology.cpu, "cores": topology.cores})
    return topology
