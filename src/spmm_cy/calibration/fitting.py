"""Fits the coefficients of all inner loops at once.

The unknowns are the logarithms of the coefficients, for each loop, thread count, number type, width
and term. Their prior is a Gaussian process: neighbours along each of those axes are correlated. So
a loop that was timed on few matrices at some width learns from its relatives and the next widths.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import scipy  # which loads `optimize` at its first use: most jobs never fit
from scipy.sparse import csr_array

from ..perfmodel.coefficients import Setting, neighbours
from ..perfmodel.features import TERMS, Vector

ROW_BYTES = tuple(4 << doubling for doubling in range(10))
DTYPES = "float32", "float64"

# Typical errors, as logarithms. Trials of one case run back to back, so they share its noise, and
# the differences among them, which decide the planner's choice, are known better than their mean.
WITHIN_CASE, OF_CASE = 0.08, 0.1


class Trial(NamedTuple):
    case: object  # trials of one case have the same operands and thread pool
    setting: Setting
    threads: int
    dtype: str
    row_bytes: int
    counts: Vector
    seconds: float


@dataclass(frozen=True)
class Grid:
    """The axes of the coefficients: settings, threads, DTYPES, ROW_BYTES and TERMS."""

    settings: Sequence[Setting]
    threads: Sequence[int]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, (self.settings, self.threads, DTYPES, ROW_BYTES, TERMS)))

    def interpolation(self, trials: Sequence[Trial]) -> csr_array:
        """Returns the matrix that takes the grid's lines of coefficients to each trial's."""
        place = {setting: i for i, setting in enumerate(self.settings)}
        items = [
            (by_threads * by_width, row, place[trial.setting], t, DTYPES.index(trial.dtype), w)
            for row, trial in enumerate(trials)
            for (t, by_threads), (w, by_width) in product(
                neighbours(self.threads, trial.threads), neighbours(ROW_BYTES, trial.row_bytes)
            )
        ]
        weights, rows, *places = zip(*items, strict=True)
        columns = np.ravel_multi_index(places, self.shape[:-1])
        return csr_array((weights, (rows, columns)), (len(trials), np.prod(self.shape[:-1])))

    def seconds(self, costs: Vector, trials: Sequence[Trial]) -> Vector:
        lines = self.interpolation(trials) @ costs.reshape(-1, len(TERMS))
        return np.asarray((lines * [trial.counts for trial in trials]).sum(axis=1))

    def correlations(self) -> list[Vector]:
        def alike(a: Setting, b: Setting) -> float:
            shared = {("build", a.build), *a.knobs} & {("build", b.build), *b.knobs}
            knobs = sum(0.5 if name == "layout" else 0.25 for name, _ in shared)
            return 0.3 + 0.3 * (a.kernel == b.kernel) + knobs + 0.15 * (a == b)

        settings = np.array([[alike(a, b) for b in self.settings] for a in self.settings])
        octaves = np.abs(np.subtract.outer(*[np.log2(ROW_BYTES)] * 2))
        kinds = np.array([term.split("_")[0] for term in TERMS])
        terms = np.equal.outer(kinds, kinds) * np.where(kinds == "entry", 0.9, 0.4)
        return [
            settings / np.sqrt(np.outer(*[settings.diagonal()] * 2)),
            np.maximum(0.8, np.eye(len(self.threads))),
            np.maximum(0.93, np.eye(len(DTYPES))),
            0.3 + 0.7 * np.exp(-octaves / 4),
            np.maximum(terms, np.eye(len(TERMS))),
        ]


def fit(grid: Grid, trials: Sequence[Trial], prior: Vector, doubt: Vector, steps: int) -> Vector:
    """Returns the most probable coefficients. `doubt` is the standard deviation of the prior's
    logarithm, for each setting. The loss is Huber's, so a stall in one sample does little harm."""
    factors: list[Any] = [np.linalg.cholesky(correlation) for correlation in grid.correlations()]
    factors[0] *= doubt[:, None]
    lines, base = grid.interpolation(trials), prior.reshape(-1, len(TERMS))
    back, transposes = lines.T.tocsr(), [factor.T for factor in factors]
    counts = np.array([trial.counts / trial.seconds for trial in trials])
    numbers: dict[object, int] = {}
    case = np.array([numbers.setdefault(trial.case, len(numbers)) for trial in trials])
    size = np.bincount(case)

    def costs(whitened: Vector) -> Vector:
        return base * np.exp(np.minimum(_kronecker(factors, whitened), 20))

    def loss(whitened: Vector) -> tuple[float, Vector]:
        current = costs(whitened)
        ratio = np.einsum("ij,ij->i", counts, lines @ current)
        mean = np.bincount(case, np.log(ratio)) / size
        within, own = _huber(np.log(ratio) - mean[case], WITHIN_CASE)
        between, common = _huber(mean, OF_CASE)
        slope = own + ((2 * common - np.bincount(case, own)) / size)[case]
        by_cost = back @ (counts * (slope / ratio)[:, None]) * current
        gradient = _kronecker(transposes, by_cost).ravel() + whitened
        return within + 2 * between + float(whitened @ whitened) / 2, gradient

    start, options = np.zeros(prior.size), {"maxiter": steps}
    best = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
    return costs(best.x).reshape(grid.shape)


def _huber(errors: Vector, scale: float) -> tuple[float, Vector]:
    """Returns the smooth form of Huber's loss, and its gradient."""
    root = np.sqrt(1 + (errors / scale) ** 2)
    return float(root.sum()), errors / scale**2 / root


def _kronecker(factors: Sequence[Vector], vector: Vector) -> Vector:
    """Multiplies by the factors' Kronecker product, one axis at a time."""
    for factor in factors:
        vector = vector.reshape(len(factor), -1).T @ factor.T
    return vector.reshape(-1, len(TERMS))
