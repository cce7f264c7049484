"""CSR with its rows reordered, so that neighbours share columns. It runs CSR's kernel."""

from collections.abc import Callable, Iterator
from itertools import pairwise, product
from typing import Any

import numpy as np

from ..analysis.problem import Problem
from ..analysis.reordering import by_middle_column, by_shared_columns, is_shuffled
from ..analysis.reuse import Locality
from ..core._core import CsrStorage, Schedule, Storage, take_rows
from ..core.sparse import Array
from ..hardware.machine import Machine
from ..perfmodel.features import AccessPattern
from .csr import CsrFormat, prefetches, streaming

# Ordering by shared columns is serial, and pays only where long rows of X come from far away.
SECONDS_PER_ENTRY = 45e-9
MIN_ROW_BYTES, MIN_MISSES = 256, 0.5
SAMPLED_SHARE, MAX_SAMPLE = 1 / 16, 1 << 18  # of the entries, which are ordered as a trial


class ReorderedCsr(CsrFormat):
    name, key, calibrated_as = "reordered CSR", "sorted", CsrFormat.key
    summary = "neighbouring rows then use the same rows of X"

    def analyse(self, A: CsrStorage) -> dict[str, Any]:
        if not is_shuffled(A.indptr, A.indices):
            return {}
        indices = _columns_of(A, _order(A))
        return {"reordered_locality": Locality.of(indices, A.cols).to_dict()}

    def analyse_further(
        self, A: Callable[[], CsrStorage], problem: Problem, machine: Machine
    ) -> dict[str, Any]:
        known = problem.analyses.keys() & {"reordered_locality", "clustered_locality"}
        if known or not (problem.profile and _gathers_from_afar(problem, machine)):
            return {}
        csr, entries = A(), min(int(SAMPLED_SHARE * problem.nnz), MAX_SAMPLE)
        trial = Locality.of(_columns_of(csr, by_shared_columns(csr, entries)), csr.cols)
        return {"clustered_locality": trial.extended_by(problem.profile.locality).to_dict()}

    def applies(self, problem: Problem, machine: Machine, panel: int) -> bool:
        if "clustered_locality" in problem.analyses:
            after = Locality.from_dict(problem.analyses["clustered_locality"])
            wide = panel == problem.n and _gathers_from_afar(problem, machine)
            return wide and _misses(after, problem, machine) < MIN_MISSES
        return "reordered_locality" in problem.analyses

    def schedules(self, plain: Schedule, problem: Problem, machine: Machine) -> Iterator[Schedule]:
        """Always prefetches, since hardware cannot predict the order in which it reads X."""
        where = problem, machine.topology, plain.panel
        for (ahead, into_l2), stream in product(prefetches(*where), streaming(*where)):
            yield Schedule(self, plain.panel, plain.packing, ahead, stream, into_l2)

    def build(self, A: CsrStorage) -> Storage:
        order = _order(A)
        indptr = _pointers(A, order)
        indices, values = (take_rows(a, A.indptr, order, indptr) for a in (A.indices, A.values))
        new = ReorderedStorage(indptr, indices, values, A.cols, A.max_row_length, order, A.indptr)
        new.place()
        return new

    def access_pattern(self, of_csr: AccessPattern, problem: Problem) -> AccessPattern:
        found = problem.analyses.get("clustered_locality") or problem.analyses["reordered_locality"]
        return of_csr._replace(locality=Locality.from_dict(found), scatters_y=True)

    def extra_setup(self, problem: Problem) -> float:
        return SECONDS_PER_ENTRY * problem.nnz * ("clustered_locality" in problem.analyses)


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


def _gathers_from_afar(problem: Problem, machine: Machine) -> bool:
    large = problem.cols * problem.row_bytes >= machine.topology.llc.size_bytes / 2
    if not (large and problem.profile and problem.row_bytes >= MIN_ROW_BYTES):
        return False
    return _misses(problem.profile.locality, problem, machine) >= MIN_MISSES


def _misses(locality: Locality, problem: Problem, machine: Machine) -> float:
    """Returns the share of the entries whose row of X has left a cache of moderate size."""
    return locality.rows.misses(machine.topology.llc.size_bytes / 16 / problem.row_bytes)


def _order(A: CsrStorage) -> Array:
    """Returns the permutation of the rows. Each NUMA domain's rows are ordered on their own, so
    that its threads write only its own part of Y."""
    narrow, parts = is_shuffled(A.indptr, A.indices), []
    for first, end in pairwise([*A.first_units(max(A.domains, 1)), A.rows]):
        indptr, entries = A.indptr[first : end + 1], slice(A.indptr[first], A.indptr[end])
        if narrow:
            parts.append(first + by_middle_column(indptr, A.indices))
        else:
            rows = CsrStorage(indptr - indptr[0], A.indices[entries], A.values[entries], A.cols)
            parts.append(first + by_shared_columns(rows))
    return np.concatenate(parts)


def _pointers(A: CsrStorage, rows: Array) -> Array:
    indptr = np.zeros(len(rows) + 1, np.int32)
    np.cumsum(np.diff(A.indptr)[rows], out=indptr[1:])
    return indptr


def _columns_of(A: CsrStorage, rows: Array) -> Array:
    return take_rows(A.indices, A.indptr, rows, _pointers(A, rows))
