"""Row-band COO, for a large, narrow X that is used at random. row_band_coo.h describes it."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import Any

from ...analysis.problem import AccessPattern, Problem
from ...analysis.reuse import PLAN_SAMPLES, Reuse
from ...core._core import CsrStorage, Packing, Schedule, Storage
from ...hardware.machine import Machine
from ...hardware.topology import Topology
from ..base import Format
from ..coefficients import coefficients
from ..sell import SellGathers
from ._row_band_coo import RowBandStorage

MAX_WIDTH = 2  # columns; a wider X uses enough of each line when it is gathered
BANDS_PER_CORE = 4
LINE_BLOCK = 16  # rows of the narrowest X in a usual cache line
FEW_COLUMNS = 32768  # a narrow X of no more rows stays in cache, however it is used

# Cycles, as set on a Zen 4.
ENTRY = 1.5  # per entry and column, in excess of another format whose X is in L1
L1_MISS = 1.5  # of a gathered row of X, which is a small part of its line
PRIVATE_CACHE_MISS = 3.3  # in addition to L1_MISS


class RowBandCoo(Format):
    name, key = "row-band COO", "sweeps"
    summary = "gathering X would miss the cache, so bands of rows read it from end to end"
    calibrated_as = SellGathers.key  # which has no loop over a row either

    def __init__(self, band_rows: int = 4096) -> None:
        self.band_rows = band_rows  # on average; their part of Y stays in or next to L1

    def analyse(self, A: CsrStorage) -> dict[str, Any]:
        if A.cols <= FEW_COLUMNS:
            return {}
        lines = Reuse.of(A.indices, A.cols, samples=PLAN_SAMPLES, block=LINE_BLOCK)
        return {"line_reuse": lines.to_dict()}

    def applies(self, problem: Problem, machine: Machine, panel: int) -> bool:
        """Requires enough bands for all cores, each with more entries than X has cache lines."""
        return (
            "line_reuse" in problem.analyses
            and problem.n <= MAX_WIDTH
            and problem.rows >= self.band_rows * BANDS_PER_CORE * machine.topology.all_cpus
            and self._lines_per_entry(problem, machine.topology) <= 1
        )

    def schedules(self, plain: Schedule, problem: Problem, machine: Machine) -> Iterator[Schedule]:
        """X streams by once for each band, so it is copied only if it has to be."""
        if plain.packing is (Packing.SHARED if problem.strided else Packing.DIRECT):
            yield plain

    def build(self, A: CsrStorage) -> Storage:
        return RowBandStorage(A, self.band_rows)

    def cost(self, schedule: Schedule, problem: Problem, machine: Machine) -> float:
        """Returns 0 or infinity, since its coefficients give only the difference from gathering X.
        It adds every product to Y in memory, which pays only if that saves many misses of X."""
        topology, cycles = machine.topology, coefficients(machine.topology)
        l1, private = (
            cycles.private_cache_share * cache.size_bytes / (LINE_BLOCK * problem.row_bytes)
            for cache in (topology.l1, topology.private_cache or topology.l1)
        )
        misses = Reuse.from_dict(problem.analyses["line_reuse"]).misses
        # A streams through the same cache, so random uses of X begin to miss it early.
        saved = (
            misses(l1) * L1_MISS + (misses(private / 3) + misses(private)) / 2 * PRIVATE_CACHE_MISS
        )
        spent = problem.n * ENTRY + self._lines_per_entry(problem, topology) * cycles.llc_line
        return 0 if saved > spent else inf

    def reuse(self, problem: Problem) -> Reuse | None:
        return None

    def access_pattern(self, of_csr: AccessPattern) -> AccessPattern:
        return replace(of_csr, band=self.band_rows)

    def _lines_per_entry(self, problem: Problem, topology: Topology) -> float:
        """Returns the cache lines of X read per entry, if every band streams all of X."""
        lines = problem.cols * problem.row_bytes / topology.line_bytes
        return lines * problem.rows / self.band_rows / max(problem.nnz, 1)
