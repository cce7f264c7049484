from typing import Any

import numpy as np
from numpy.typing import NDArray

def sample_blocks(
    indices: NDArray[Any], shift: int, rate: float, max_count: int
) -> tuple[NDArray[np.int64], int]: ...
def stack_distances(blocks: NDArray[np.int64]) -> NDArray[np.int32]: ...
