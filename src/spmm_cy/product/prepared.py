"""A matrix of one type of float, laid out for the widths that it has met."""

import copy
from collections.abc import Mapping
from typing import Self

from ..kernels import _tuned
from ..matrices.reuse import PLAN_SAMPLES, Reuse, line_reuse
from ..matrices.shuffling import sorted_order
from ..planning.planner import candidates, choose
from ..planning.schedule import Layout, Problem, Schedule
from ..planning.sweeping import BAND_ROWS
from . import runtime
from .locks import Lock
from .long_rows import LongRows, longest_whole_row
from .sparse import Array, Csr
from .tuning import fastest

Width = tuple[int, bool]  # n, and whether the rows of X are strided
Choices = Mapping[Width, tuple[object, ...]]  # schedules, from a plan before this one


class Prepared:
    """It keeps only the layouts that it has run, and makes the others from any one of them.

    `csr` is checked, and is the caller's to change afterwards: `n`'s layout is a copy of it.
    """

    def __init__(self, csr: Csr, n: int | None, tune: bool, earlier: Choices) -> None:
        self.rows, self.cols = csr.shape
        self.nnz, self.dtype, self.tune = len(csr.indices), csr.values.dtype, tune
        self.target = runtime.target()
        self.schedules: dict[Width, Schedule] = {}
        self._earlier, self._lock = earlier, Lock()
        # Slices hold 32-bit indices at most; a larger matrix runs as a one-shot product does.
        sliceable = csr.indices.itemsize == 4
        self._reuse = Reuse.of(csr.indices, csr.cols, samples=PLAN_SAMPLES) if sliceable else None
        self._line_reuse = line_reuse(csr.indices, csr.cols) if sliceable else None

        self._limit = longest_whole_row(self.nnz)
        borrowed = self._rows(csr._replace(indptr=_tuned.copy(csr.indptr)))
        has_long_rows = borrowed.longest_row() > self._limit
        self._long_rows = LongRows.of(csr, self._limit).copy() if has_long_rows else None

        self._layouts: dict[Layout, _tuned.Layout] = {Layout.ROWS: borrowed}
        self._sorted_reuse = None
        if sliceable and (order := sorted_order(csr.indptr, csr.indices)) is not None:
            self._layouts[Layout.SORTED] = in_order = _tuned.Sorted(borrowed, order)
            self._sorted_reuse = Reuse.of(in_order.indices, csr.cols, samples=PLAN_SAMPLES)
        kept = Layout.ROWS if n is None else self.schedule(n, False).layout
        if kept is Layout.ROWS:
            own = Csr(borrowed.indptr, _tuned.copy(csr.indices), _tuned.copy(csr.values), csr.cols)
            self._layouts = {kept: self._rows(own)}
            self._long_rows = LongRows.of(own, self._limit) if has_long_rows else None
        else:
            self._layouts = {kept: self._layout(kept)}

    def with_values(self, values: Array) -> Self:
        """A twin, which shares the pattern and the choices."""
        with self._lock:
            twin = copy.copy(self)
            twin._lock, twin.schedules = Lock(), self.schedules.copy()
            twin._layouts = {kind: old.with_values(values) for kind, old in self._layouts.items()}
            if self._long_rows:
                twin._long_rows = LongRows.of(
                    self.csr()._replace(values=values), self._limit
                ).copy()
            return twin

    @property
    def nbytes(self) -> int:
        layouts = self._layouts.copy().values()
        long_rows = self._long_rows.nbytes if self._long_rows else 0
        return long_rows + sum(layout.nbytes for layout in layouts)

    def csr(self) -> Csr:
        with self._lock:
            rows = self._layouts.get(Layout.ROWS)
            csr = Csr(*(rows or self._any_layout()).arrays(), self.cols)
            if self._long_rows and not rows:
                self._long_rows.restore(csr)
            return csr

    def problem(self, n: int, strided: bool) -> Problem:
        sizes = self.rows, self.cols, self.nnz, max(n, 1), self.dtype.itemsize
        return Problem(*sizes, self._reuse, strided, self._sorted_reuse, self._line_reuse)

    def schedule(self, n: int, strided: bool) -> Schedule:
        with self._lock:
            if (n, strided) not in self.schedules:
                self.schedules[n, strided] = self._choose(n, strided)
            return self.schedules[n, strided]

    def team(self, n: int, threads: int) -> int:
        return self._any_layout().team(n, threads)

    def multiply(self, threads: int, X: Array, Y: Array, alpha: float, beta: float) -> int:
        """As the layouts' own: 0 if the operands do not suit."""
        n = X.shape[1] if X.ndim == 2 else 1
        schedule = self.schedule(n, strided=n > 1 and X.strides[1] != X.itemsize)
        used = self._layout(schedule.layout).multiply(X, Y, alpha, beta, threads, schedule)
        if self._long_rows and used:
            self._long_rows.add_to(Y, X, alpha, threads, schedule)
        return used

    def ready(self) -> dict[int, tuple[_tuned.Layout, Schedule]]:
        """The widths that one call to a layout multiplies, with nothing left to build."""
        layouts = {} if self._long_rows else self._layouts.copy()
        return {
            n: (layouts[schedule.layout], schedule)
            for (n, strided), schedule in self.schedules.copy().items()
            if n and not strided and schedule.layout in layouts
        }

    def _choose(self, n: int, strided: bool) -> Schedule:
        problem = self.problem(n, strided)
        if not self.tune:
            return choose(problem, self.target)
        possible = list(candidates(problem, self.target))
        # An earlier choice may lack the newest fields, or be another machine's and not among these.
        earlier = self._earlier.get((n, strided), ())
        for schedule in possible:
            if earlier and schedule[: len(earlier)] == earlier:
                return schedule
        before = self._layouts.copy()
        trials = {schedule: self._layout(schedule.layout) for schedule in possible}
        best = fastest(trials, problem, self.dtype)
        self._layouts = before | {best.layout: trials[best]}
        return best

    def _layout(self, kind: Layout) -> _tuned.Layout:
        with self._lock:
            if kind not in self._layouts:
                self._layouts[kind] = _laid_out(self._rows(self.csr()), kind)
            return self._layouts[kind]

    def _any_layout(self) -> _tuned.Layout:
        return next(iter(self._layouts.copy().values()))

    def _rows(self, csr: Csr) -> _tuned.Rows:
        rows = _tuned.Rows(*csr)
        rows.skip_rows_over(self._limit)
        return rows


def _laid_out(rows: _tuned.Rows, kind: Layout) -> _tuned.Layout:
    if kind is Layout.SORTED:
        order = sorted_order(rows.indptr, rows.indices)
        assert order is not None  # or the planner would not have asked
        return _tuned.Sorted(rows, order)
    if kind is Layout.SWEEPS:
        return _tuned.Swept(rows, BAND_ROWS)
    return rows if kind is Layout.ROWS else _tuned.Sliced(rows, kind is Layout.GATHERS)
