"""CSR with its rows in the order of their middle columns. It runs CSR's kernel."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ..analysis.problem import Problem
from ..analysis.reordering import by_middle_column, is_shuffled
from ..analysis.reuse import Locality
from ..core._core import CsrStorage, Schedule, Storage, take_rows
from ..core.sparse import Array
from ..hardware.machine import Machine
from ..perfmodel.features import AccessPattern
from .csr import CsrFormat, prefetches


class ReorderedCsr(CsrFormat):
    name, key, calibrated_as = "reordered CSR", "sorted", CsrFormat.key
    summary = "neighbouring rows then use the same rows of X"

    def analyse(self, A: CsrStorage) -> dict[str, Any]:
        if not is_shuffled(A.indptr, A.indices):
            return {}
        order, indptr = _reordered(A)
        indices = take_rows(A.indices, A.indptr, order, indptr)
        return {"reordered_locality": Locality.of(indices, A.cols).to_dict()}

    def applies(self, problem: Problem, machine: Machine, panel: int) -> bool:
        return "reordered_locality" in problem.analyses

    def schedules(self, plain: Schedule, problem: Problem, machine: Machine) -> Iterator[Schedule]:
        """Always prefetches, since hardware cannot predict the order in which it reads X."""
        for ahead, into_l2 in prefetches(problem, machine.topology, plain.panel):
            yield Schedule(self, plain.panel, plain.packing, ahead, prefetch_l2=into_l2)

    def build(self, A: CsrStorage) -> Storage:
        order, indptr = _reordered(A)
        indices, values = (take_rows(a, A.indptr, order, indptr) for a in (A.indices, A.values))
        new = ReorderedStorage(indptr, indices, values, A.cols, A.max_row_length, order, A.indptr)
        new.place()
        return new

    def access_pattern(self, of_csr: AccessPattern, problem: Problem) -> AccessPattern:
        locality = Locality.from_dict(problem.analyses["reordered_locality"])
        return of_csr._replace(locality=locality, scatters_y=True)


class ReorderedStorage(CsrStorage):
    """Takes CsrStorage's arguments, and then the row pointers in A's own order."""

    row_order: Array

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments[:-1])
        self.original_indptr: Array = arguments[-1]

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.row_order.nbytes + self.original_indptr.nbytes

    def with_values(self, values: Array) -> Storage:
        values = take_rows(values, self.original_indptr, self.row_order, self.indptr)
        rest = self.cols, self.max_row_length, self.row_order, self.original_indptr
        new = ReorderedStorage(self.indptr, self.indices, values, *rest)
        new.place()
        return new

    def arrays(self) -> tuple[Array, Array, Array]:
        back, indptr = np.empty_like(self.row_order), self.original_indptr
        back[self.row_order] = np.arange(self.rows)
        indices = take_rows(self.indices, self.indptr, back, indptr)
        return indptr, indices, take_rows(self.values, self.indptr, back, indptr)


def _reordered(A: CsrStorage) -> tuple[Array, Array]:
    """Returns the permutation of the rows, and the row pointers in that order. Each NUMA domain's
    rows are sorted on their own, so that its threads write only its own part of Y."""
    cuts = pairwise([*A.first_units(max(A.domains, 1)), A.rows])
    order = np.concatenate([a + by_middle_column(A.indptr[a : b + 1], A.indices) for a, b in cuts])
    indptr = np.zeros(A.rows + 1, np.int32)
    np.cumsum(np.diff(A.indptr)[order], out=indptr[1:])
    return order, indptr
