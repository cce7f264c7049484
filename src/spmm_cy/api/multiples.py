"""Scalar multiples of a plan, such as `2 * P` and `-P`. SciPy's own scaled operator promotes
float32 to float64, and its solvers would then work in float64."""

from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from ..core.sparse import Array


class Scalable(LinearOperator):  # type: ignore[misc]
    def dot(self, x: Any) -> Any:
        return Multiple(self, x) if self._scales_by(x) else super().dot(x)

    def __rmul__(self, x: Any) -> Any:
        return Multiple(self, x) if self._scales_by(x) else super().__rmul__(x)

    def __truediv__(self, x: Any) -> Any:
        return Multiple(self, 1 / x) if self._scales_by(x) else super().__truediv__(x)

    def __neg__(self) -> Any:
        return self.dot(-1)

    def _scales_by(self, x: Any) -> bool:
        """Integer matrices, and scalars such as fractions, are left to SciPy."""
        return self.dtype.kind in "fc" and isinstance(x, int | float | complex | np.number)


class Multiple(Scalable):
    """The operator `alpha * A`, with the dtype that NumPy gives the multiple of an array."""

    def __init__(self, A: LinearOperator, alpha: Any) -> None:
        super().__init__(np.result_type(A.dtype, alpha), A.shape)
        self.args = A, alpha

    def _matmat(self, X: Array) -> Array:
        A, alpha = self.args
        return alpha * A.dot(X)  # type: ignore[no-any-return]

    _matvec = _matmat

    def _transpose(self) -> "Multiple":
        A, alpha = self.args
        return Multiple(A.T, alpha)

    def _adjoint(self) -> "Multiple":
        A, alpha = self.args
        return Multiple(A.H, alpha.conjugate())
