"""A matrix of one type of float, with a schedule for each width that it has met."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Self

from ..analysis.reuse import PLAN_SAMPLES, Reuse, line_reuse
from ..core import _core, runtime
from ..planner.autotuning import fastest
from ..planner.choice import candidates, choose
from ..planner.schedule import Layout, Problem, Schedule
from .layouts import Layouts
from .long_rows import LongRows
from .operands import Multiply, Width
from .sparse import Array, Csr

Choices = Mapping[Width, tuple[object, ...]]  # schedules, from a plan before this one


class Prepared:
    """Its snapshot's lock guards it.

    `room` is how many bytes it may grow by. Without that limit, a new layout replaces the old as a
    rule. With it, CSR stays, and so does each layout that fitted when it was first wanted.
    """

    def __init__(
        self, csr: Csr, tune: bool, earlier: Choices, n: int | None = None, room: int | None = None
    ) -> None:
        self.rows, self.cols = csr.shape
        self.nnz, self.dtype, self.tune = len(csr.indices), csr.values.dtype, tune
        self.target = runtime.target()
        self.layouts = Layouts(csr)
        self.schedules: dict[Width, Schedule] = {}
        # The widths that one call to a layout multiplies, with nothing left to build.
        self.ready: dict[int, tuple[_core.Layout, Schedule]] = {}
        self.too_large: set[Layout] = set()
        self._earlier = earlier
        # Slices hold 32-bit indices at most; a larger matrix runs as a one-shot product does.
        sliceable = csr.indices.itemsize == 4
        self._reuse = Reuse.of(csr.indices, csr.cols, samples=PLAN_SAMPLES) if sliceable else None
        self._line_reuse = line_reuse(csr.indices, csr.cols) if sliceable else None
        self._sorted_reuse = None
        if in_order := self.layouts.in_order() if sliceable else None:
            self._sorted_reuse = Reuse.of(in_order.indices, csr.cols, samples=PLAN_SAMPLES)
        if n is not None:
            room = None if room is None else room - self.layouts.nbytes
            kind = self.schedule(n, False, room).layout
            at_hand = in_order if kind is Layout.SORTED else None
            self._hold(kind, at_hand or self.layouts.get(kind), room)

    def with_values(self, values: Array) -> Self:
        """A twin, which shares the pattern and the choices."""
        twin = copy.copy(self)
        twin.layouts, twin.ready = self.layouts.with_values(values), {}
        twin.schedules, twin.too_large = self.schedules.copy(), self.too_large.copy()
        return twin

    def problem(self, n: int, strided: bool) -> Problem:
        sizes = self.rows, self.cols, self.nnz, max(n, 1), self.dtype.itemsize
        return Problem(*sizes, self._reuse, strided, self._sorted_reuse, self._line_reuse)

    def schedule(self, n: int, strided: bool, room: int | None = None) -> Schedule:
        if (n, strided) not in self.schedules:
            self.schedules[n, strided] = self._choose(n, strided, room)
        return self.schedules[n, strided]

    def multiplier(self, n: int, strided: bool, threads: int, room: int | None) -> Multiply:
        """For an X of this width. It needs no lock, and outlives its layout's eviction."""
        schedule = self.schedule(n, strided, room)
        layout = self.layouts.get(schedule.layout)
        self._hold(schedule.layout, layout, room)
        if n and not strided and not self.layouts.long_rows:
            self.ready[n] = layout, schedule
        return partial(_multiply, layout, self.layouts.long_rows, schedule, threads)

    def _choose(self, n: int, strided: bool, room: int | None) -> Schedule:
        problem = self.problem(n, strided)
        possible = self._shortlist(problem)
        if room is None and len(possible) == 1:
            return possible[0]
        built = {kind: self._within(kind, room) for kind in {s.layout for s in possible}}
        trials = {s: layout for s in possible if (layout := built[s.layout]) is not None}
        if not trials:
            as_it_lies = replace(problem, reuse=None, sorted_reuse=None, line_reuse=None)
            return choose(as_it_lies, self.target)
        best = fastest(trials, problem, self.dtype) if len(trials) > 1 else next(iter(trials))
        self._hold(best.layout, trials[best], room)
        return best

    def _shortlist(self, problem: Problem) -> list[Schedule]:
        if not self.tune:
            return [choose(problem, self.target)]
        possible = list(candidates(problem, self.target))
        # An earlier choice may lack the newest fields, or be another machine's and not among these.
        earlier = self._earlier.get((problem.n, problem.strided), ())
        return [s for s in possible if earlier and s[: len(earlier)] == earlier][:1] or possible

    def _within(self, kind: Layout, room: int | None) -> _core.Layout | None:
        if room is None or kind in self.layouts.held:
            return self.layouts.get(kind)
        least = self.nnz * (self.dtype.itemsize + 2)  # with columns of 16 bits
        if kind not in self.too_large and least <= room:
            layout = self.layouts.get(kind)
            if layout.nbytes <= room:
                return layout
        self.too_large.add(kind)
        return None

    def _hold(self, kind: Layout, layout: _core.Layout, room: int | None) -> None:
        if kind in self.layouts.held:
            return
        if room is None:
            self.ready.clear()  # or it would keep evicted layouts alive
            self.layouts.switch_to(kind, layout)
        else:
            self.layouts.held[kind] = layout


def _multiply(
    layout: _core.Layout,
    long_rows: LongRows | None,
    schedule: Schedule,
    threads: int,
    X: Array,
    Y: Array,
    alpha: float,
    beta: float,
) -> int:
    used = layout.multiply(X, Y, alpha, beta, threads, schedule)
    if long_rows and used:
        long_rows.add_to(Y, X, alpha, threads, schedule)
    return used
