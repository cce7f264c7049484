from ...core._core import CsrStorage, Storage

class RowBandStorage(Storage):
    def __init__(self, source: CsrStorage, height: int) -> None: ...
