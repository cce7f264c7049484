"""A matrix of one number type, stored for its products, with a schedule for each width so far."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Self

from ..core import runtime
from ..core._core import Schedule, Storage
from ..core.sparse import Array, Csr
from ..formats import Format
from ..planner.autotuning import fastest
from ..planner.choice import analyse, candidates, choose
from ..planner.explanation import explain
from .long_rows import LongRows
from .operands import Multiply, Width
from .storages import Storages

Choices = Mapping[Width, tuple[object, ...]]  # schedules as a pickle holds them


class PackedMatrix:
    """Its cache's lock guards it.

    `room` is how many bytes it may grow by. Without that limit, a new format replaces the old as a
    rule. With it, CSR stays, and so does each format that fitted when it was first wanted.
    """

    def __init__(
        self, csr: Csr, tune: bool, earlier: Choices, n: int | None = None, room: int | None = None
    ) -> None:
        self.storages = Storages(csr)
        self.schedules: dict[Width, Schedule] = {}
        # The widths that one call to a storage multiplies, with nothing left to build.
        self.fast_path: dict[int, tuple[Storage, Schedule]] = {}
        self.too_large: set[Format] = set()
        self._tune, self._earlier = tune, earlier
        self._problem, self._machine = analyse(self.storages.as_csr()), runtime.this_machine()
        if n is not None:
            room = None if room is None else room - self.storages.nbytes
            format = self.schedule(n, False, room).format
            self._hold(format, self.storages.get(format), room)

    def with_values(self, values: Array) -> Self:
        """A copy that shares the pattern and the choices."""
        new = copy.copy(self)
        new.storages, new.fast_path = self.storages.with_values(values), {}
        new.schedules, new.too_large = self.schedules.copy(), self.too_large.copy()
        return new

    def choices(self) -> Choices:
        return {width: _pickled(schedule) for width, schedule in self.schedules.items()}

    def schedule(self, n: int, strided: bool, room: int | None) -> Schedule:
        if (n, strided) not in self.schedules:
            self.schedules[n, strided] = self._choose(n, strided, room)
        return self.schedules[n, strided]

    def explain(self, n: int, strided: bool, room: int | None) -> str:
        problem = replace(self._problem, n=max(n, 1), strided=strided)
        return explain(self.schedule(n, strided, room), problem, self._machine)

    def multiplier(self, n: int, strided: bool, threads: int, room: int | None) -> Multiply:
        """For an X of this width. It needs no lock, and outlives its storage's eviction."""
        schedule = self.schedule(n, strided, room)
        storage = self.storages.get(schedule.format)
        self._hold(schedule.format, storage, room)
        long_rows = self.storages.long_rows if storage.skips_long_rows else None
        if n and not strided and not long_rows:
            self.fast_path[n] = storage, schedule
        return partial(_multiply, storage, long_rows, schedule, threads)

    def _choose(self, n: int, strided: bool, room: int | None) -> Schedule:
        problem, machine = replace(self._problem, n=max(n, 1), strided=strided), self._machine
        possible = list(candidates(problem, machine)) if self._tune else [choose(problem, machine)]
        # An earlier choice may lack the newest fields, or be another machine's and not among these.
        if earlier := self._earlier.get((problem.n, strided)):
            possible = [s for s in possible if _pickled(s)[: len(earlier)] == earlier][
                :1
            ] or possible
        if room is None and len(possible) == 1:
            return possible[0]
        built = {format: self._within(format, room) for format in {s.format for s in possible}}
        trials = {s: storage for s in possible if (storage := built[s.format]) is not None}
        if not trials:
            return choose(replace(problem, reuse=None), machine)
        best = fastest(trials, problem) if len(trials) > 1 else next(iter(trials))
        self._hold(best.format, trials[best], room)
        return best

    def _within(self, format: Format, room: int | None) -> Storage | None:
        if room is None or format in self.storages.held:
            return self.storages.get(format)
        min_bytes = self._problem.nnz * (self._problem.itemsize + 2)  # with columns of 16 bits
        if format not in self.too_large and min_bytes <= room:
            storage = self.storages.get(format)
            if storage.nbytes <= room:
                return storage
        self.too_large.add(format)
        return None

    def _hold(self, format: Format, storage: Storage, room: int | None) -> None:
        if format in self.storages.held:
            return
        if room is None:
            self.fast_path.clear()  # or it would keep evicted storages alive
            self.storages.switch_to(format, storage)
        else:
            self.storages.held[format] = storage


def _multiply(
    storage: Storage,
    long_rows: LongRows | None,
    schedule: Schedule,
    threads: int,
    X: Array,
    Y: Array,
    alpha: float,
    beta: float,
) -> int:
    used = storage.multiply(X, Y, alpha, beta, threads, schedule)
    if long_rows and used:
        long_rows.add_to(Y, X, alpha, threads, schedule)
    return used


def _pickled(s: Schedule) -> tuple[object, ...]:
    """In plain types, so that a pickle depends on none of our classes. New fields go last."""
    return s.format.key, s.panel, int(s.packing), s.prefetch, s.stream, s.prefetch_l2
