"""From demands and their costs to a time; and back, from timed probes to the costs."""

import numpy as np
from scipy.optimize import least_squares

from .demands import ARITHMETIC, GATHERS, OVERHEAD, STREAMS, TERMS, Vector

CALL = np.isin(TERMS, ["call"])
CORE = np.isin(TERMS, [*OVERHEAD, *ARITHMETIC]) & ~CALL
TRAFFIC = np.isin(TERMS, [*GATHERS, *STREAMS])
FAR_GATHERS = np.isin(TERMS, GATHERS[2:])

# A core works on while it waits for lines. 1 would add the two times, and infinity take the larger.
OVERLAP = 1.5


def seconds(parts: Vector) -> Vector:
    """`parts` is demands times costs, with the terms along its last axis."""
    overlapped = ((parts @ CORE) ** OVERLAP + (parts @ TRAFFIC) ** OVERLAP) ** (1 / OVERLAP)
    return np.asarray(parts @ CALL + overlapped)


def first_guess(row_bytes: int) -> Vector:
    """The order of each cost on any recent CPU, in seconds: where a fit starts."""
    lines = 1 + row_bytes / 64
    overhead, entries = [500, 2 * lines, 0.3, 3], [0.4 * lines] * len(ARITHMETIC)
    gathers = [0.2 * lines, 0.4 * lines, 0.8 * lines, 1.5 * lines]
    return 1e-9 * np.array([*overhead, *entries, *gathers, 0.01, 0.01, 0.02])


def fit(demands: Vector, measured: Vector, prior: Vector, trust: float) -> Vector:
    """The positive costs that best give the probes' times, in relative error.

    `trust` weighs a cost's distance from the prior against a probe's error, both as logarithms. It
    settles the costs that these probes cannot tell apart.
    """

    def errors(change: Vector) -> Vector:
        predicted = seconds(demands * prior * np.exp(change))
        return np.concatenate([np.log(predicted / measured), trust * change])

    def slopes(change: Vector) -> Vector:
        parts = demands * prior * np.exp(change)
        total = seconds(parts)[:, None]
        groups = (parts @ CORE)[:, None] * CORE + (parts @ TRAFFIC)[:, None] * TRAFFIC
        exposed = (groups / (total - (parts @ CALL)[:, None])) ** (OVERLAP - 1) + CALL
        return np.vstack([parts * exposed / total, trust * np.eye(len(prior))])

    best = least_squares(errors, np.zeros(len(prior)), slopes, method="lm", ftol=1e-4)
    return np.asarray(prior * np.exp(best.x))
