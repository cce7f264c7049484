"""The time model, which extends Stratum-Roofline: features times coefficients, under load."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from math import hypot
from typing import NamedTuple

import numpy as np

from ..analysis.problem import Problem
from ..hardware.machine import Machine
from ..hardware.topology import Topology
from .coefficients import Coefficients, Setting
from .features import ENTRIES, GATHERS, LLC, OVERHEAD, TERMS, AccessPattern, Vector, features
from .queueing import Queue

ARITHMETIC = np.isin(TERMS, [*OVERHEAD, *ENTRIES])
FAR_GATHERS = np.isin(TERMS, GATHERS[LLC - 1 :]).astype(float)
LINES_FROM_MEMORY = TERMS.index(GATHERS[LLC])
BYTES_OF_MEMORY = np.isin(
    TERMS, ["run_past_llc", "read_past_llc", "write_past_llc", "non_temporal"]
).astype(float)


class DamagedCalibration(ValueError):
    """Its file opened, but its coefficients cannot be used."""


class Work(NamedTuple):
    """A product's features. Schedules that differ only in their inner loop share them."""

    problem: Problem
    access: AccessPattern
    counts: Vector
    traffic: float  # the bytes that all threads move to and from memory

    @classmethod
    def of(cls, problem: Problem, access: AccessPattern, topology: Topology) -> "Work":
        counts = features(problem, access, topology)
        unit = max(access.panel * problem.x_itemsize, topology.line_bytes)
        traffic = counts @ BYTES_OF_MEMORY + counts[LINES_FROM_MEMORY] * unit
        return cls(problem, access, counts, float(traffic) / access.share)


class TimeModel:
    def __init__(self, machine: Machine) -> None:
        if not machine.kernels:
            raise ValueError(f"The calibration of {machine.platform} has no kernel costs. Redo it.")
        self.machine = machine
        with self._reading():
            self.queue, self.coefficients = Queue.of(machine), Coefficients(machine.kernels)
        self._lookup = lru_cache(maxsize=4096)(self._reading()(self.coefficients.lookup))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (LookupError, TypeError, ValueError) as error:
            raise DamagedCalibration(
                f"The calibration of {self.machine.platform} is incomplete or damaged "
                f"({type(error).__name__}: {error}). Calibrate again."
            ) from error

    def costs(self, work: Work, setting: Setting) -> Vector:
        itemsize, access = work.problem.itemsize, work.access
        lookup = partial(self._lookup, setting, f"float{8 * itemsize}")
        costs = lookup(access.panel * itemsize, access.threads)
        if work.problem.half:  # it computes as float32 does, and moves data as half the width does
            return np.where(ARITHMETIC, costs, lookup(access.panel * 2, access.threads))
        return costs

    def seconds(self, work: Work, setting: Setting) -> float:
        costs = self.costs(work, setting)
        seconds = float(work.counts @ costs)
        if self.queue.q and work.traffic:
            waiting = float((work.counts * costs) @ FAR_GATHERS)
            seconds += waiting * (self.queue.stretch(work.traffic / seconds) - 1)
        # A calibration has met the machine's bandwidth. Coefficients from a few cores have not.
        if bandwidth := self.machine.kernels.get("domain_bandwidth"):
            domains = self.machine.topology.domains_used(work.access.threads)
            return hypot(seconds, work.traffic / (domains * bandwidth))
        return seconds


model_of = lru_cache(maxsize=8)(TimeModel)
