"""Measures what a timed sample averages away: slow runs, early threads, and cache misses.

All of it is taken in further runs, after the last timed round, so it cannot disturb a sample.
"""

import time
from typing import Any

import numpy as np

from spmm_cy.timing.timer import Timer
from spmm_study.bench import counters
from spmm_study.bench.bound_kernel import BoundKernel

MAX_RUNS = 1000
FINISHES = 5  # runs in which each thread notes its time


def observe(kernel: BoundKernel, timer: Timer, seconds: float) -> dict[str, Any]:
    """Each kind of observation takes at most about `seconds`, or one run."""
    runs = min(int(seconds / timer.latest_seconds), MAX_RUNS)
    if runs:
        kernel.run()  # another point has had the caches
    return _tails(timer, runs) | _finishes(kernel, runs) | _misses(kernel, runs)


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


def _misses(kernel: BoundKernel, runs: int) -> dict[str, Any]:
    unavailable = {name: counters.why_unavailable(event) for name, event in counters.EVENTS.items()}
    allowed = {name: counters.EVENTS[name] for name, why in unavailable.items() if not why}
    repeats = range(max(runs, 1))
    totals = counters.count(lambda: [kernel.run() for _ in repeats], allowed) if allowed else {}
    reasons = "; ".join(dict.fromkeys(filter(None, unavailable.values())))
    misses = {name: total / len(repeats) for name, total in totals.items()}
    return misses | {"counters_reason": reasons or None}
