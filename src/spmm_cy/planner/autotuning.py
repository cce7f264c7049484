"""Choosing a schedule by timing the candidates on this machine."""

from collections.abc import Mapping
from functools import partial
from statistics import median

import numpy as np

from ..analysis.problem import Problem
from ..core._core import Schedule, Storage
from ..timing.timer import warm_seconds

MIN_SECONDS = 1e-3  # of a sample
ROUNDS = 3


def fastest(trials: Mapping[Schedule, Storage], problem: Problem, expected: Schedule) -> Schedule:
    """Finds the fastest by successive halving: each interleaved round drops the slower half. The
    `expected` winner stays to the end, so that one stall cannot make tuning worse than none."""
    dtype = np.dtype(np.float16) if problem.half else problem.dtype
    X = np.ones((problem.cols, problem.n), dtype, order="F" if problem.strided else "C")
    Y = np.ones((problem.rows, problem.n), dtype)
    seconds: dict[Schedule, list[float]] = {schedule: [] for schedule in trials}
    left = list(trials)
    while len(left) > 1:
        final = len(left) == 2
        for schedule in left * (1 if len(left) > 4 else ROUNDS):
            multiply = partial(trials[schedule].multiply, X, Y, 1.0, 0.0, 0, schedule)
            seconds[schedule].append(warm_seconds(multiply, MIN_SECONDS))
        left = sorted(left, key=lambda s: median(seconds[s]))[: len(left) // 2]
        if not final and expected in trials and expected not in left:
            left.append(expected)
    return left[0]
