"""The size of a product, and what is known of its matrix."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .reuse import Reuse

FLOAT32 = np.dtype(np.float32)


@dataclass(frozen=True)
class Problem:
    """Y = A @ X, for an A of `rows` x `cols` with `nnz` entries, and an X of `n` columns."""

    rows: int
    cols: int
    nnz: int
    n: int = 1
    dtype: np.dtype[Any] = FLOAT32
    strided: bool = False  # the rows of X are not contiguous, so it has to be packed
    reuse: Reuse | None = None  # None for a one-shot product, which has no time to analyse A
    analyses: Mapping[str, Any] = field(default_factory=dict)  # by format: see Format.analyse

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def flops(self) -> int:
        """Useful work only: padding never counts."""
        return 2 * self.nnz * self.n
