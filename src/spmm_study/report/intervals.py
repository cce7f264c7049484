"""Statistics with their 95% confidence intervals."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

# With fewer rounds, even their whole range covers the median less than nine times in ten.
MIN_ROUNDS = 5
RESAMPLES = 2000


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def of(cls, draws: Any) -> Self:
        """Summarises Monte Carlo draws, of which the first is the measurement, or one number."""
        draws = np.atleast_1d(draws).astype(float)
        low, high = np.quantile(draws, [0.025, 0.975], method="nearest")
        value = draws[0]  # a maximum's draws can all lie above it
        return cls(float(value), float(min(low, value)), float(max(high, value)))


def speedup(baseline: NDArray[np.float64], ours: NDArray[np.float64]) -> Estimate:
    """The ratio of the median times, with a bootstrap interval.

    Both times of a round are resampled together, so drift that slows both cancels.
    """
    value = float(np.median(baseline) / np.median(ours))
    rounds = min(len(baseline), len(ours))
    if rounds < MIN_ROUNDS:
        return Estimate(value)
    drawn = np.random.default_rng(0).integers(rounds, size=(RESAMPLES, rounds))
    resampled = np.median(baseline[drawn], axis=1) / np.median(ours[drawn], axis=1)
    return Estimate(value, *np.quantile(resampled, [0.025, 0.975]))


def wilson(events: pd.Series, trials: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The Wilson interval of each share. SciPy has it too, but scipy.stats is slow to import."""
    z = ndtri(0.975)
    margin = z * (events * (trials - events) / trials + z * z / 4) ** 0.5
    low, high = ((events + z * z / 2 + side * margin) / (trials + z * z) for side in (-1, 1))
    return low.where(events > 0, 0.0), high.where(events < trials, 1.0)


def geometric_mean(ratios: pd.Series) -> float:
    """Ignores missing ratios, and returns NaN if all are missing."""
    return float(np.exp(np.log(ratios[ratios > 0].astype(float)).mean()))
