"""Row-band COO, for a large, narrow X that is used at random. row_band_coo.h describes it."""

from collections.abc import Iterator

from ...analysis.problem import Problem
from ...core._core import CsrStorage, Schedule, Storage
from ...hardware.machine import Machine
from ...hardware.topology import Topology
from ...perfmodel.features import AccessPattern
from ..base import Format, copies_only_if_needed
from ..sell import SellGathers
from ._row_band_coo import RowBandStorage

MAX_WIDTH = 2  # columns; a wider X uses enough of each line when it is gathered
BANDS_PER_CORE = 4
FEW_COLUMNS = 32768  # a narrow X of no more rows stays in cache, however it is used


class RowBandCoo(Format):
    name, key = "row-band COO", "sweeps"
    summary = "gathering X would miss the cache, so bands of rows read it from end to end"
    calibrated_as = SellGathers.key  # which has no loop over a row either

    def __init__(self, band_rows: int = 4096) -> None:
        self.band_rows = band_rows  # on average; their part of Y stays in or next to L1

    def applies(self, problem: Problem, machine: Machine, panel: int) -> bool:
        """Requires enough bands for all cores, each with more entries than X has cache lines."""
        return (
            problem.cols > FEW_COLUMNS
            and problem.n <= MAX_WIDTH
            and problem.cols * problem.row_bytes > machine.topology.core_bytes / 4
            and problem.rows >= self.band_rows * BANDS_PER_CORE * machine.topology.all_cpus
            and self._lines_per_entry(problem, machine.topology) <= 1
            # Entries of a row that lie close together would follow each other, and each wait for Y.
            and (not problem.profile or problem.profile.locality.apart > 0.75)
        )

    def schedules(self, plain: Schedule, problem: Problem, machine: Machine) -> Iterator[Schedule]:
        """X streams by once for each band, so it is copied only if it has to be."""
        if copies_only_if_needed(plain, problem):
            yield plain

    def build(self, A: CsrStorage) -> Storage:
        return RowBandStorage(A, self.band_rows)

    def access_pattern(self, of_csr: AccessPattern, problem: Problem) -> AccessPattern:
        return of_csr._replace(band=self.band_rows, length_changes=0)

    def _lines_per_entry(self, problem: Problem, topology: Topology) -> float:
        """Returns the cache lines of X read per entry, if every band streams all of X."""
        lines = problem.cols * problem.row_bytes / topology.line_bytes
        return lines * problem.rows / self.band_rows / max(problem.nnz, 1)
