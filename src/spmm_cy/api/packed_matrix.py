"""A matrix of one number type, in the formats and with the schedules that its widths need."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from ..analysis.problem import Problem
from ..core._core import CsrStorage, Schedule, Storage
from ..core.sparse import Array, Csr, max_row_length
from ..formats import CSR, Format
from ..hardware.machine import Machine
from ..planner.autotuning import fastest
from ..planner.choice import analyse, analysed_for_width, candidates, choose, for_machine
from ..planner.explanation import explain
from .conversion import INT32
from .long_rows import LongRows
from .operands import DType, Width

# Widths and their schedules, as a pickle holds them.
Choices = Mapping[tuple[int, ...], tuple[object, ...]]

# Converting to another format and back takes about as long as this many narrow products.
ROUND_TRIP = 100


class PackedMatrix:
    """Starts as CSR in the arrays that it is given, and converts to other formats on demand.

    `room` is how many bytes it may grow by. Without that limit, a new format usually replaces the
    old one. With it, CSR stays, and so does each format that fitted when it was first needed. The
    caller must hold the lock of the plan's cache."""

    def __init__(
        self,
        csr: Csr,
        machine: Machine,
        tune: bool,
        earlier: Choices,
        n: int | None = None,
        room: int | None = None,
    ) -> None:
        self._limit = max_row_length(csr.shape[0], len(csr.indices), machine.topology.all_cpus)
        storage = for_machine(CsrStorage(*csr, self._limit), machine)
        self._dtype = csr.values.dtype
        self._storages: dict[Format, Storage] = {CSR: storage}
        self._problem, self._machine = analyse(storage), machine
        has_long_rows = self._problem.profile and self._problem.profile.longest_row > self._limit
        self.long_rows = LongRows.of(csr, self._limit) if has_long_rows else None
        self._past_products = 0  # products run by storages that have been dropped
        self._built_at: dict[Format, int] = {}
        self._tune, self._earlier = tune, earlier
        self.schedules: dict[Width, Schedule] = {}
        self.too_large: set[Format] = set()
        # The widths that one call to a storage multiplies, with nothing left to build.
        self.fast_path: dict[int, tuple[Storage, Schedule, DType]] = {}
        if n is not None:
            room = None if room is None else room - self.nbytes
            format = self.schedule(Width(2 * n if self._dtype.kind == "c" else n), room).format
            self._keep(format, self._stored_as(format), room)

    def place(self, borrowed: bool) -> None:
        """Puts the arrays that it was given in the NUMA domains that will read them, and copies
        `borrowed` entries in any case. Any storage but plain CSR has arrays of its own already."""
        for storage in self._storages.values():
            if type(storage) is CsrStorage:
                storage.place(borrowed)
        if self.long_rows and CSR in self._storages:
            self.long_rows = LongRows.of(self.csr(), self._limit)

    def with_values(self, values: Array) -> Self:
        """Returns a copy that shares the pattern and the choices."""
        new = copy.copy(self)
        new._storages = {format: old.with_values(values) for format, old in self._storages.items()}
        if self.long_rows and CSR in self._storages:
            new.long_rows = LongRows.of(new.csr(), self._limit)
        elif self.long_rows:
            new.long_rows = LongRows.of(self.csr()._replace(values=values), self._limit).copy()
        new._past_products, new._built_at = self._products(), self._built_at.copy()
        new.schedules, new.too_large = self.schedules.copy(), self.too_large.copy()
        new.fast_path = {}
        return new

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (*self._storages.values(), self.long_rows) if part)

    def any_storage(self) -> Storage:
        return self._storages.get(CSR) or next(iter(self._storages.values()))

    def csr(self) -> Csr:
        storage = self.any_storage()
        if CSR in self._storages:
            return Csr(*storage.arrays(), storage.cols)
        # The compiled builders trust these types, which a format in Python may not keep.
        typed = zip(storage.arrays(), (INT32, INT32, self._dtype), strict=True)
        indptr, indices, values = (np.require(array, dtype, ["C", "A"]) for array, dtype in typed)
        csr = Csr(indptr, indices, values, storage.cols)
        if self.long_rows and storage.skips_long_rows:
            self.long_rows.restore(csr)
        return csr

    def kept_csr(self, room: int | None) -> Csr:
        self._keep(CSR, self._stored_as(CSR), room)
        return self.csr()

    def choices(self) -> Choices:
        return {_key(width): _pickled(schedule) for width, schedule in self.schedules.items()}

    def problem(self, width: Width) -> Problem:
        problem = replace(self._problem, n=max(width.n, 1), strided=width.strided, half=width.half)
        problem = replace(problem, needs_csr_kernel=problem.needs_csr_kernel or width.reduced)
        problem = analysed_for_width(problem, self._machine, self._source)
        if problem.analyses is not self._problem.analyses:
            self._problem = replace(self._problem, analyses=problem.analyses)
        return problem

    def schedule(self, width: Width, room: int | None) -> Schedule:
        if width not in self.schedules:
            self.schedules[width] = self._choose(width, room)
        return self.schedules[width]

    def explain(self, width: Width, room: int | None) -> str:
        return explain(self.schedule(width, room), self.problem(width), self._machine)

    def multiplier(self, width: Width, room: int | None) -> Callable[..., int]:
        """Returns `Storage.multiply` with this width's schedule. It needs no lock, and keeps its
        storage alive."""
        schedule = self.schedule(width, room)
        storage = self._stored_as(schedule.format)
        self._keep(schedule.format, storage, room)
        long_rows = self.long_rows if storage.skips_long_rows else None
        if width.n and not (width.strided or width.reduced or long_rows):
            entry = storage, schedule, self._dtype
            self.fast_path[-width.n if width.half else width.n] = entry

        run = partial(long_rows.multiply, storage) if long_rows else storage.multiply
        return partial(run, schedule=schedule)

    def _choose(self, width: Width, room: int | None) -> Schedule:
        problem, machine = self.problem(width), self._machine
        options = list(candidates(problem, machine)) if self._tune else [choose(problem, machine)]
        # An earlier choice may lack the newest fields, or be another machine's and match no option.
        if earlier := self._earlier.get(_key(width._replace(n=problem.n))):
            every = candidates(problem, machine, needless=True) if self._tune else options
            options = [s for s in every if _pickled(s)[: len(earlier)] == earlier][:1] or options
        if room is None and len(options) == 1:
            return options[0]
        built = {format: self._build_within(format, room) for format in {s.format for s in options}}
        trials = {s: storage for s in options if (storage := built[s.format]) is not None}
        if not trials:
            return choose(replace(problem, profile=None), machine)
        best = next(iter(trials))
        if len(trials) > 1:
            best = fastest(trials, problem, choose(problem, machine))
        self._keep(best.format, trials[best], room)
        return best

    def _stored_as(self, format: Format) -> Storage:
        """Returns the storage in this format. If it has to build one, it does not keep it."""
        if format in self._storages:
            return self._storages[format]
        return format.build(self._source())

    def _source(self) -> CsrStorage:
        return for_machine(CsrStorage(*self.csr(), self._limit), self._machine)

    def _build_within(self, format: Format, room: int | None) -> Storage | None:
        if room is None or format in self._storages:
            return self._stored_as(format)
        min_bytes = 2 * self._problem.nnz  # columns of 16 bits, and values that are all equal
        if format not in self.too_large and min_bytes <= room:
            storage = self._stored_as(format)
            if storage.nbytes <= room:
                return storage
        self.too_large.add(format)
        return None

    def _keep(self, format: Format, storage: Storage, room: int | None) -> None:
        """Keeps `storage`, and drops the other formats unless the widths alternate rapidly."""
        if format in self._storages:
            return
        now = self._products()
        if room is None and now - self._built_at.get(format, -ROUND_TRIP) >= ROUND_TRIP:
            if self.long_rows and CSR in self._storages:
                self.long_rows = self.long_rows.copy()
            self._storages, self._past_products = {}, now
            self.fast_path.clear()  # or it would keep them alive
        self._storages[format], self._built_at[format] = storage, now

    def _products(self) -> int:
        return self._past_products + sum(storage.products for storage in self._storages.values())


def _key(width: Width) -> tuple[int, ...]:
    """Earlier releases have fewer fields, and pass over the keys that use the later ones."""
    return width[: 4 if width.reduced else 2 + width.half]


def _pickled(s: Schedule) -> tuple[object, ...]:
    """Converts to plain types, so that pickles need none of our classes. New fields go last."""
    return s.format.key, s.panel, int(s.packing), s.prefetch, s.stream, s.prefetch_l2
