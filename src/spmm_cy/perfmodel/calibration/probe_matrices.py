"""Synthetic matrices for calibration: probes that each isolate a cost, and a held-out set."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ...hardware.topology import Topology
from ..features import levels

FLOAT = 4


class ProbeMatrix(NamedTuple):
    rows: int
    cols: int
    length: int  # of a row; on average, if they are ragged
    ragged: bool = False
    band: int = 0  # the width of the band of columns at the diagonal, or 0 for anywhere
    skewed: bool = False  # some columns are used far more than others

    def make(self) -> csr_array:
        rng = np.random.default_rng(0)
        lengths = np.full(self.rows, self.length)
        if self.ragged:
            lengths += rng.integers(-(2 * self.length // 3), 2 * self.length // 3 + 1, self.rows)
        indptr = np.r_[0, np.cumsum(lengths)].astype(np.int32)
        indices = rng.integers(self.band or self.cols, size=indptr[-1], dtype=np.int32)
        if self.skewed:
            rank = (self.cols * rng.random(len(indices), np.float32) ** 4).astype(np.int32)
            indices = rng.permutation(self.cols).astype(np.int32)[rank % self.cols]
        if self.band:
            indices += np.repeat(np.arange(self.rows, dtype=np.int32), lengths)
            indices %= self.cols
        values = np.full(len(indices), 0.5, np.float32)
        return csr_array((values, indices, indptr), shape=(self.rows, self.cols))


def probe_matrices(
    topology: Topology, n: int, threads: int, max_bytes: float
) -> dict[ProbeMatrix, bool]:
    """Maps each probe to whether it is among the few that every setting is timed on."""
    l1, private, shared, llc = levels(topology, threads)
    row_bytes, workers = n * FLOAT, max(2, threads)
    entries = workers * 60_000 // (1 + n // 16)  # some tens of microseconds
    near = max(4, int(l1.size / 4 / row_bytes))  # columns whose X stays in L1
    beyond = min(2 * llc.size, max_bytes)

    def rows(length: int) -> int:
        return max(workers * 8, min(entries // length, int(workers * private.size / 4 / row_bytes)))

    probes = {
        ProbeMatrix(max(workers * 8, 1000 * workers // (1 + n // 8)), near, 12): False
    }  # isolates the cost of a call
    for length in (1, 5, 16, 64, 256):
        probes[ProbeMatrix(rows(length), near, length, ragged=length > 16)] = length in (5, 16, 256)
    probes[ProbeMatrix(min(rows(8), 2500 * threads), near, 8, ragged=True)] = False
    for length in (3, 12):
        many = min(workers * 90_000 // length, int(shared.size / 2 / row_bytes))
        probes[ProbeMatrix(many, near, length, ragged=True)] = length == 3

    sizes = private.size / 4, 3 * private.size, 1.5 * shared.size, 2 * beyond
    for size in sorted({min(size, 2 * beyond) for size in sizes}):
        # Take enough entries to use every line three times or, from memory, to flush the LLC.
        touched = min(3 * size, beyond) / max(row_bytes, topology.line_bytes)
        cols = max(1, int(size / row_bytes))
        probes[ProbeMatrix(max(rows(24), int(touched / 24)), cols, 24)] = size != 1.5 * shared.size
    for size in (private.size, shared.size):
        cols = max(1, min(int(min(size, beyond) / row_bytes), 1 << 17))
        probes[ProbeMatrix(max(rows(12), cols // 2), cols, 12, ragged=True, skewed=True)] = False

    for size in (shared.size / 2, 2 * shared.size, beyond):
        for length in (3, 24):
            count = int(min(size * llc.copies, max_bytes) / (8 * length + 4 + 2 * row_bytes))
            if length > 3 or n >= 4:  # or its rows would be very many, and tell nothing new
                shape = ProbeMatrix(count, count, length, ragged=length == 3, band=32 * length)
                probes[shape] = length == 3 and size == 2 * shared.size
    return probes


def held_out(scale: float) -> Iterator[csr_array]:
    """Yields imitations of real matrices. They are never fitted: their errors set the interval."""
    rng = np.random.default_rng(1)

    def matrix(row: NDArray[Any], col: NDArray[Any], rows: int, cols: int) -> csr_array:
        places = row.astype(np.int32), (col % cols).astype(np.int32)
        return csr_array((np.full(len(row), 0.5, np.float32), places), shape=(rows, cols))

    def some(size: int) -> int:
        return max(64, int(size * scale))

    size = some(25_000)  # a social graph: hubs among rows and columns alike
    ends = (size * rng.random((2, 12 * size)) ** 3).astype(int)
    yield matrix(ends[0], ends[1], size, size)

    size = some(60_000)  # an irregular mesh in three dimensions
    row = rng.integers(size, size=15 * size)
    steps = rng.integers(-1, 2, (3, len(row)))
    yield matrix(row, row + np.array([1, 40, 1600]) @ steps, size, size)

    size = some(90_000)  # roads: two or three neighbours, mostly near
    row = rng.integers(size, size=size * 5 // 2)
    yield matrix(row, row + (20 * rng.standard_cauchy(len(row))).astype(int), size, size)

    nodes = some(1200)  # finite elements: dense blocks of 3 x 3, near the diagonal
    node = rng.integers(nodes, size=(14 * nodes, 1))
    other = node + rng.integers(-40, 41, node.shape)
    row, col = 3 * node + np.arange(9) // 3, 3 * other + np.arange(9) % 3
    yield matrix(row.ravel(), col.ravel(), 3 * nodes, 3 * nodes)

    size = some(1000)  # pruned weights
    row, col = np.nonzero(rng.random((size, 1500)) < 0.2 * rng.random((size, 1)) + 0.05)
    yield matrix(row, col, size, 1500)
