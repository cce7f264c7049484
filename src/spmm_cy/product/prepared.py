"""A matrix of one type of float, laid out for the widths that it has met."""

import threading

from ..kernels import _tuned
from ..matrices.reuse import PLAN_SAMPLES, Reuse
from ..planning.planner import candidates, choose
from ..planning.schedule import Layout, Problem, Schedule
from . import runtime
from .long_rows import LongRows, longest_whole_row
from .sparse import Array, Csr
from .tuning import fastest

Width = tuple[int, bool]  # n, and whether the rows of X are strided


class Prepared:
    """It keeps only the layouts that it has run, and makes the others from any one of them.

    `csr` is checked and is the caller's to change afterwards: `n`'s layout is a copy of it.
    """

    def __init__(
        self,
        csr: Csr,
        n: int | None,
        tune: bool,
        schedules: dict[Width, Schedule] | None = None,
        reuse: Reuse | None = None,
    ) -> None:
        self.rows, self.cols = csr.shape
        self.nnz, self.dtype, self.tune = len(csr.indices), csr.values.dtype, tune
        self.sliceable = csr.indices.itemsize == 4
        self.target = runtime.target()
        self.reuse = reuse or Reuse.of(csr.indices, csr.cols, samples=PLAN_SAMPLES)
        self.schedules = dict(schedules or {})
        self._lock = threading.RLock()

        self._limit = longest_whole_row(self.nnz)
        has_long_rows = _tuned.Rows(*csr).longest_row() > self._limit
        self._long_rows = LongRows.of(csr, self._limit).copy() if has_long_rows else None

        borrowed = self._rows(csr._replace(indptr=_tuned.copy(csr.indptr)))
        self._layouts: dict[Layout, _tuned.Layout] = {Layout.ROWS: borrowed}
        kept = Layout.ROWS if n is None else self.schedule(n, False).layout
        if kept is Layout.ROWS:
            own = Csr(borrowed.indptr, _tuned.copy(csr.indices), _tuned.copy(csr.values), csr.cols)
            self._layouts = {kept: self._rows(own)}
            if has_long_rows:
                self._long_rows = LongRows.of(own, self._limit)
        else:
            self._layouts = {kept: self._layout(kept)}

    @property
    def nbytes(self) -> int:
        held = sum(layout.nbytes for layout in list(self._layouts.values()))
        if self._long_rows and len(self._long_rows.csr.indptr) <= self.rows:  # a copy
            held += self._long_rows.pieces.nbytes
        return held

    def csr(self) -> Csr:
        rows = self._layouts.get(Layout.ROWS)
        csr = Csr(*(rows or next(iter(self._layouts.copy().values()))).arrays(), self.cols)
        if self._long_rows and not rows:
            self._long_rows.restore(csr)
        return csr

    def problem(self, n: int, strided: bool) -> Problem:
        sizes = self.rows, self.cols, self.nnz, max(n, 1), self.dtype.itemsize
        return Problem(*sizes, self.reuse if self.sliceable else None, strided)

    def schedule(self, n: int, strided: bool) -> Schedule:
        with self._lock:
            if (n, strided) not in self.schedules:
                self.schedules[n, strided] = self._choose(self.problem(n, strided))
            return self.schedules[n, strided]

    def team(self, n: int, threads: int) -> int:
        return next(iter(self._layouts.copy().values())).team(n, threads)

    def multiply(self, threads: int, X: Array, Y: Array, alpha: float, beta: float) -> int:
        """As the layouts' own: 0 if the operands do not suit."""
        n = X.shape[1] if X.ndim == 2 else 1
        strided = n > 1 and X.strides[1] != X.itemsize
        schedule = self.schedule(n, strided)
        layout = self._layout(schedule.layout)
        used = layout.multiply(X, Y, alpha, beta, threads, schedule)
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

    def _choose(self, problem: Problem) -> Schedule:
        if not self.tune:
            return choose(problem, self.target)
        before = self._layouts.copy()
        trials = {s: self._layout(s.layout) for s in candidates(problem, self.target)}
        best = fastest(trials, problem, self.dtype)
        self._layouts = before | {best.layout: trials[best]}
        return best

    def _layout(self, kind: Layout) -> _tuned.Layout:
        with self._lock:
            if kind not in self._layouts:
                rows = self._rows(self.csr())
                gathers = kind is Layout.GATHERS
                self._layouts[kind] = rows if kind is Layout.ROWS else _tuned.Sliced(rows, gathers)
            return self._layouts[kind]

    def _rows(self, csr: Csr) -> _tuned.Rows:
        rows = _tuned.Rows(*csr)
        rows.skip_rows_over(self._limit)
        return rows
