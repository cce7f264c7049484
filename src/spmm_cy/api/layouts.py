"""Which layouts of a matrix a plan holds."""

import copy
from typing import Self

from ..analysis.reordering import sorted_order
from ..core import _core
from ..planner.schedule import Layout
from ..planner.sweeping import BAND_ROWS
from .long_rows import LongRows, longest_whole_row
from .sparse import Array, Csr

# Changing the layout and changing it back take about as long as this many narrow products.
ROUND_TRIP = 100


class Layouts:
    """One matrix, in one layout or several. Each can be made from any other.

    It starts as CSR in the arrays that it is given. `long_rows` are those that every layout skips.
    """

    def __init__(self, csr: Csr) -> None:
        self.cols, self._longest = csr.cols, longest_whole_row(len(csr.indices))
        rows = self._rows(csr)
        self.held: dict[Layout, _core.Layout] = {Layout.ROWS: rows}
        has_long_rows = rows.longest_row() > self._longest
        self.long_rows = LongRows.of(csr, self._longest) if has_long_rows else None
        self._past_products = 0  # by layouts that are gone
        self._built_at: dict[Layout, int] = {}

    def copy_arrays(self) -> None:
        """For arrays that were lent: only CSR refers to their indices and values."""
        if Layout.ROWS in self.held:
            lent = self.csr()
            own = lent._replace(indices=_core.copy(lent.indices), values=_core.copy(lent.values))
            self.held[Layout.ROWS] = self._rows(own)
            self.long_rows = self.long_rows and LongRows.of(own, self._longest)

    def with_values(self, values: Array) -> Self:
        """A twin, which shares the pattern."""
        twin = copy.copy(self)
        twin._past_products, twin._built_at = self._products(), self._built_at.copy()
        twin.held = {kind: layout.with_values(values) for kind, layout in self.held.items()}
        if self.long_rows and Layout.ROWS in self.held:
            twin.long_rows = LongRows.of(twin.csr(), self._longest)
        elif self.long_rows:
            twin.long_rows = LongRows.of(self.csr()._replace(values=values), self._longest).copy()
        return twin

    @property
    def nbytes(self) -> int:
        long_rows = self.long_rows.nbytes if self.long_rows else 0
        return long_rows + sum(layout.nbytes for layout in self.held.values())

    def csr(self) -> Csr:
        if Layout.ROWS in self.held:
            return Csr(*self.held[Layout.ROWS].arrays(), self.cols)
        csr = Csr(*self.any().arrays(), self.cols)
        if self.long_rows:
            self.long_rows.restore(csr)
        return csr

    def any(self) -> _core.Layout:
        return next(iter(self.held.values()))

    def get(self, kind: Layout) -> _core.Layout:
        """The one that it holds; or a new one, which it does not."""
        if kind in self.held:
            return self.held[kind]
        if kind is Layout.SORTED:
            in_order = self.in_order()
            assert in_order is not None  # or the planner would not have asked
            return in_order
        rows = self._rows(self.csr())
        if kind is Layout.SWEEPS:
            return _core.Swept(rows, BAND_ROWS)
        return rows if kind is Layout.ROWS else _core.Sliced(rows, kind is Layout.GATHERS)

    def in_order(self) -> _core.Sorted | None:
        """A new `sorted` layout, if the rows are shuffled."""
        csr = self.csr()
        order = sorted_order(csr.indptr, csr.indices)
        return None if order is None else _core.Sorted(self._rows(csr), order)

    def switch_to(self, kind: Layout, layout: _core.Layout) -> None:
        """The others go, unless widths alternate so fast that another copy of A pays."""
        now = self._products()
        if now - self._built_at.get(kind, -ROUND_TRIP) >= ROUND_TRIP:
            if self.long_rows and Layout.ROWS in self.held:
                self.long_rows = self.long_rows.copy()
            self.held, self._past_products = {}, now
        self.held[kind], self._built_at[kind] = layout, now

    def _products(self) -> int:
        return self._past_products + sum(layout.products for layout in self.held.values())

    def _rows(self, csr: Csr) -> _core.Rows:
        rows = _core.Rows(*csr)
        rows.skip_rows_over(self._longest)
        return rows
