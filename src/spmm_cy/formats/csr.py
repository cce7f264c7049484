"""CSR. Its storage and its kernel (core/kernels/csr.c) are in `core`, as `spmm` needs them too."""

from collections.abc import Iterator
from itertools import product
from math import isqrt

from ..analysis.problem import Problem
from ..core._core import CsrStorage, Schedule, Storage
from ..hardware.machine import Machine
from ..hardware.topology import Topology
from .base import Format

L1_PREFETCH_BYTES, L2_PREFETCH_BYTES = 2048, 65536  # of X, kept in flight
MIN_PREFETCH, MAX_PREFETCH = 4, 128  # entries


class CsrFormat(Format):
    name, key = "CSR", "rows"
    summary = "a row at a time, with its accumulators in registers"
    takes_halves = True
    runs_csr_kernel = True

    def applies(self, problem: Problem, machine: Machine, panel: int) -> bool:
        return True

    def schedules(self, plain: Schedule, problem: Problem, machine: Machine) -> Iterator[Schedule]:
        topology, panel = machine.topology, plain.panel
        ways = [(0, False), *(prefetches(problem, topology, panel) if panel > 1 else ())]
        for (ahead, into_l2), stream in product(ways, streaming(problem, topology, panel)):
            yield Schedule(self, panel, plain.packing, ahead, stream, into_l2)

    def build(self, A: CsrStorage) -> Storage:
        A.place()
        return A


def prefetches(problem: Problem, topology: Topology, panel: int) -> Iterator[tuple[int, bool]]:
    """Yields (distance in entries, whether into L2). L2 is for a panel that comes from memory."""
    line = topology.line_bytes
    fetched = -(-panel * problem.x_itemsize // line) * line
    # Machines with longer cache lines have longer latencies.
    yield max(MIN_PREFETCH, L1_PREFETCH_BYTES * isqrt(line // 64 or 1) // fetched), False
    if problem.cols * panel * problem.x_itemsize > topology.llc.size_bytes // 8:
        yield min(max(MIN_PREFETCH, L2_PREFETCH_BYTES // fetched), MAX_PREFETCH), True


def entry_prefetches(problem: Problem, topology: Topology) -> tuple[int, ...]:
    """Returns the settings of `prefetch` to try in a kernel that prefetches only A."""
    size = problem.nnz * (problem.itemsize + 2)
    if size <= topology.core_bytes * topology.cores:
        return (0,)
    return (1, 0) if size > topology.llc.size_bytes // 2 else (0, 1)


def streaming(problem: Problem, topology: Topology, panel: int) -> tuple[bool, ...]:
    """Returns the settings of `stream` to try. Non-temporal stores keep Y from evicting X, but
    need whole lines and therefore whole rows."""
    result_bytes = problem.rows * problem.n * problem.itemsize
    if panel < problem.n or result_bytes <= topology.llc.size_bytes // 4:
        return (False,)
    return False, True
