import numpy as np
from numpy.typing import NDArray

def scan(
    text: bytes | memoryview, kinds: bytes, separator: int, mark: int
) -> tuple[NDArray[np.int64], int, int, int]: ...
