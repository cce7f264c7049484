"""CSR. Its storage and its kernel (core/kernels/csr.c) are in `core`, as `spmm` needs them too."""

from collections.abc import Iterator
from itertools import product
from math import ceil, isqrt
from typing import NamedTuple

from ..analysis.problem import Problem
from ..core._core import CsrStorage, Schedule, Storage
from ..hardware.machine import Machine
from ..hardware.topology import Topology
from .base import Format
from .coefficients import PerCpu, coefficients
from .costs import Loop, row_wise_cost

L1_PREFETCH_BYTES, L2_PREFETCH_BYTES = 2048, 65536  # of X, kept in flight
MIN_PREFETCH, MAX_PREFETCH = 4, 128  # entries


class Cycles(NamedTuple):
    entry: float
    vector: float  # loaded and multiplied
    row: float


CYCLES = PerCpu(zen=Cycles(0.65, 0.3, 17.0), xeon=Cycles(1.5, 0.05, 20.0))


class CsrFormat(Format):
    name, key = "CSR", "rows"
    summary = "a row at a time, with its accumulators in registers"

    def applies(self, problem: Problem, machine: Machine, panel: int) -> bool:
        return True

    def schedules(self, plain: Schedule, problem: Problem, machine: Machine) -> Iterator[Schedule]:
        topology, panel = machine.topology, plain.panel
        ways = [(0, False), *(prefetches(problem, topology, panel) if panel > 1 else ())]
        for (ahead, into_l2), stream in product(ways, _streaming(problem, topology, panel)):
            yield Schedule(self, panel, plain.packing, ahead, stream, into_l2)

    def build(self, A: CsrStorage) -> Storage:
        A.place()
        return A

    def cost(self, schedule: Schedule, problem: Problem, machine: Machine) -> float:
        return row_wise_cost(self.loop(schedule, problem, machine), schedule, problem, machine)

    def loop(self, schedule: Schedule, problem: Problem, machine: Machine) -> Loop:
        cycles = CYCLES.on(machine.topology)
        vectors = ceil(schedule.panel * problem.itemsize / machine.vector_bytes)
        stall = coefficients(machine.topology).unprefetched_line
        return Loop(cycles.entry + vectors * cycles.vector, cycles.row, 0, stall)


def prefetches(problem: Problem, topology: Topology, panel: int) -> Iterator[tuple[int, bool]]:
    """Yields (distance in entries, whether into L2). L2 is for a panel that comes from memory."""
    line = topology.line_bytes
    fetched = -(-panel * problem.itemsize // line) * line
    # Machines with longer cache lines have longer latencies.
    yield max(MIN_PREFETCH, L1_PREFETCH_BYTES * isqrt(line // 64 or 1) // fetched), False
    if problem.cols * panel * problem.itemsize > topology.llc.size_bytes // 8:
        yield min(max(MIN_PREFETCH, L2_PREFETCH_BYTES // fetched), MAX_PREFETCH), True


def _streaming(problem: Problem, topology: Topology, panel: int) -> tuple[bool, ...]:
    """Returns the settings of `stream` to try, the likelier first, since the cost ignores it.
    Non-temporal stores keep Y from evicting X, but need whole lines and therefore whole rows."""
    result_bytes = problem.rows * problem.n * problem.itemsize
    if panel < problem.n or result_bytes <= topology.llc.size_bytes // 4:
        return (False,)
    return (True, False) if coefficients(topology).streaming_pays else (False, True)
