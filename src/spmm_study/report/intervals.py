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
Z = ndtri(0.975)
# What two jobs differ by even if each is steady, as a share: their arrays lie in other pages.
MIN_NOISE = 0.03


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


def speedup(baseline: Any, ours: Any) -> Estimate:
    """The ratio of two points' median times, on one machine.

    If one job timed both, the interval is a bootstrap's. Both times of a round are resampled
    together, so drift that slows both cancels.
    """
    if pd.notna(ours.started) and baseline.started != ours.started:
        return between_jobs(baseline, ours, drift=baseline.control_seconds / ours.control_seconds)
    value, rounds = baseline.seconds / ours.seconds, min(baseline.rounds, ours.rounds)
    if rounds < MIN_ROUNDS:
        return Estimate(value)
    drawn = np.random.default_rng(0).integers(rounds, size=(RESAMPLES, rounds))
    resampled = np.median(baseline.samples[drawn], axis=1) / np.median(ours.samples[drawn], axis=1)
    return Estimate(value, *np.quantile(resampled, [0.025, 0.975]))


def between_jobs(baseline: Any, ours: Any, drift: float = 1, noise: float = 0) -> Estimate:
    """The ratio of the median times of two points that were not interleaved.

    `drift` is the machine's own speed-up between the jobs. It may or may not have reached these
    points, so the interval covers both. `noise` is the deviation of a rerun's log ratio.
    """
    value = baseline.seconds / ours.seconds
    errors = (_error_of_median(np.log(point.samples)) for point in (baseline, ours))
    margin = math.exp(Z * math.hypot(max(noise, MIN_NOISE), *errors))
    ends = value, value / drift
    low = 0 if baseline.disturbed else min(ends) / margin  # it may have been any amount too slow
    return Estimate(value, low, math.inf if ours.disturbed else max(ends) * margin)


def _error_of_median(samples: NDArray[np.float64]) -> float:
    return robust_deviation(samples - np.median(samples)) * math.sqrt(math.pi / 2 / len(samples))


def robust_deviation(residuals: Any, share: float = 0.75) -> float:
    """Estimates a standard deviation from the range that holds this share of the residuals.
    A median's own residual is no evidence, and is left out."""
    sizes = np.abs(residuals[residuals != 0])
    return float(np.quantile(sizes, share) / ndtri((1 + share) / 2)) if len(sizes) else 0.0


def wilson(events: pd.Series, trials: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The Wilson interval of each share. SciPy has it too, but scipy.stats is slow to import."""
    margin = Z * (events * (trials - events) / trials + Z * Z / 4) ** 0.5
    low, high = ((events + Z * Z / 2 + side * margin) / (trials + Z * Z) for side in (-1, 1))
    return low.where(events > 0, 0.0), high.where(events < trials, 1.0)


def geometric_mean(ratios: pd.Series) -> float:
    """Ignores missing ratios, and returns NaN if all are missing."""
    return float(np.exp(np.log(ratios[ratios > 0].astype(float)).mean()))
