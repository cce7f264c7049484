"""Strata: groups of rows of similar length, with fixed bounds or bounds learnt from the matrix."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import inf, log
from typing import NamedTuple

# The first paper's: the least and the most entries of a row. Empty rows belong to none.
STRATA: dict[str, tuple[int, float]] = {
    "1_7": (1, 7),
    "8_31": (8, 31),
    "32_127": (32, 127),
    "128_up": (128, inf),
}


class Stratum(NamedTuple):
    shortest: int
    longest: int
    mean: float  # length of its rows
    share: float  # of the matrix's entries


# Both functions take a sorted sample of the entries, each given as the length of its row.


def fixed_strata(lengths: Sequence[int]) -> list[Stratum]:
    return _cut(lengths, [bisect_left(lengths, shortest) for shortest, _ in STRATA.values()])


def learn_strata(lengths: Sequence[int]) -> list[Stratum]:
    """Clusters the logarithms of the lengths by k-means, into as many strata as the paper has."""
    if not lengths:
        return []
    logs, k = list(map(log, lengths)), len(STRATA)
    sums = [0.0, *accumulate(logs)]
    bounds = [logs[0] + (logs[-1] - logs[0]) * i / k for i in range(1, k)]
    starts: list[int] = []
    while starts != (starts := sorted({0, len(logs), *(bisect_right(logs, b) for b in bounds)})):
        centres = [(sums[end] - sums[start]) / (end - start) for start, end in pairwise(starts)]
        bounds = [(low + high) / 2 for low, high in pairwise(centres)]
    return _cut(lengths, starts)


def _cut(lengths: Sequence[int], starts: Sequence[int]) -> list[Stratum]:
    parts = [lengths[start:end] for start, end in pairwise([*starts, len(lengths)]) if start < end]
    return [
        Stratum(p[0], p[-1], len(p) / sum(1 / length for length in p), len(p) / len(lengths))
        for p in parts
    ]
