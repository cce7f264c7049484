import numpy as np
from numpy.typing import NDArray

_Indices = NDArray[np.int32]
_Values = NDArray[np.uint64]

def count(rows: _Indices, lengths: _Indices) -> None: ...
def place(
    rows: _Indices,
    cols: _Indices,
    values: _Values,
    next_free: _Indices,
    indices: _Indices,
    data: _Values,
) -> None: ...
def sort_short_rows(indptr: _Indices, indices: _Indices, data: _Values) -> None: ...
