"""`2 * P` and `-P`. SciPy's own scaled operator calls a multiple of float32 float64, and its
solvers then work in that."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from .sparse import Array

_is_scalar: Callable[[Any], bool] = np.isscalar


class Scalable(LinearOperator):  # type: ignore[misc]
    def dot(self, x: Any) -> Any:
        return Multiple(self, x) if _is_scalar(x) else super().dot(x)

    def __rmul__(self, x: Any) -> Any:
        return Multiple(self, x) if _is_scalar(x) else super().__rmul__(x)

    def __truediv__(self, x: Any) -> Any:
        return Multiple(self, 1 / x) if _is_scalar(x) else super().__truediv__(x)

    def __neg__(self) -> "Multiple":
        return Multiple(self, -1)


class Multiple(Scalable):
    """Its type is the one that NumPy gives the multiple of an array."""

    def __init__(self, A: LinearOperator, alpha: Any) -> None:
        super().__init__(np.result_type(A.dtype, alpha), A.shape)
        self.args = A, alpha

    def _matvec(self, x: Array) -> Array:
        A, alpha = self.args
        return alpha * A.matvec(x)  # type: ignore[no-any-return]

    def _matmat(self, X: Array) -> Array:
        A, alpha = self.args
        return alpha * A.matmat(X)  # type: ignore[no-any-return]

    def _transpose(self) -> "Multiple":
        A, alpha = self.args
        return Multiple(A.T, alpha)

    def _adjoint(self) -> "Multiple":
        A, alpha = self.args
        return Multiple(A.H, alpha.conjugate())
