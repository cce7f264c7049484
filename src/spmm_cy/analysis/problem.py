"""The size of a product, what is known of its matrix, and how a kernel goes through it."""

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
    analyses: Mapping[str, Any] = field(default_factory=dict)  # see Format.analyse

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def row_bytes(self) -> int:
        return self.n * self.itemsize

    @property
    def flops(self) -> int:
        """Counts useful work only, never padding."""
        return 2 * self.nnz * self.n


@dataclass(frozen=True)
class AccessPattern:
    """How a kernel traverses the matrix, in the terms that the time model needs."""

    n: int
    panel: int  # columns in each pass
    itemsize: int
    threads: int
    share: float  # the busiest thread's fraction of the entries
    row_share: float  # the busiest thread's fraction of the rows
    packed: float = 0  # how many times each column of X is copied
    index_bytes: int = 4
    reordered: bool = False  # rows come in the order of their columns, so Y's are scattered
    band: int | None = None  # rows in a band; each band streams all of X and adds to Y in memory
    streams_y: bool = False  # Y is written without being read
    column_block: int | None = None  # columns of A in one block, if the kernel blocks them
