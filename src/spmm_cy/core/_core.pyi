from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[Any]

KERNEL_TYPES: tuple[np.dtype[Any], ...]
compiler: str
isa_flags: dict[str, str]
isa_numbers: dict[str, int]
sve_left_out: bool

class Packing(IntEnum):
    DIRECT = ...
    PRIVATE = ...
    SHARED = ...

@dataclass(frozen=True)
class Schedule:
    format: Any
    panel: int
    packing: Packing
    prefetch: int = ...
    stream: bool = ...
    prefetch_l2: bool = ...

class Storage:
    rows: int
    cols: int
    nnz: int
    max_width: int
    products: int
    skips_long_rows: bool
    def __init__(self, source: Storage) -> None: ...
    def threads(self, n: int, threads: int) -> int: ...
    def multiply(
        self, X: _Array, Y: _Array, alpha: float, beta: float, threads: int, schedule: Schedule
    ) -> int: ...
    @property
    def nbytes(self) -> int: ...
    def arrays(self) -> tuple[_Array, _Array, _Array]:
        """CSR's indptr, indices and values again. The entries of skipped rows may be unset."""
    def with_values(self, values: _Array) -> Storage:
        """A storage that shares this one's pattern. `values` is in CSR's order, and only lent."""
    def run(self, X: _Array, Y: _Array, alpha: float, beta: float) -> None:
        """In place of a compiled kernel: Y = alpha * A @ X + beta * Y, on checked operands."""

class CsrStorage(Storage):
    indptr: _Array
    indices: _Array
    values: _Array
    row_order: _Array | None
    max_row_length: int
    def __init__(
        self,
        indptr: _Array,
        indices: _Array,
        values: _Array,
        cols: int,
        max_row_length: int = ...,
        row_order: _Array | None = ...,
    ) -> None: ...
    def longest_row(self) -> int: ...
    def check(self, threads: int) -> int: ...

def use_isa(name: str) -> None: ...
def current_isa() -> str: ...
def vector_bytes() -> int: ...
def set_thread_ceiling(ceiling: int) -> None: ...
def default_threads() -> int: ...
def useful_threads(rows: int, nnz: int, row_bytes: int) -> int: ...
def pin_caller() -> None: ...
def before_fork() -> None: ...
def after_fork_in_child() -> None: ...
def copy(array: _Array) -> _Array: ...
def new_result(rows: int, shape_of_x: tuple[int, ...], dtype: Any) -> _Array: ...
def take_rows(entries: _Array, indptr: _Array, rows: _Array, new_indptr: _Array) -> _Array: ...
def transpose(source: CsrStorage, threads: int) -> tuple[_Array, _Array, _Array]: ...
def scatter_pays(nnz: int, row_bytes: int) -> bool: ...
def scatter(
    row: _Array,
    col: _Array,
    compressed: bool,
    values: _Array,
    X: _Array,
    Y: _Array,
    alpha: float,
    beta: float,
    threads: int,
) -> int: ...
def multiply_planned(
    by_width: dict[int, Any], X: Any, out: Any, alpha: Any, beta: Any, threads: Any
) -> _Array | None: ...
def multiply_scipy(
    A: Any, X: Any, alpha: Any, threads: Any, schedule_for: Callable[..., tuple[Schedule, int]]
) -> _Array | None: ...
