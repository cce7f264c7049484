"""Reuse distances of the rows of X, which decide the cache level that serves each load."""

from bisect import bisect_right
from dataclasses import dataclass
from math import log2
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _reuse

CAPACITIES = (2.0 ** np.arange(0, 40, 0.25)).tolist()
PLAN_SAMPLES = 4096  # enough to choose a schedule by
MIN_BLOCKS = 32  # the fewest blocks to sample, however often each is used


@dataclass(frozen=True)
class Reuse:
    """The miss ratio of a least-recently-used cache against its capacity, for a stream of columns.

    Following every use of a sample of the columns, and scaling their distances up, gives the whole
    curve at a small cost (Waldspurger et al.'s SHARDS).
    """

    first_uses: float  # the share of entries that meet a column for the first time
    beyond: tuple[float, ...]  # the share that meet it again after more than CAPACITIES[i] others

    @classmethod
    def of(cls, indices: NDArray[Any], cols: int, *, samples: int, block: int = 1) -> Self:
        """Samples the curve. `block` columns (a power of two) count as one, as in a cache line."""
        rate = min(1.0, max(samples / max(len(indices), 1), MIN_BLOCKS * block / max(cols, 1)))
        blocks, read = _reuse.sample_blocks(indices, int(log2(block)), rate, 4 * samples)
        distances = np.sort(_reuse.stack_distances(blocks))
        # Whether a hub column is sampled changes the count of hits, but hardly that of misses.
        expected = max(read * rate, 1.0)
        first_uses = int(np.searchsorted(distances, 0)) / expected
        limits = np.multiply(CAPACITIES, rate)
        beyond = (len(distances) - np.searchsorted(distances, limits)) / expected
        first_uses = min(first_uses, 1.0, cols / block / max(len(indices), 1))
        curve = np.minimum(beyond[: np.count_nonzero(beyond)], 1 - first_uses).round(5)
        return cls(first_uses, tuple(curve.tolist()))

    def to_dict(self) -> dict[str, Any]:
        return {"first_uses": self.first_uses, "beyond": list(self.beyond)}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        return cls(fields["first_uses"], tuple(fields["beyond"]))

    def misses(self, capacity: float) -> float:
        """Returns the fraction of entries that are capacity misses in a cache of that many rows."""
        place = max(0, bisect_right(CAPACITIES, capacity) - 1)
        return self.beyond[place] if place < len(self.beyond) else 0.0
