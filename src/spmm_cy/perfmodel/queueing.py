"""Memory as a queue: the busier it is, the longer each load waits."""

from dataclasses import dataclass
from typing import Self

from ..hardware.machine import Machine

BUSIEST = 0.9  # the highest utilisation allowed, since the formula diverges at 1


@dataclass(frozen=True)
class Queue:
    """Loaded latency over idle latency is 1 + q rho / (1 - rho), where rho = load / capacity."""

    q: float = 0.0
    capacity: float = 1.0  # bytes a second
    heaviest: float = 0.0  # the largest rho that was measured

    @classmethod
    def of(cls, machine: Machine) -> Self:
        """Fits the probe `loaded_latency` by least squares. Without it, latency never grows."""
        curve = sorted(
            (1e6 * probe.parameters["load_mb_per_s"], probe.value)
            for probe in machine.probes
            if probe.probe == "loaded_latency"
        )
        if not curve or not curve[-1][0]:
            return cls()
        idle, most = curve[0][1], curve[-1][0]
        capacity = max(1e9 * machine.value("read_bandwidth"), most / BUSIEST)
        pairs = [(load / (capacity - load), wait / idle - 1) for load, wait in curve]
        q = sum(x * y for x, y in pairs) / sum(x * x for x, _ in pairs)
        return cls(max(q, 0.0), capacity, most / capacity)

    def stretch(self, bytes_per_second: float) -> float:
        """Returns loaded over idle latency, held constant beyond the heaviest load measured."""
        rho = min(max(bytes_per_second, 0.0) / self.capacity, self.heaviest)
        return 1 + self.q * rho / (1 - rho)
