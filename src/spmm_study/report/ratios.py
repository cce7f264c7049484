"""Ratios of times, and how far to trust them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Even the extremes of fewer rounds hold the median less than nine times in ten.
MIN_ROUNDS = 5
RESAMPLES = 2000


class Ratio(NamedTuple):
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


def speedup(theirs: NDArray[np.float64], ours: NDArray[np.float64]) -> Ratio:
    """Their median time over ours, with a 95% interval from resampling whole rounds.

    Both times of a round are drawn together, so drift that slows both cancels.
    """
    value = float(np.median(theirs) / np.median(ours))
    rounds = min(len(theirs), len(ours))
    if rounds < MIN_ROUNDS:
        return Ratio(value)
    drawn = np.random.default_rng(0).integers(rounds, size=(RESAMPLES, rounds))
    resampled = np.median(theirs[drawn], axis=1) / np.median(ours[drawn], axis=1)
    low, high = np.quantile(resampled, [0.025, 0.975])
    return Ratio(value, float(low), float(high))


def geometric_mean(ratios: Iterable[float]) -> float:
    """Of those that exist; NaN if none does."""
    logs = [np.log(ratio) for ratio in ratios if ratio > 0]
    return float(np.exp(np.mean(logs))) if logs else np.nan
