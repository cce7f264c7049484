"""Plans: a matrix looked at once, to be multiplied many times."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from ..kernels import _tuned
from ..planning.explanation import explain
from .operands import (
    TUNED_TYPES,
    as_dense,
    positive_integer,
    product_type,
    run_tuned,
    scale_into,
    thread_count,
)
from .snapshot import Snapshot, checked_csr, compact
from .sparse import Array, Csr

PICKLE_FORMAT = 1
SAMPLE_WIDTHS = 1, 16, 256  # explained by a plan that knows of no width yet


def plan(A: Any, n: int | None = None, *, tune: bool = False) -> "Plan":
    """Look at `A` once, and lay it out for fast products.

    Parameters
    ----------
    A : SciPy sparse array or matrix
        The plan is a snapshot: later changes to `A` do not reach it.
    n : int, optional
        The width to prepare for now. Any other is prepared for when it first comes.
    tune : bool
        Time the candidate schedules for each width, at the cost of some tens of products. Without
        it, the choice follows from the matrix and the machine's caches, and is always the same.
    """
    width = None if n is None else positive_integer(n, "n")
    snapshot = Snapshot(checked_csr(A), width, bool(tune))
    return Plan(Held(snapshot, from_csr=A.format == "csr"), transposed=False)


@dataclass
class Held:
    """What a plan and its transpose share."""

    snapshot: Snapshot
    from_csr: bool

    def __reduce__(self) -> tuple[Any, ...]:
        """Layouts depend on the CPU, so a pickle holds plain CSR and the results of tuning."""
        snapshot = self.snapshot
        tuned = snapshot.schedules() if snapshot.tune else {}
        state = tuple(snapshot.csr()), snapshot.n, snapshot.tune, tuned, self.from_csr
        return _unpickle, (PICKLE_FORMAT, *state)


def _unpickle(version: int, *state: Any) -> Held:
    if version > PICKLE_FORMAT:
        raise ValueError("this plan was pickled by a newer spmm_cy: upgrade to load it")
    arrays, n, tune, tuned, from_csr = state
    csr = Csr(*arrays)
    csr.check()
    return Held(Snapshot(compact(csr), n, tune, tuned), from_csr)


class Plan(LinearOperator):  # type: ignore[misc]
    """A sparse matrix ready to multiply: `P @ X`, `X @ P`, `P.T @ X`. Make one with `plan`.

    It is a `LinearOperator`, can be pickled, and may be used by several threads at once.
    """

    def __init__(self, held: Held, transposed: bool) -> None:
        snapshot = held.snapshot
        super().__init__(snapshot.dtype, snapshot.shape[:: -1 if transposed else 1])
        self._held, self._transposed = held, transposed

    def matmul(
        self,
        X: Any,
        *,
        out: Array | None = None,
        alpha: complex = 1.0,
        beta: complex = 0.0,
        threads: int | None = None,
    ) -> Array:
        """`alpha * (A @ X) + beta * out`; the arguments are those of `spmm`."""
        snapshot = self._held.snapshot
        Y = _tuned.multiply_ready(snapshot.ready[self._transposed], X, out, alpha, beta, threads)
        if Y is not None:
            return Y

        X, team = as_dense(X, self.shape[1]), thread_count(threads)
        dtype = product_type(snapshot.dtype, X.dtype)
        if dtype not in TUNED_TYPES:
            A = snapshot.csr().to_scipy()
            return scale_into(out, (A.T if self._transposed else A) @ X, alpha, beta)
        prepared = snapshot.prepared(dtype, self._transposed)
        multiply = partial(prepared.multiply, team)
        Y = run_tuned(multiply, self.shape[0], X, dtype, out, alpha, beta)
        if dtype == snapshot.dtype:
            snapshot.ready[self._transposed] = prepared.ready()
        return Y

    def update_values(self, values: Any) -> None:
        """Take new values for the same pattern, keeping the choices made. `P.T` follows.

        `values` is a sparse matrix whose entries are stored in the same places and order; or, for
        the plan of a CSR matrix `A`, an array in the order of `A.data`.
        """
        old = self._held.snapshot
        if sparse.issparse(values):
            csr, new = old.csr(), checked_csr(values)
            if self._transposed:  # only now is it safe for SciPy to read
                new = checked_csr(values.T)
            same = new.cols == csr.cols and all(map(np.array_equal, new[:2], csr[:2]))
            if not same:
                raise ValueError("the new matrix has another pattern: make a new plan for it")
            values = new.values
        elif self._transposed or not self._held.from_csr:
            raise ValueError("only the plan of a CSR matrix takes an array: pass the new matrix")
        values = np.asarray(values)
        if values.shape != (old.nnz,):
            raise ValueError(
                f"the plan has {old.nnz} entries, and the values the shape {values.shape}"
            )
        whole = values.dtype.kind in "biu" and old.dtype.kind in "biu"
        if not whole and not np.can_cast(values.dtype, old.dtype, "same_kind"):
            raise TypeError(f"a plan of {old.dtype} cannot hold values of {values.dtype}")
        held = np.require(values, old.dtype, ["C", "A"])
        if whole and (held != values).any():
            raise ValueError(f"a plan of {old.dtype} cannot hold {values[held != values][0]}")
        self._held.snapshot = old.with_values(held)

    def explain(self, n: int | None = None) -> str:
        """The layout and schedule for width `n`, and why; by default, for each width met so far."""
        snapshot = self._held.snapshot
        lines = [f"{self.shape[0]:,} x {self.shape[1]:,}, {snapshot.nnz:,} entries of {self.dtype}"]
        dtype = product_type(snapshot.dtype, TUNED_TYPES[0])
        if dtype not in TUNED_TYPES:
            return f"{lines[0]}\nSciPy's own loops multiply this type, in CSR, on one thread."
        if dtype != snapshot.dtype:
            lines.append("SciPy's own loops multiply it by integers. By floats:")
        prepared = snapshot.prepared(dtype, self._transposed)
        widths = sorted(prepared.schedules) if n is None else [(positive_integer(n, "n"), False)]
        for width in widths or [(n, False) for n in SAMPLE_WIDTHS]:
            lines.append(
                explain(prepared.schedule(*width), prepared.problem(*width), prepared.target)
            )
        if snapshot.tune:
            lines.append(
                "Each schedule was the fastest of its candidates when they were timed here."
            )
        return "\n".join(lines)

    @property
    def nbytes(self) -> int:
        """The memory that it holds, with what it has built for other widths and its transpose."""
        return self._held.snapshot.nbytes

    def team(self, n: int, threads: int | None = None) -> int:
        """The threads that a product of width `n` takes: a small one takes fewer than it may."""
        dtype = product_type(self.dtype, TUNED_TYPES[0])
        if dtype not in TUNED_TYPES:
            return 1
        prepared = self._held.snapshot.prepared(dtype, self._transposed)
        return prepared.team(positive_integer(n, "n"), thread_count(threads))

    def __matmul__(self, X: Any) -> Any:
        return super().__matmul__(X) if isinstance(X, LinearOperator) else self.matmul(X)

    def __rmatmul__(self, X: Any) -> Array:
        X = X if sparse.issparse(X) else np.asarray(X)
        if X.ndim not in (1, 2) or X.shape[-1] != self.shape[0]:
            raise ValueError(f"dimension mismatch: X has the shape {X.shape}, and A {self.shape}")
        return self._transpose().matmul(X.T).T

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self._held, self._transposed)

    # What LinearOperator builds its own methods on.

    def _matvec(self, x: Array) -> Array:
        return self.matmul(x)

    def _matmat(self, X: Array) -> Array:
        return self.matmul(X)

    def _rmatvec(self, x: Array) -> Array:
        return self._rmatmat(x)

    def _rmatmat(self, X: Array) -> Array:
        if self.dtype.kind == "c":
            return self._transpose().matmul(np.conj(X)).conj()
        return self._transpose().matmul(X)

    def _transpose(self) -> "Plan":
        return Plan(self._held, not self._transposed)
