"""The costs of the memory system, in cycles of one core. Each format has its own loop's costs.

They only have to rank one product's candidates, so they are fixed and need no calibration.
`benchmarks/planner.py` shows how far their choice is from the best on a machine, and `plan(A,
tune=True)` replaces them with measurements."""

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from ..hardware.topology import Topology

T = TypeVar("T")


@dataclass(frozen=True)
class PerCpu(Generic[T]):
    zen: T  # set on a Zen 4 and a Zen 5, and used for every CPU but a Xeon
    xeon: T  # fitted on a Skylake, to the times of all candidates for synthetic matrices

    def on(self, topology: Topology) -> T:
        return self.xeon if "Xeon" in topology.cpu else self.zen


class Coefficients(NamedTuple):
    split_vector: float = 0.33  # a load that lies across two lines
    prefetch: float = 0.16  # per line
    prefetch_l2: float = 0.3

    l2_line: float = 0.4  # brought from a core's private cache beyond L1
    llc_line: float = 1.2
    memory_line: float = 6.8
    memory_line_through_l2: float = 5.0  # replaces memory_line after a prefetch into L2
    crowded_line: float = 0.3  # extra without that prefetch, if A, X and Y overflow the LLC
    unprefetched_line: float = 1.3  # extra for a line from beyond the private caches
    unprefetched_row: float = 5.0  # extra again for the first line of a row in memory

    packed_line: float = 3.6
    shared_line: float = 8.3  # extra for passing a packed line from core to core
    barrier: float = 45_000  # waiting for the slowest core, at each shared panel

    # The fraction of a cache left for X. A and Y stream through all, and other cores share the LLC.
    private_cache_share: float = 0.75
    llc_share: float = 0.33
    streaming_pays: bool = True  # for a Y that would evict X


XEON = Coefficients(
    split_vector=0.43,
    prefetch=0.55,
    prefetch_l2=0.7,
    l2_line=1.1,
    llc_line=1.5,
    memory_line=5.5,
    memory_line_through_l2=5.5,  # unmeasured here, so it is left to autotuning
    crowded_line=0.0,
    unprefetched_line=0.71,
    unprefetched_row=14.0,
    packed_line=7.6,
    shared_line=7.7,
    barrier=12_000,
    llc_share=0.19,
    streaming_pays=False,  # its cores write faster through their caches, which fetch ahead
)

coefficients = PerCpu(zen=Coefficients(), xeon=XEON).on
