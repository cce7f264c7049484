"""One product, set up to be timed: a paper's kernel, the library and a peer all look alike here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from spmm_study.bench.verification import Array


@dataclass(frozen=True)
class BoundKernel:
    run: Callable[[], object]  # does nothing but multiply
    result: Callable[[Any], Array]  # gets Y from the latest run's return value
    threads: Callable[[Any], int | None] = lambda _: None  # gets its thread count, if known
    isa: str | None = None
    plan_bytes: int | None = None
    schedule: str | None = None  # a plan's, in words
    close: Callable[[], object] = lambda: None
    # A peer has one thread count for the whole process, and this restores it to this product's.
    resume: Callable[[], object] = lambda: None
    # These two are for the papers' kernels, whose threads each have one fixed share.
    imbalance: float | None = None  # the busiest thread's entries over the mean
    finishing_times: Callable[[], list[float]] | None = None  # on several threads
    arithmetic: Callable[[], str | None] = lambda: None  # see vectorisation.py; slow at first
