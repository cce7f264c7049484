"""The papers' four families of matrices and two of ours, each a pure function of its seed.

A family is a `Pattern`: how long each row is, and where its columns may fall. One sampler turns
any pattern into rows of distinct, sorted columns.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.sparse import csr_array

Integers = NDArray[np.int64]

BLOCK_ENTRIES = 1 << 16  # sampled at a time, so that the scratch arrays stay in cache
REDRAWS = 24  # after which a row is so full that picking from what is left is quicker


@dataclass(frozen=True)
class Pattern:
    lengths: Integers
    draw: Callable[[Integers], Integers]  # a random column for each of these rows
    allowed: Callable[[int], Integers]  # every column that `draw` can give this row
    cols: int | None = None  # if the matrix is not square


def uniform(rng: Generator, rows: int, per_row: float) -> Pattern:
    """Rows of equal length, with columns anywhere."""
    return _anywhere(rng, _equal_lengths(rows, per_row, room=rows))


def banded(rng: Generator, rows: int, per_row: float, *, half_width: int = 1024) -> Pattern:
    """Rows of equal length, with columns at most `half_width` from the diagonal."""
    _require(_is_count(half_width), f"half_width must be a whole number, not {half_width!r}")
    diagonal = np.arange(rows)
    first, end = np.maximum(diagonal - half_width, 0), np.minimum(diagonal + half_width + 1, rows)
    return Pattern(
        _equal_lengths(rows, per_row, room=min(half_width + 1, rows)),
        draw=lambda owners: rng.integers(first[owners], end[owners]),
        allowed=lambda row: np.arange(first[row], end[row]),
    )


def power_law(
    rng: Generator, rows: int, per_row: float, *, exponent: float = 2.0, cap: int = 4096
) -> Pattern:
    """Row lengths of density `length ** -exponent`, up to `cap`, with columns anywhere."""
    _require(exponent > 1, f"exponent must be above 1, not {exponent!r}")
    _require(_is_count(cap), f"cap must be a whole number, not {cap!r}")
    log_weights = rng.exponential(1 / (exponent - 1), rows)
    return _anywhere(rng, _skewed_lengths(log_weights, per_row, room=min(cap, rows)))


def clustered(
    rng: Generator,
    rows: int,
    per_row: float,
    *,
    mode: str = "uniform",
    sigma: float = 1.0,
    near: int = 64,
    far: int = 4096,
    near_share: float = 0.8,
) -> Pattern:
    """Each row's columns cluster around a random base. Lengths are equal, or lognormal (`zipf`)."""
    _require(mode in ("uniform", "zipf"), f"mode must be uniform or zipf, not {mode!r}")
    _require(sigma >= 0, f"sigma must not be negative, but is {sigma!r}")
    _require(0 <= near_share <= 1, f"near_share must lie from 0 to 1, not at {near_share!r}")
    _require(
        _is_count(near) and _is_count(far) and near <= far,
        f"near and far must be whole numbers with near <= far, not {near!r} and {far!r}",
    )
    widest = far if near_share < 1 else near
    room = min(2 * widest + 1, rows)
    if mode == "zipf":
        lengths = _skewed_lengths(rng.normal(0, sigma, rows), per_row, room)
    else:
        lengths = _equal_lengths(rows, per_row, room)
    base = rng.integers(rows, size=rows)

    def draw(owners: Integers) -> Integers:
        reach = np.where(rng.random(owners.size) < near_share, near, far)
        columns: Integers = (base[owners] + rng.integers(-reach, reach + 1)) % rows
        return columns

    return Pattern(lengths, draw, allowed=lambda row: (base[row] - widest + np.arange(room)) % rows)


def mesh(
    rng: Generator, rows: int, per_row: float, *, unknowns: int = 1, numbering: str = "natural"
) -> Pattern:
    """A periodic 3-D grid, in which a node's `unknowns` rows use those of the nearest nodes."""
    _require(_is_count(unknowns) and unknowns > 0, f"unknowns must be 1 or more, not {unknowns!r}")
    known = numbering in ("natural", "random")
    _require(known, f"numbering must be natural or random, not {numbering!r}")
    lengths, count = _equal_lengths(rows, per_row, room=rows), int(per_row)
    side, radius, offsets = round((rows / unknowns) ** (1 / 3)), 0, np.zeros(0, np.int64)
    while len(offsets) < count:
        radius += 1
        steps = np.indices([2 * radius + 1] * 3).reshape(3, -1) - radius
        nodes = side ** np.arange(3) @ steps[:, np.argsort((steps**2).sum(axis=0), kind="stable")]
        offsets = np.add.outer(nodes * unknowns, np.arange(unknowns)).ravel() % rows
        offsets = offsets[np.sort(np.unique(offsets, return_index=True)[1])]
    numbers = rng.permutation(rows) if numbering == "random" else np.arange(rows)
    firsts = np.argsort(numbers) // unknowns * unknowns

    def draw(owners: Integers) -> Integers:
        return numbers[(firsts[owners] + np.resize(offsets[:count], owners.size)) % rows]

    return Pattern(lengths, draw, allowed=lambda row: draw(np.full(count, row)))


def wide(rng: Generator, rows: int, per_row: float, *, cols: int = 60_000) -> Pattern:
    """Like `uniform`, with that many columns."""
    _require(_is_count(cols) and 0 < cols < 2**31, f"cols must be from 1 to 2^31, not {cols!r}")
    return replace(_anywhere(rng, _equal_lengths(rows, per_row, room=cols), cols), cols=cols)


GENERATORS: dict[str, Callable[..., Pattern]] = {
    family.__name__: family for family in (uniform, banded, power_law, clustered, mesh, wide)
}


def defaults(generator: str) -> dict[str, Any]:
    """Returns the defaults of a generator's parameters, other than its size and seed."""
    _require(generator in GENERATORS, f"no generator {generator!r}: use {', '.join(GENERATORS)}")
    return dict(inspect.getfullargspec(GENERATORS[generator]).kwonlydefaults or {})


def generate(generator: str, *, rows: int, per_row: float, seed: int, **params: Any) -> csr_array:
    """A float32 matrix of `per_row` entries a row, with values in [-1, 1]. Only `wide` is not
    square.

    Where rows are skewed `per_row` is their mean, and may have a fraction.
    """
    known = defaults(generator)
    for name in params:
        _require(
            name in known,
            f"{generator} has no parameter {name!r}; it has: {', '.join(known) or '-'}",
        )
    _require(_is_count(rows) and rows > 0, f"rows must be a whole number above 0, not {rows!r}")
    _require(per_row >= 0, f"per_row must not be negative, but is {per_row!r}")
    _require(rows * max(per_row, 1) < 2**31, "rows x per_row must be under 2^31")

    rng = np.random.default_rng(seed)
    pattern = GENERATORS[generator](rng, rows, per_row, **params)
    indptr = np.concatenate([[0], np.cumsum(pattern.lengths)]).astype(np.int32)
    indices = np.empty(indptr[-1], np.int32)
    step = max(1, int(BLOCK_ENTRIES / max(per_row, 1)))
    for first in range(0, rows, step):
        end = min(first + step, rows)
        indices[indptr[first] : indptr[end]] = _distinct_columns(rng, pattern, first, end)
    values = rng.random(indices.size, np.float32)
    values *= 2
    values -= 1
    return csr_array((values, indices, indptr), shape=(rows, pattern.cols or rows))


def _distinct_columns(rng: Generator, pattern: Pattern, first: int, end: int) -> Integers:
    """Samples the columns of rows `first` to `end`, and redraws duplicates until none is left."""
    size = pattern.cols or pattern.lengths.size
    owners = np.repeat(np.arange(first, end), pattern.lengths[first:end])
    keys = np.sort(owners * size + pattern.draw(owners))
    for _ in range(REDRAWS):
        repeats = np.flatnonzero(keys[1:] == keys[:-1])
        if repeats.size == 0:
            return keys - owners * size
        keys[repeats] = owners[repeats] * size + pattern.draw(owners[repeats])
        keys.sort(kind="stable")  # quick on what is nearly sorted

    columns = keys - owners * size
    for row in np.unique(owners[1:][keys[1:] == keys[:-1]]):
        span = slice(*np.searchsorted(owners, [row, row + 1]))
        taken = np.unique(columns[span])
        free = np.setdiff1d(pattern.allowed(row), taken)
        rest = rng.choice(free, pattern.lengths[row] - taken.size, replace=False)
        columns[span] = np.union1d(taken, rest)
    return columns


def _anywhere(rng: Generator, lengths: Integers, cols: int | None = None) -> Pattern:
    cols = cols or lengths.size
    return Pattern(
        lengths,
        draw=lambda owners: rng.integers(cols, size=owners.size),
        allowed=lambda _: np.arange(cols),
    )


def _equal_lengths(rows: int, per_row: float, room: int) -> Integers:
    _require(per_row == int(per_row), f"equal rows need a whole per_row, not {per_row!r}")
    _require_room(per_row, room)
    return np.full(rows, int(per_row))


def _skewed_lengths(log_weights: NDArray[np.float64], per_row: float, room: int) -> Integers:
    """Scales the weights to lengths from 1 to `room` whose mean is `per_row`."""
    _require(per_row >= 1, f"skewed rows need a per_row of 1 or more, not {per_row!r}")
    _require_room(per_row, room)

    def scaled(log_scale: float) -> Integers:
        return np.exp(np.clip(log_weights + log_scale, 0, np.log(room + 0.5))).astype(np.int64)

    total = round(per_row * log_weights.size)
    low, high = -log_weights.max(), np.log(room + 1) - log_weights.min()
    for _ in range(48):
        middle = (low + high) / 2
        low, high = (middle, high) if scaled(middle).sum() <= total else (low, middle)
    lengths = scaled(low)
    ties = np.flatnonzero(scaled(high) > lengths)  # rows of equal weight step up together
    lengths[ties[: total - lengths.sum()]] += 1
    return lengths


def _require_room(per_row: float, room: int) -> None:
    _require(
        per_row <= room,
        f"{per_row} distinct columns a row do not fit into the {room} that a row can reach: "
        "lower per_row, or raise rows or the generator's range",
    )


def _is_count(value: object) -> bool:
    return isinstance(value, int | np.integer) and int(value) >= 0


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise ValueError(message)
