"""Blocked SELL, for matrices in which a band of rows uses each of its columns many times.
blocked_sell.h describes the format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, exp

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
MIN_REUSE = 4  # entries for each row of X that is copied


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
        return problem.nnz >= MIN_REUSE * problem.rows and problem.n > 1

    def schedules(self, plain: Schedule, problem: Problem, machine: Machine) -> Iterator[Schedule]:
        if copies_only_if_needed(plain, problem):
            sized = _sized(plain.panel, problem.itemsize, machine)
            if sized._band_columns(problem) * sized._bands(problem) * MIN_REUSE <= problem.nnz:
                yield Schedule(sized, plain.panel, plain.packing)

    def build(self, A: CsrStorage) -> Storage:
        sizes = self.panel, self.band_rows, self.small_block, self.large_block
        try:
            return BlockedSellStorage(A, *sizes)
        except UnsortedRow:
            origins = np.arange(A.nnz, dtype=np.int32)
            by_column = csr_array((origins, A.indices.copy(), A.indptr), shape=(A.rows, A.cols))
            by_column.sort_indices()
            origins, indices = by_column.data, by_column.indices.astype(np.int32, copy=False)
            source = CsrStorage(A.indptr, indices, A.values[origins], A.cols, A.max_row_length)
            source.cpus = A.cpus
            return SortedStorage(BlockedSellStorage(source, *sizes), origins)

    def access_pattern(self, of_csr: AccessPattern, problem: Problem) -> AccessPattern:
        bands, columns = self._bands(problem), self._band_columns(problem)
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

    def _bands(self, problem: Problem) -> int:
        return min(band_count(problem.rows / self.band_rows, self.cpus), max(problem.rows, 1))

    def _band_columns(self, problem: Problem) -> float:
        """Estimates how many columns a band uses."""
        if problem.profile is None:
            return problem.cols
        reuse = problem.profile.locality.rows
        used = min(problem.cols, reuse.first_uses * problem.nnz)
        return max(1, min(used, reuse.footprint(problem.nnz / self._bands(problem))))


def _sized(n: int, itemsize: int, machine: Machine) -> BlockedSell:
    topology = machine.topology
    size = min(itemsize << (n - 1).bit_length(), MAX_VECTORS * machine.vector_bytes)
    size = 1 << max(size, MIN_PANEL_BYTES).bit_length() - 1
    l2 = topology.private_cache or topology.llc
    own = min(l2.size_bytes * topology.l1.shared_by // l2.shared_by, MAX_BLOCK_BYTES)
    small, large = int(L1_SHARE * topology.l1.size_bytes), int(L2_SHARE * own)
    rows = min(max(MIN_BAND_ROWS, own // 2 // size), MAX_BAND_ROWS)
    blocks = (max(1, min(block, large) // size) for block in (small, large))
    return BlockedSell(size // itemsize, *blocks, rows, topology.all_cpus)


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
