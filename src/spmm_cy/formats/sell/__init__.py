"""SELL (sliced ELLPACK) and its two kernels, for narrow products. sell.h describes the format."""

from dataclasses import replace
from math import ceil
from typing import NamedTuple

from ...analysis.problem import AccessPattern, Problem
from ...core._core import CsrStorage, Schedule, Storage
from ...hardware.machine import Machine
from ..base import Format
from ..coefficients import PerCpu
from ..costs import Loop, row_wise_cost
from ..csr import CsrFormat
from ..reordered_csr import ReorderedCsr
from ._sell import SellStorage, max_gather_width


class Cycles(NamedTuple):
    entry: float  # for each pair of vectors in the panel
    vector: float  # loaded and multiplied
    row: float  # for each pair of vectors
    y_line: float  # from beyond a core's private caches, and out of order within a window
    llc_stall: float  # less than in CSR: eight rows wait together


CYCLES = PerCpu(zen=Cycles(0.3, 0.45, 10.0, 6.8, 0.3), xeon=Cycles(0.87, 0.73, 9.3, 4.8, 0.58))


class Sell(Format):
    name, key = "SELL", "slices"
    summary = "one row has too little work for a core, so several of similar length run together"

    def applies(self, problem: Problem, machine: Machine, panel: int) -> bool:
        """Applies up to two vectors or 64 bytes. At greater widths one row keeps a core busy."""
        return panel * problem.itemsize <= max(64, 2 * machine.vector_bytes)

    def build(self, A: CsrStorage) -> Storage:
        return SellStorage(A, gathers=False)

    def cost(self, schedule: Schedule, problem: Problem, machine: Machine) -> float:
        cycles = CYCLES.on(machine.topology)
        vectors = ceil(schedule.panel * problem.itemsize / machine.vector_bytes)
        pairs, y_bytes = ceil(vectors / 2), problem.rows * problem.n * problem.itemsize
        y_misses = max(0.0, 1 - machine.topology.core_bytes / max(y_bytes, 1))
        entry = pairs * cycles.entry + vectors * cycles.vector
        loop = Loop(entry, pairs * cycles.row, y_misses * cycles.y_line, cycles.llc_stall)
        return row_wise_cost(loop, schedule, problem, machine)

    def access_pattern(self, of_csr: AccessPattern) -> AccessPattern:
        return replace(of_csr, index_bytes=2)


class SellGathers(Sell):
    name, key = "SELL with gathers", "gathers"
    summary = "a row of X is a fraction of a vector, so several rows of similar length share one"
    supersedes = Sell, CsrFormat, ReorderedCsr

    def applies(self, problem: Problem, machine: Machine, panel: int) -> bool:
        widest = max_gather_width(machine.vector_bytes // problem.itemsize)
        # SVE gathers a number at a time, so wider rows of X are better loaded whole.
        return problem.n <= (min(widest, 2) if machine.isa == "sve" else widest)

    def build(self, A: CsrStorage) -> Storage:
        return SellStorage(A, gathers=True)
