import numpy as np
from numpy.typing import NDArray

_Indices = NDArray[np.int32]

def grow_clusters(
    indptr: _Indices, indices: _Indices, starts: _Indices, users: _Indices, entries: int
) -> _Indices: ...
