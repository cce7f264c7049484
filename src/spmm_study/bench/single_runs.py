"""Measures what a timed sample averages away: slow runs, early threads, and counted events.

All of it is taken in further runs, after the last timed round, so it cannot disturb a sample.
"""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from spmm_cy.timing.timer import Timer
from spmm_study.bench import counters
from spmm_study.bench.bound_kernel import BoundKernel

MAX_RUNS = 1000
FINISHES = 5  # runs in which each thread notes its time


def observe(
    kernel: BoundKernel, timer: Timer, seconds: float, chosen: Sequence[str] = ()
) -> dict[str, Any]:
    """Each kind of observation takes at most about `seconds`, or one run.

    `chosen` names counters, beside those that are always tried."""
    runs = min(int(seconds / timer.latest_seconds), MAX_RUNS)
    if runs:
        kernel.run()  # another point has had the caches
    return _tails(timer, runs) | _finishes(kernel, runs) | _counts(kernel, runs, chosen)


def _tails(timer: Timer, runs: int) -> dict[str, Any]:
    # A sample of one repeat is a single run too.
    times = [sample.seconds for sample in timer.samples if timer.repeats == 1]
    for _ in range(runs if times else max(runs, 1)):
        start = time.perf_counter()
        timer.call()
        times.append(time.perf_counter() - start)
    tails = {f"seconds_p{rank}": float(np.percentile(times, rank)) for rank in (50, 95, 99)}
    return tails | {"single_runs": len(times)}


def _finishes(kernel: BoundKernel, runs: int) -> dict[str, Any]:
    if kernel.finishing_times is None:
        return {}
    ends = [kernel.finishing_times() for _ in range(min(max(runs, 1), FINISHES))]
    return {"finish_spread": float(np.median([1 - min(each) / max(each) for each in ends]))}


def _counts(kernel: BoundKernel, runs: int, chosen: Sequence[str]) -> dict[str, Any]:
    repeats = max(runs, 1)

    def run() -> None:
        for _ in range(repeats):
            kernel.run()

    totals, reason = counters.count(run, chosen)
    counts = {name: total and total / repeats for name, total in totals.items()}
    return {"counters": counts, "counters_reason": reason}
