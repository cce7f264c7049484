"""What a team of threads can draw from a machine, and the least time that this allows."""

import math
from dataclasses import dataclass

from spmm_cy.hardware.machine import Machine
from spmm_study.models.traffic import Work

GIGA = 1e9


@dataclass(frozen=True)
class Ceilings:
    """Rates a second for one team size, and the bytes of last-level cache within its reach."""

    fp32_flops: float
    triad_bytes: float
    read_bytes: float
    load_bytes: float
    cache_bytes: int

    @classmethod
    def of(cls, machine: Machine, threads: int) -> "Ceilings":
        last = max(machine.topology.caches, key=lambda cache: cache.level, default=None)
        return cls(
            fp32_flops=GIGA * machine.value("fma_peak", threads),
            triad_bytes=GIGA * machine.value("bandwidth", threads),
            read_bytes=GIGA * machine.value("read_bandwidth", threads),
            load_bytes=GIGA * machine.value("l1_load", threads),
            cache_bytes=last.size_bytes * math.ceil(threads / last.shared_by) if last else 0,
        )

    def flops(self, itemsize: int) -> float:
        """The FMA peak: a vector holds half as many float64 as float32."""
        return self.fp32_flops * 4 / itemsize

    def least_seconds(self, work: Work) -> dict[str, float]:
        """The time that each resource needs alone; the largest is the limit.

        Repeated products may find the last cache full of their operands, so only the bytes
        beyond it must cross the memory bus.
        """
        beyond_cache = max(0, work.compulsory_bytes - self.cache_bytes)
        return {
            "fma": work.flops / self.flops(work.itemsize),
            "loads": work.loaded_bytes / self.load_bytes,
            "memory": beyond_cache / max(self.triad_bytes, self.read_bytes),
        }
