"""The storage formats that a plan holds a matrix in."""

import copy
from typing import Self

from ..core import _core
from ..core._core import CsrStorage, Storage
from ..core.sparse import Array, Csr
from ..formats import CSR, Format
from .long_rows import LongRows, max_row_length

# Converting to another format and back takes about as long as this many narrow products.
ROUND_TRIP = 100


class Storages:
    """One matrix, in one format or several. Each can be made from any other.

    It starts as CSR in the arrays that it is given. `long_rows` are those that the kernels skip.
    """

    def __init__(self, csr: Csr) -> None:
        self.cols, self._max_row_length = csr.cols, max_row_length(len(csr.indices))
        storage = self._storage(csr)
        self.held: dict[Format, Storage] = {CSR: storage}
        has_long_rows = storage.longest_row() > self._max_row_length
        self.long_rows = self._long_rows(csr) if has_long_rows else None
        self._past_products = 0  # by storages that are gone
        self._built_at: dict[Format, int] = {}

    def copy_arrays(self) -> None:
        """For arrays that were lent: only CSR refers to their indices and values."""
        if CSR in self.held:
            lent = self.csr()
            own = lent._replace(indices=_core.copy(lent.indices), values=_core.copy(lent.values))
            self.held[CSR] = self._storage(own)
            self.long_rows = self.long_rows and self._long_rows(own)

    def with_values(self, values: Array) -> Self:
        """A copy that shares the pattern."""
        new = copy.copy(self)
        new._past_products, new._built_at = self._products(), self._built_at.copy()
        new.held = {format: storage.with_values(values) for format, storage in self.held.items()}
        if self.long_rows and CSR in self.held:
            new.long_rows = self._long_rows(new.csr())
        elif self.long_rows:
            new.long_rows = self._long_rows(self.csr()._replace(values=values)).copy()
        return new

    @property
    def nbytes(self) -> int:
        long_rows = self.long_rows.nbytes if self.long_rows else 0
        return long_rows + sum(storage.nbytes for storage in self.held.values())

    def csr(self) -> Csr:
        if CSR in self.held:
            return Csr(*self.held[CSR].arrays(), self.cols)
        csr = Csr(*self.any().arrays(), self.cols)
        if self.long_rows and self.any().skips_long_rows:
            self.long_rows.restore(csr)
        return csr

    def as_csr(self) -> CsrStorage:
        return self._storage(self.csr())

    def any(self) -> Storage:
        return next(iter(self.held.values()))

    def get(self, format: Format) -> Storage:
        """The one that it holds; or a new one, which it does not."""
        return self.held[format] if format in self.held else format.build(self.as_csr())

    def switch_to(self, format: Format, storage: Storage) -> None:
        """The others go, unless widths alternate so fast that another copy of A pays."""
        now = self._products()
        if now - self._built_at.get(format, -ROUND_TRIP) >= ROUND_TRIP:
            if self.long_rows and CSR in self.held:
                self.long_rows = self.long_rows.copy()
            self.held, self._past_products = {}, now
        self.held[format], self._built_at[format] = storage, now

    def _products(self) -> int:
        return self._past_products + sum(storage.products for storage in self.held.values())

    def _storage(self, csr: Csr) -> CsrStorage:
        return CsrStorage(*csr, self._max_row_length)

    def _long_rows(self, csr: Csr) -> LongRows:
        return LongRows.of(csr, self._max_row_length)
