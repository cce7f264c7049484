"""The jobs that make a study's matrices: each an .npz to time, and a .json that describes it."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, load_npz, save_npz

from ..matrices import statistics
from ..matrices.generators import generate
from . import store
from .catalogue import read_for_study


def make(label: dict[str, Any], source: str | Path | None, arrays: str, record: str) -> None:
    """`source` is the user's file, or the arrays of the matrix whose stratum this is."""
    if source is None:
        A = timed = generate(label["family"], seed=label["seed"], **label["parameters"])
    elif label["stratum"]:
        A = timed = statistics.stratum(csr_array(load_npz(source)), label["stratum"])
    else:
        A = read_for_study(Path(source))
        timed = _with_random_values(A)
    with store.replacing(Path(arrays)) as draft, draft.open("wb") as stream:
        save_npz(stream, timed, compressed=False)
    store.write_json(Path(record), statistics.describe(A) | label)


def _with_random_values(A: csr_array) -> csr_array:
    """A file's own values may be all ones, subnormal, or beyond float32. The first two would
    bend the timings, and the last would defeat the check of the result."""
    values = np.random.default_rng(0).uniform(-1, 1, A.nnz).astype(np.float32)
    pattern = A.indices.astype(np.int32, copy=False), A.indptr.astype(np.int32, copy=False)
    return csr_array((values, *pattern), shape=A.shape)
