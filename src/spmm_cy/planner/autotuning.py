"""Choosing a schedule by timing the candidates on this machine."""

from collections.abc import Mapping
from statistics import median
from time import perf_counter

import numpy as np

from ..api.operands import DType
from ..core import _core
from .schedule import Problem, Schedule

MIN_SAMPLE = 1e-3  # seconds
ROUNDS = 3


def fastest(trials: Mapping[Schedule, _core.Layout], problem: Problem, dtype: DType) -> Schedule:
    """In interleaved rounds; after each, the slower half leaves."""
    X = np.ones((problem.cols, problem.n), dtype, order="F" if problem.strided else "C")
    Y = np.ones((problem.rows, problem.n), dtype)

    def sample(schedule: Schedule) -> float:
        multiply = trials[schedule].multiply
        multiply(X, Y, 1.0, 0.0, 0, schedule)  # warms the caches
        start, calls = perf_counter(), 0
        while (elapsed := perf_counter() - start) < MIN_SAMPLE or not calls:
            multiply(X, Y, 1.0, 0.0, 0, schedule)
            calls += 1
        return elapsed / calls

    seconds: dict[Schedule, list[float]] = {schedule: [] for schedule in trials}
    field = list(trials)
    while len(field) > 1:
        for schedule in field * (1 if len(field) > 4 else ROUNDS):
            seconds[schedule].append(sample(schedule))
        field = sorted(field, key=lambda s: median(seconds[s]))[: len(field) // 2]
    return field[0]
