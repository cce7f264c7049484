from ...core._core import CsrStorage, Storage

MAX_BLOCK_BYTES: int
MIN_SEGMENT_LENGTH: int

class UnsortedRow(Exception): ...

class BlockedSellStorage(Storage):
    def __init__(
        self,
        source: CsrStorage,
        panel: int,
        count: int,
        max_rows: int,
        small_block: int,
        large_block: int,
    ) -> None: ...
