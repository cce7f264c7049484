"""The matrix that a plan holds, in each precision and orientation that it has been asked for."""

import copy
from typing import Any, Self

from ..core import _core
from ..planner.explanation import explain
from .locks import Lock
from .oneshot import multiply_csr, multiply_entries
from .operands import TUNED_TYPES, DType, width_of
from .packed_matrix import Choices, Prepared
from .sparse import Array, Csr, Entries, transposed

Form = tuple[DType, bool]  # the precision, and whether it is transposed
Schedules = dict[Form, Choices]

SAMPLE_WIDTHS = 1, 16, 256  # explained by a plan that knows of no width yet


class Snapshot:
    """Its values never change: new ones make a new snapshot, which inherits the choices.

    `csr` is checked and compact, and is the caller's to change afterwards.
    """

    def __init__(
        self, csr: Csr, n: int | None, tune: bool, max_bytes: int | None, schedules: Schedules
    ) -> None:
        self.shape, self.dtype, self.nnz = csr.shape, csr.values.dtype, len(csr.indices)
        self.n, self.tune, self.max_bytes = n, tune, max_bytes
        self.forms: dict[Form, Prepared] = {}
        # For the matrix and for its transpose, in their own type: see Prepared.ready.
        self.ready: list[dict[int, Any]] = [{}, {}]
        self._too_large: set[Form] = set()
        self._inherited, self._lock = schedules, Lock()
        self._exact: Csr | None = None  # of a type that the kernels do not hold
        if self.dtype in TUNED_TYPES:
            own, lent = (self.dtype, False), csr._replace(indptr=_core.copy(csr.indptr))
            self.forms[own] = Prepared(lent, tune, schedules.get(own, {}), n, max_bytes)
            self.forms[own].layouts.copy_arrays()
        else:
            self._exact = csr.copy()
        if max_bytes is not None and self.nbytes > max_bytes:
            raise ValueError(
                f"max_bytes is {max_bytes:,}, but the plan's copy of A takes {self.nbytes:,} "
                "bytes: spmm needs no copy"
            )

    def with_values(self, values: Array) -> Self:
        with self._lock:
            twin, own = copy.copy(self), (self.dtype, False)
            twin._lock, twin.ready, twin._too_large = Lock(), [{}, {}], self._too_large.copy()
            twin._exact = self._exact and self._exact._replace(values=values.copy())
            csr = self.csr()._replace(values=values) if self.forms.keys() - {own} else None
            twin.forms = {
                form: prepared.with_values(_as_form(csr, form).values if csr else values)
                for form, prepared in self.forms.items()
            }
            return twin

    def with_entries(self, csr: Csr) -> Self:
        """For the same pattern in another order, which has to be laid out again."""
        return type(self)(csr, self.n, self.tune, self.max_bytes, self.schedules())

    @property
    def nbytes(self) -> int:
        with self._lock:
            exact = self._exact.nbytes if self._exact else 0
            return exact + sum(prepared.layouts.nbytes for prepared in self.forms.values())

    def csr(self) -> Csr:
        """Its arrays may be those that the snapshot holds."""
        with self._lock:
            return self._exact or self.forms[self.dtype, False].layouts.csr()

    def schedules(self) -> Schedules:
        """In plain types, so that a pickle depends on none of our classes."""
        known = dict(self._inherited)
        with self._lock:
            for form, prepared in self.forms.items():
                plain = {
                    width: (str(layout), panel, int(packing), *rest)
                    for width, (layout, panel, packing, *rest) in prepared.schedules.items()
                }
                known[form] = {**known.get(form, {}), **plain}
        return known

    def multiply(
        self, form: Form, threads: int, X: Array, Y: Array, alpha: float, beta: float
    ) -> int:
        """As the layouts' own: 0 if the operands do not suit."""
        dtype, is_transposed = form
        with self._lock:
            prepared = self._prepared(form)
            multiply = prepared and prepared.multiplier(*width_of(X), threads, self._room())
            if prepared and dtype == self.dtype:
                self.ready[is_transposed] = prepared.ready
        if multiply:
            return multiply(X, Y, alpha, beta)
        csr = _as_form(self.csr(), (dtype, False))
        if is_transposed:
            as_csc = Entries(csr.indices, csr.indptr, True, csr.values)
            return multiply_entries(as_csc, threads, X, Y, alpha, beta)
        return multiply_csr(csr, threads, X, Y, alpha, beta)

    def team(self, form: Form, n: int, threads: int) -> int:
        with self._lock:
            if prepared := self._prepared(form):
                return prepared.layouts.any().team(n, threads)
            return _core.Rows(*_as_form(self.csr(), (form[0], False))).team(n, threads)

    def explain(self, form: Form, n: int | None) -> list[str]:
        with self._lock:
            if not (prepared := self._prepared(form)):
                return ["max_bytes leaves no room for this copy of A, so it runs as spmm does."]
            widths = sorted(prepared.schedules) if n is None else [(n, False)]
            widths = widths or [(n, False) for n in SAMPLE_WIDTHS]
            schedules = {width: prepared.schedule(*width, self._room()) for width in widths}
            lines = [
                explain(s, prepared.problem(*w), prepared.target) for w, s in schedules.items()
            ]
            if prepared.too_large:
                lines.append(
                    f"max_bytes leaves no room for: {', '.join(sorted(prepared.too_large))}."
                )
        if self.tune:
            lines.append(
                "Each schedule was the fastest of its candidates when they were timed here."
            )
        return lines

    def _room(self) -> int | None:
        return None if self.max_bytes is None else self.max_bytes - self.nbytes

    def _prepared(self, form: Form) -> Prepared | None:
        """None if `max_bytes` leaves no room for it."""
        if form not in self.forms and form not in self._too_large:
            room = self._room()
            if room is None or self.nnz * (form[0].itemsize + 4) <= room:
                csr = _as_form(self.csr(), form)
                prepared = Prepared(csr, self.tune, self._inherited.get(form, {}))
                if room is None or prepared.layouts.nbytes <= room:
                    if not form[1]:  # a transpose has arrays of its own
                        prepared.layouts.copy_arrays()
                    self.forms[form] = prepared
                    return prepared
            self._too_large.add(form)
        return self.forms.get(form)


def _as_form(csr: Csr, form: Form) -> Csr:
    dtype, is_transposed = form
    csr = csr._replace(values=csr.values.astype(dtype, copy=False))
    return transposed(csr) if is_transposed else csr
