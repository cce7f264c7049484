from ...core._core import CsrStorage, Storage

MAX_ROW_LENGTH: int

def sample(A: CsrStorage) -> tuple[int, int, int]: ...

class RegisterTileStorage(Storage):
    def __init__(self, source: CsrStorage) -> None: ...
