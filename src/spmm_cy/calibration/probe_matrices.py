"""Synthetic matrices for calibration. Size, row lengths and columns are drawn independently, so
that the fit can tell their costs apart."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.sparse import bsr_array, csr_array

MIN_ENTRIES = 4000
MAX_MEAN_LENGTH = 400
GOLDEN = 0.6180339887  # its multiples cover a range evenly, however few are taken

LENGTHS = "equal", "ragged", "skewed", "ragged", "runs"
COLUMNS = "uniform", "band", "hubs", "mesh", "near", "shuffled", "blocks"


def probe_matrix(number: int, max_entries: float) -> csr_array:
    """Returns that member of an endless, fixed series."""
    rng = np.random.default_rng(number)
    entries = MIN_ENTRIES * (max_entries / MIN_ENTRIES) ** (number * GOLDEN % 1) ** 0.8
    mean = min(2 * (MAX_MEAN_LENGTH / 2) ** rng.random() ** 1.4, entries**0.5 / 3)
    kind = COLUMNS[number % len(COLUMNS)]
    block = int(rng.integers(2, 7)) if kind == "blocks" else 1
    mean = max(1.0, mean / block)
    rows = cols = int(entries / mean / block**2)
    if kind in ("uniform", "hubs") and rng.random() < 0.5:
        cols = int(np.clip(rows * _log_uniform(rng, 0.01, 10), 4 * mean, max_entries / 2))

    lengths = np.minimum(_lengths(LENGTHS[number % len(LENGTHS)], rows, mean, rng), cols)
    indptr = np.r_[0, np.cumsum(lengths)].astype(np.int32)
    indices = (_columns(kind, lengths, cols, rng) % cols).astype(np.int32)
    A = csr_array((np.full(len(indices), 0.5, np.float32), indices, indptr), shape=(rows, cols))
    A.sum_duplicates()
    if block > 1:  # as in finite elements, with several unknowns at each node
        dense = np.full((A.nnz, block, block), 0.5, np.float32)
        A = csr_array(bsr_array((dense, A.indices, A.indptr), (rows * block,) * 2))
    A.data[::2] = 0.75  # a format need not load values that are all equal
    return A


def _lengths(kind: str, rows: int, mean: float, rng: Generator) -> Any:
    if kind == "equal":
        return np.full(rows, round(mean))
    if kind == "skewed":
        weights = rng.lognormal(0, rng.uniform(0.8, 2), rows)
        if rng.random() < 0.5:  # the long rows tend to come first
            weights = weights[np.argsort(-weights * rng.lognormal(0, 1, rows))]
        return np.rint(weights * mean / weights.mean()).astype(int)
    run = int(rng.integers(3, 30)) if kind == "runs" else 1
    spread = rng.uniform(0.2, 0.9)
    return np.rint(mean * rng.uniform(1 - spread, 1 + spread, rows)).astype(int).repeat(run)[:rows]


def _columns(kind: str, lengths: NDArray[Any], cols: int, rng: Generator) -> Any:
    count, mean = int(lengths.sum()), float(lengths.mean())
    if kind == "uniform":
        return rng.integers(cols, size=count)
    if kind == "hubs":  # some columns are used far more than others
        rank = (cols * rng.random(count, np.float32) ** rng.uniform(2, 5)).astype(int) % cols
        return rank if rng.random() < 0.5 else rng.permutation(cols)[rank]

    centres = rng.permutation(cols) if kind == "shuffled" else np.arange(cols)
    centres, width = centres.repeat(lengths), int(mean * _log_uniform(rng, 2, 100)) + 1
    if kind == "near":  # mostly close to the diagonal, and sometimes anywhere
        return centres + (rng.standard_cauchy(count) * width / 4).astype(np.int64)
    if kind == "mesh":  # three planes of three lines each
        side = round(cols ** (1 / 3))
        lines = np.add.outer([0, side, 2 * side], [0, side**2, 2 * side**2]).ravel()
        return centres + rng.choice(lines, count) + rng.integers(int(mean / 3) + 2, size=count)
    return centres + rng.integers(width, size=count)


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
