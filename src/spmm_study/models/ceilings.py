"""A machine's roofline ceilings on a number of threads, and the lower bounds on time they set."""

import math
from dataclasses import dataclass

import numpy as np

from spmm_cy.analysis.problem import Problem
from spmm_cy.hardware.machine import Machine
from spmm_cy.hardware.topology import Cache
from spmm_study.models.traffic import compulsory_bytes, loaded_bytes

GIGA = 1e9


@dataclass(frozen=True)
class Ceilings:
    """Rates per second, and the bytes of LLC that the threads can use."""

    fp32_flops: float
    triad_bytes: float
    read_bytes: float
    load_bytes: float
    cache_bytes: int

    @classmethod
    def of(cls, machine: Machine, threads: int) -> "Ceilings":
        llc = max(machine.topology.caches, key=lambda cache: cache.level, default=None)
        return cls(
            fp32_flops=GIGA * machine.value("fma_peak", threads),
            triad_bytes=GIGA * machine.value("bandwidth", threads),
            read_bytes=GIGA * machine.value("read_bandwidth", threads),
            load_bytes=GIGA * machine.value("l1_load", threads),
            cache_bytes=llc.size_bytes * math.ceil(threads / llc.shared_by) if llc else 0,
        )

    def flops(self, itemsize: int) -> float:
        """The FMA peak: a vector holds half as many float64 as float32."""
        return self.fp32_flops * 4 / itemsize

    def attainable_flops(self, problem: Problem, traffic: int) -> float:
        """Returns min(peak, bandwidth x intensity), in flop/s."""
        return min(self.flops(problem.itemsize), self.triad_bytes * problem.flops / traffic)

    def min_seconds(self, problem: Problem) -> dict[str, float]:
        """The time that each resource needs alone; the largest is the limit.

        Repeated products may find the LLC full of their operands, so only the bytes beyond it
        must cross the memory bus.
        """
        beyond_cache = max(0, compulsory_bytes(problem) - self.cache_bytes)
        return {
            "fma": problem.flops / self.flops(problem.itemsize),
            "loads": loaded_bytes(problem) / self.load_bytes,
            "memory": beyond_cache / max(self.triad_bytes, self.read_bytes),
        }


def bandwidths(machine: Machine, threads: int) -> dict[str, float]:
    """The bytes per second that each level supplies, from L1 to memory.

    A cache's is the best read of a working set twice the size of the cache above it, or larger.
    A level that no working set reached is left out.
    """
    ceilings, topology = Ceilings.of(machine, threads), machine.topology
    reads = [p for p in machine.probes if p.probe == "read_bandwidth" and p.parameters]

    def capacity(cache: Cache, cores: int) -> int:
        return cache.size_bytes * math.ceil(cores * topology.l1.shared_by / cache.shared_by)

    found = {"L1": ceilings.load_bytes}
    for level, above in enumerate(topology.caches[:-1], 2):
        best: dict[int, float] = {}
        for read in sorted(reads, key=lambda read: read.threads):
            if read.parameters["working_set_bytes"] >= 2 * capacity(above, read.threads):
                best[read.threads] = max(read.value, best.get(read.threads, 0))
        if best and max(best) >= min(threads, topology.cores):
            found[f"L{level}"] = GIGA * float(np.interp(threads, [*best], [*best.values()]))
    return found | {"memory": max(ceilings.triad_bytes, ceilings.read_bytes)}
