"""Reuse distances of the rows of X, which decide the cache level that serves each load."""

from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from math import log2
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _reuse

STEPS = 4  # in an octave of capacity
CAPACITIES = 2.0 ** (np.arange(40 * STEPS) / STEPS)
GROWTH = np.diff(CAPACITIES, prepend=0)
MIN_SAMPLES, MAX_SAMPLES, ENTRIES_PER_SAMPLE = 3072, 32768, 384
MIN_BLOCKS = 32  # the fewest blocks to sample, however often each is used
CLOSE_RATE, STRETCHES, STRETCH_SAMPLES = 1 / 8, 4, 512
LATELY = 32  # blocks: about as many streams as a hardware prefetcher follows
BLOCK = 16  # rows of the narrowest X in a usual cache line


@dataclass(frozen=True)
class Reuse:
    """The miss ratio of a least-recently-used cache against its capacity, for a stream of columns.

    Following every use of a sample of the columns, and scaling their distances up, gives the whole
    curve at a small cost (Waldspurger et al.'s SHARDS). A thin sample cannot resolve short
    distances, so those come from a dense sample of a few short stretches of the stream.
    """

    first_uses: float  # the share of entries that meet a column for the first time
    beyond: tuple[float, ...]  # the share that meet it again after more than CAPACITIES[i] others

    @classmethod
    def of(cls, indices: NDArray[Any], cols: int, *, samples: int, block: int = 1) -> Self:
        """Samples the curve. `block` columns (a power of two) count as one, as in a cache line."""
        rate = min(1.0, max(samples / max(len(indices), 1), MIN_BLOCKS * block / max(cols, 1)))
        blocks, read = _reuse.sample_blocks(indices, int(log2(block)), rate, 2 * samples)
        distances = np.sort(_reuse.stack_distances(blocks))
        # Whether a hub column is sampled changes the count of hits, but hardly that of misses.
        expected = max(read * rate, 1.0)
        first_uses = int(np.searchsorted(distances, 0)) / expected
        beyond = (len(distances) - np.searchsorted(distances, CAPACITIES * rate)) / expected
        first_uses = min(first_uses, 1.0, cols / block / max(len(indices), 1))
        if rate < (close_rate := min(1.0, block * CLOSE_RATE)) / 4:
            close, reach = _close_misses(indices, block, close_rate)
            seen, resolved = CAPACITIES.searchsorted([reach, 2 / rate])
            known = np.r_[: min(seen + 1, resolved), resolved : len(CAPACITIES)]
            beyond[:resolved] = np.maximum(close[:resolved] - first_uses, beyond[resolved])
            beyond = np.interp(range(len(CAPACITIES)), known, beyond[known])
        curve = np.minimum(beyond[: np.count_nonzero(beyond)], 1 - first_uses).round(5)
        return cls(first_uses, tuple(curve.tolist()))

    @classmethod
    def of_random(cls, cols: float, nnz: int) -> Self:
        """Returns the curve of columns that are drawn at random."""
        first_uses = min(1.0, cols / max(nnz, 1))
        held = CAPACITIES[: CAPACITIES.searchsorted(cols)]
        return cls(first_uses, tuple(((1 - first_uses) * (1 - held / cols)).tolist()))

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        return cls(fields["first_uses"], tuple(fields["beyond"]))

    def extended_by(self, whole: "Reuse") -> "Reuse":
        """Takes this for the start of a better order of `whole`. Most of the columns that it meets
        first would have been met before in the full order, at distances as random as `whole`'s."""
        late = max(0, self.first_uses - whole.first_uses) / max(whole.misses(1), 1e-9)
        pairs = zip_longest(self.beyond, whole.beyond, fillvalue=0.0)
        return Reuse(whole.first_uses, tuple(round(near + late * far, 5) for near, far in pairs))

    def footprint(self, entries: float) -> float:
        """Returns how many columns a stretch of that many entries uses. It meets new ones at the
        rate at which a cache of those so far would miss (Xiang et al.'s footprint theory)."""
        return float(np.interp(entries, self._entries_to_fill, CAPACITIES))

    @cached_property
    def _entries_to_fill(self) -> NDArray[np.float64]:
        misses = np.full(len(CAPACITIES), max(self.first_uses, 1e-9))
        misses[: len(self.beyond)] += self.beyond
        return np.cumsum(GROWTH / misses)

    def misses(self, capacity: float) -> float:
        """Returns the fraction of entries that are capacity misses in a cache of that many rows."""
        place = int(STEPS * log2(capacity)) if capacity > 1 else 0
        return self._smooth[place] if place < len(self._smooth) else 0.0

    @cached_property
    def _smooth(self) -> list[float]:
        """Averages over an octave. No real cache is LRU: its misses begin early and grow slowly."""
        curve = [*self.beyond[:1], *self.beyond[:1], *self.beyond, 0, 0, 0, 0]
        return [(a + b + c) / 3 for a, b, c in zip(curve, curve[2:], curve[4:], strict=False)]


def _close_misses(indices: NDArray[Any], block: int, rate: float) -> tuple[NDArray[Any], float]:
    """Returns the miss ratios at CAPACITIES, first uses included, and the capacity up to which they
    hold. The first half of each stretch only warms the cache."""
    half, shift = int(STRETCH_SAMPLES / rate / 2), int(log2(block))
    measured, warm_blocks = [], 0
    for middle in np.arange(1, 2 * STRETCHES, 2) * len(indices) // (2 * STRETCHES):
        halves = indices[max(0, middle - half) : middle], indices[middle : middle + half]
        warm, rest = (_reuse.sample_blocks(each, shift, rate, half)[0] for each in halves)
        distances = _reuse.stack_distances(np.concatenate([warm, rest]))
        measured.append(distances[len(warm) :].view(np.uint32))  # a first use is the farthest
        warm_blocks += int(np.count_nonzero(distances[: len(warm)] < 0))
    ordered = np.sort(np.concatenate(measured))
    misses = len(ordered) - ordered.searchsorted(np.minimum(CAPACITIES * rate, 2**31))
    return misses / (STRETCHES * half * rate), warm_blocks / STRETCHES / rate


@dataclass(frozen=True)
class Locality:
    """The reuse of single rows of X, and of blocks of BLOCK adjacent rows. Where a block misses far
    less often than its rows do, X is read in runs, which the hardware prefetches."""

    rows: Reuse
    blocks: Reuse

    @classmethod
    def of(cls, indices: NDArray[Any], cols: int) -> Self:
        samples = min(max(MIN_SAMPLES, len(indices) // ENTRIES_PER_SAMPLE), MAX_SAMPLES)
        return cls(*(Reuse.of(indices, cols, samples=samples, block=size) for size in (1, BLOCK)))

    @classmethod
    def of_random(cls, cols: int, nnz: int) -> Self:
        return cls(*(Reuse.of_random(max(cols / size, 1), nnz) for size in (1, BLOCK)))

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        return cls(Reuse.from_dict(fields["rows"]), Reuse.from_dict(fields["blocks"]))

    def extended_by(self, whole: "Locality") -> "Locality":
        return Locality(self.rows.extended_by(whole.rows), self.blocks.extended_by(whole.blocks))

    def to_dict(self) -> dict[str, Any]:
        return {
            name: {"first_uses": reuse.first_uses, "beyond": list(reuse.beyond)}
            for name, reuse in (("rows", self.rows), ("blocks", self.blocks))
        }

    @cached_property
    def scattered(self) -> float:
        """The share of the rows not used lately that have no neighbour used lately either."""
        by_row = self.rows.misses(LATELY * BLOCK) + self.rows.first_uses
        by_block = self.blocks.misses(LATELY) + self.blocks.first_uses
        return min(1.0, by_block / by_row) if by_row else 0.0

    @property
    def apart(self) -> float:
        """The share of the entries that lie in another block than the few before them."""
        return self.blocks.misses(4) + self.blocks.first_uses

    def disjoint(self, nnz: int) -> float:
        """Estimates how far threads use different rows of X: 1 in a band, and 0 at random. It is
        the share of reuses that come before an eighth of the other columns have been used."""
        used, reuses = self.blocks.first_uses * nnz, 1 - self.blocks.first_uses
        return max(0.0, 1 - 8 / 7 * self.blocks.misses(used / 8) / reuses) if reuses else 1.0
