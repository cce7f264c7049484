"""The matrix that a plan holds, in each precision and orientation that it has been asked for."""

import copy
from typing import Any, Self

import numpy as np

from .locks import Lock
from .operands import TUNED_TYPES, DType
from .prepared import Choices, Prepared
from .sparse import INT32, Array, Csr, to_csr

Form = tuple[DType, bool]  # the precision, and whether it is transposed
Schedules = dict[Form, Choices]


class Snapshot:
    """Its values never change: new ones make a new snapshot, which inherits the choices."""

    def __init__(
        self, csr: Csr, n: int | None, tune: bool, schedules: Schedules | None = None
    ) -> None:
        self.shape, self.dtype, self.n, self.tune = csr.shape, csr.values.dtype, n, tune
        self.nnz = len(csr.indices)
        self.forms: dict[Form, Prepared] = {}
        # For the matrix and for its transpose, in their own type: see Prepared.ready.
        self.ready: list[dict[int, Any]] = [{}, {}]
        self._inherited = schedules or {}
        self._lock = Lock()
        self._exact: Csr | None = None  # of a type that the kernels do not hold
        if self.dtype in TUNED_TYPES:
            form = self.dtype, False
            self.forms[form] = Prepared(csr, n, tune, self._inherited.get(form, {}))
        else:
            self._exact = Csr(csr.indptr.copy(), csr.indices.copy(), csr.values.copy(), csr.cols)

    def with_values(self, values: Array) -> Self:
        """The other precision and the transpose are laid out again when they are next used."""
        twin, own = copy.copy(self), (self.dtype, False)
        twin._inherited, twin._lock, twin.ready = self.schedules(), Lock(), [{}, {}]
        if self._exact:
            twin.forms, twin._exact = {}, self._exact._replace(values=values.copy())
        else:
            twin.forms = {own: self.forms[own].with_values(values)}
        return twin

    @property
    def nbytes(self) -> int:
        exact = sum(array.nbytes for array in self._exact[:3]) if self._exact else 0
        return exact + sum(prepared.nbytes for prepared in self.forms.copy().values())

    def csr(self) -> Csr:
        return self._exact or self.forms[self.dtype, False].csr()

    def schedules(self) -> Schedules:
        """In plain types, so that a pickle depends on none of our classes."""
        known = dict(self._inherited)
        for form, prepared in self.forms.copy().items():
            plain = {
                width: (str(layout), panel, int(packing), *rest)
                for width, (layout, panel, packing, *rest) in prepared.schedules.copy().items()
            }
            known[form] = {**known.get(form, {}), **plain}
        return known

    def prepared(self, dtype: DType, transposed: bool) -> Prepared:
        form = dtype, transposed
        with self._lock:
            if form not in self.forms:
                csr = self.csr()
                csr = csr._replace(values=csr.values.astype(dtype, copy=False))
                if transposed:
                    csr = compact(to_csr(csr.to_scipy().T))
                self.forms[form] = Prepared(csr, None, self.tune, self._inherited.get(form, {}))
            return self.forms[form]


def checked_csr(A: Any) -> Csr:
    csr = to_csr(A)
    csr.check()
    if csr.values.dtype.kind not in "biufc":
        raise TypeError(f"a matrix of {csr.values.dtype} cannot be multiplied")
    return compact(csr)


def compact(csr: Csr) -> Csr:
    """Without unused entries, in the machine's byte order, with 32-bit indices where they fit."""
    first, end = int(csr.indptr[0]), int(csr.indptr[-1])
    index = INT32 if max(end, *csr.shape) <= np.iinfo(INT32).max else np.dtype(np.int64)
    return Csr(
        (csr.indptr - first if first else csr.indptr).astype(index, copy=False),
        csr.indices[first:end].astype(index, copy=False),
        csr.values[first:end].astype(csr.values.dtype.newbyteorder("="), copy=False),
        csr.cols,
    )
