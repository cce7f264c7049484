"""Fits a cost for each term to the times of the probes."""

import numpy as np
import scipy  # which loads `optimize` at its first use: most jobs never fit

from .features import ARITHMETIC, GATHERS, STREAMS, TERMS, Vector

# A kernel whose entries are cheap in one stratum has cheap entries in all. So the costs of a family
# may move away from the prior together, this many times further than one of them may alone.
FAMILIES = {ARITHMETIC: 3.0, GATHERS: 1.0, STREAMS: 1.0}


def first_guess(row_bytes: int) -> Vector:
    """Returns the prior: each cost's order of magnitude on a recent CPU, in seconds."""
    lines = 1 + row_bytes / 64
    overhead, entries = [500, 2 * lines, 0.3, 3], [0.4 * lines] * len(ARITHMETIC)
    gathers = [0.2 * lines, 0.4 * lines, 0.8 * lines, 1.5 * lines]
    return np.array([1e-9 * ns for ns in (*overhead, *entries, *gathers, 0.01, 0.01, 0.02)])


def fit(features: Vector, measured: Vector, prior: Vector, trust: float) -> Vector:
    """The positive costs that best give the probes' times, in relative error.

    `features` has a row for each probe. `trust` weighs a cost's distance from the prior against a
    probe's error, both as logarithms: it settles the costs that the probes cannot tell apart.
    """
    together = np.array([np.isin(TERMS, family) * reach for family, reach in FAMILIES.items()])
    pull = trust * np.linalg.inv(np.linalg.cholesky(np.eye(len(TERMS)) + together.T @ together))

    def errors(change: Vector) -> Vector:
        predicted = features @ (prior * np.exp(change))
        return np.concatenate([np.log(predicted / measured), pull @ change])

    def slopes(change: Vector) -> Vector:
        parts = features * prior * np.exp(change)
        return np.vstack([parts / parts.sum(axis=1, keepdims=True), pull])

    best = scipy.optimize.least_squares(
        errors, np.zeros(len(prior)), slopes, method="lm", ftol=1e-4
    )
    return np.asarray(prior * np.exp(best.x))
