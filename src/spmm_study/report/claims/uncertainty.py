"""The uncertainty of a claim's measurement, by Monte Carlo from the spread of its rounds.

Every time is drawn again from Student's t on its logarithm, and the formula is evaluated on each
draw. Resampling the rounds themselves would be too narrow: it never leaves the range of three.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

DRAWS = 4000  # the first is the measurement itself


def error_factors(samples: ArrayLike, statistic: str) -> NDArray[np.float64]:
    """For each draw, a factor by which that statistic of the samples may be off.

    All points weigh their rounds alike, so a ratio of two gets the interval of a paired t-test:
    drift that slows both cancels.
    """
    logs = np.log(np.asarray(samples, dtype=float))
    rounds = len(logs)
    if np.ptp(logs) == 0:
        return np.ones(DRAWS)
    # Standard errors, in standard deviations of one round. That of the best hardly falls with more.
    error = {"mean": rounds**-0.5, "median": 1.25 * rounds**-0.5, "best": 0.75}[statistic]
    factors: NDArray[np.float64] = np.exp(np.clip(error * _weights(rounds) @ logs, -20, 20))
    return factors


@cache
def _weights(rounds: int) -> NDArray[np.float64]:
    """Each row, dotted with any samples, gives their standard deviation times a Student's t."""
    rng = np.random.default_rng(0)
    normal = rng.standard_normal((DRAWS, rounds))
    normal[0] = 0
    centred = normal - normal.mean(axis=1, keepdims=True)
    weights: NDArray[np.float64] = centred / np.sqrt(rng.chisquare(rounds - 1, (DRAWS, 1)))
    return weights
