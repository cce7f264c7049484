"""Blocked SELL, for matrices in which a band of rows uses each of its columns many times.
blocked_sell.h describes the format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, exp, prod

import numpy as np
from scipy.sparse import csr_array

from ...analysis.problem import Problem
from ...core._core import CsrStorage, Schedule, Storage
from ...core.sparse import Array
from ...hardware.machine import Machine
from ...perfmodel.features import AccessPattern
from ..bands import band_count
from ..base import Format, copies_only_if_needed
from ..csr import CsrFormat
from ._blocked_sell import MAX_BLOCK_BYTES, MIN_SEGMENT_LENGTH, BlockedSellStorage, UnsortedRow

MIN_PANEL_BYTES, MAX_VECTORS = 16, 4
L1_SHARE, L2_SHARE = 3 / 4, 5 / 8  # that a block takes; A and the sums pass through the rest
MIN_BAND_ROWS, MAX_BAND_ROWS = 256, 4096
MIN_LENGTH = 4  # of the rows, on average
MIN_REUSE = 4  # entries for each row of X that is copied
MAX_TASK_COLUMNS, MAX_BAND_ENTRIES = 512, 1 << 22  # so that Ctrl-C need not wait long for a task


@dataclass(frozen=True)
class BlockedSell(Format):
    """Each panel width and machine has an instance of its own, which `schedules` makes."""

    name, key, calibrated_as = "blocked SELL", "blocked", CsrFormat.key
    summary = "bands of rows copy the rows of X that they use, in blocks that fit L1 or L2"
    takes_halves = True

    panel: int = 16  # columns of X
    small_block: int = 384  # columns of A
    large_block: int = 2048
    band_rows: int = MAX_BAND_ROWS
    cpus: int = 1

    def applies(self, problem: Problem, machine: Machine, panel: int) -> bool:
        return problem.n > 1 and problem.nnz >= MIN_LENGTH * max(problem.rows, 1)

    def schedules(self, plain: Schedule, problem: Problem, machine: Machine) -> Iterator[Schedule]:
        if copies_only_if_needed(plain, problem):
            sized = _sized(plain.panel, problem.itemsize, machine)
            if prod(sized._bands_and_columns(problem)) * MIN_REUSE <= problem.nnz:
                yield Schedule(sized, min(plain.panel, MAX_TASK_COLUMNS), plain.packing)

    def build(self, A: CsrStorage) -> Storage:
        bands = self._bands(A.rows, A.nnz)
        sizes = self.panel, bands, 2 * self.band_rows, self.small_block, self.large_block
        try:
            return BlockedSellStorage(A, *sizes)
        except UnsortedRow:
            origins = np.arange(A.nnz, dtype=np.int32)
            by_column = csr_array((origins, A.indices.copy(), A.indptr), shape=(A.rows, A.cols))
            by_column.sort_indices()
            origins, indices = by_column.data, by_column.indices.astype(np.int32, copy=False)
            source = CsrStorage(A.indptr, indices, A.values[origins], A.cols, A.max_row_length)
            return SortedStorage(BlockedSellStorage(source, *sizes), origins)

    def access_pattern(self, of_csr: AccessPattern, problem: Problem) -> AccessPattern:
        bands, columns = self._bands_and_columns(problem)
        length, blocks = problem.nnz / problem.rows, ceil(columns / self.small_block)
        if length < MIN_SEGMENT_LENGTH * blocks:
            blocks = ceil(columns / self.large_block)
        return of_csr._replace(
            share=max(of_csr.share, ceil(bands / of_csr.threads) / bands),
            loads=columns * bands / problem.nnz,
            buffer_bytes=columns / blocks * self.panel * problem.itemsize,
            loops=max(min(blocks, 2), blocks * (1 - exp(-length / blocks))),
            index_bytes=2,
        )

    def _bands(self, rows: int, nnz: int) -> int:
        wanted = max(rows / self.band_rows, nnz / MAX_BAND_ENTRIES)
        return min(band_count(wanted, self.cpus), max(rows, 1))

    def _bands_and_columns(self, problem: Problem) -> tuple[int, float]:
        """Returns the number of bands, and an estimate of the columns that each uses."""
        assert problem.profile is not None
        bands, reuse = self._bands(problem.rows, problem.nnz), problem.profile.locality.rows
        used = min(problem.cols, reuse.first_uses * problem.nnz)
        return bands, max(1, min(used, reuse.footprint(problem.nnz / bands)))


def _sized(n: int, itemsize: int, machine: Machine) -> BlockedSell:
    topology = machine.topology
    size = min(itemsize << (n - 1).bit_length(), MAX_VECTORS * machine.vector_bytes)
    size = 1 << max(size, MIN_PANEL_BYTES).bit_length() - 1
    l2 = topology.private_cache or topology.llc
    own = min(l2.size_bytes * topology.l1.shared_by // l2.shared_by, MAX_BLOCK_BYTES)
    large = max(1, int(L2_SHARE * own / size))
    small = min(max(1, int(L1_SHARE * topology.l1.size_bytes / size)), large)
    rows = min(max(MIN_BAND_ROWS, own // 2 // size), MAX_BAND_ROWS)
    return BlockedSell(size // itemsize, small, large, rows, topology.all_cpus)


class SortedStorage(Storage):
    """Wraps the storage of a matrix whose rows had to be sorted. Entry j was at origins[j]."""

    def __init__(self, inner: Storage, origins: Array) -> None:
        super().__init__(inner)
        self.share_kernel(inner)
        self.inner, self.origins = inner, origins

    @property
    def first_rows(self) -> Sequence[int]:
        return self.inner.first_rows

    @property
    def nbytes(self) -> int:
        return self.inner.nbytes + self.origins.nbytes

    def with_values(self, values: Array) -> Storage:
        return SortedStorage(self.inner.with_values(values[self.origins]), self.origins)

    def arrays(self) -> tuple[Array, Array, Array]:
        indptr, *by_column = self.inner.arrays()
        indices, values = map(np.empty_like, by_column)
        indices[self.origins], values[self.origins] = by_column
        return indptr, indices, values
