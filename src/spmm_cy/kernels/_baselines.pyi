from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

class Product:
    def __init__(
        self,
        kernel: int,
        arrays: Sequence[NDArray[Any]],
        rows: int,
        cols: int,
        n: int,
        threads: int,
    ) -> None: ...
    def __call__(self) -> int: ...

def isas() -> list[str]: ...
def probe(
    function: int, threads: int, cpus: int, data: int, count: int, repeats: int, laps: int
) -> None: ...
def touch_rows(block: int, rows: int, item_bytes: int, row_start: int, threads: int) -> None: ...
def discard(block: int, size: int) -> None: ...
def interleave(block: int, size: int) -> int: ...
