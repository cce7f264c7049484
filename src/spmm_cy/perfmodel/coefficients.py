"""The time model's coefficients, as a machine file holds them.

`kernels["settings"]` has a table for each inner loop. `ns[dtype][t][w]` is a line of nanoseconds,
one for each of `kernels["terms"]`, on `threads[t]` threads with `row_bytes[w]` in a row of X.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from math import log2
from typing import Any, NamedTuple, Self

import numpy as np

from .features import BYTES, ENTRIES, TERMS, Vector

Record = Mapping[str, Any]

# The coefficients that do not grow with the width.
FIXED = np.isin(TERMS, ["call", "change_learnt", "change_missed", *BYTES])


class Setting(NamedTuple):
    """An inner loop. A plan's have the kernel "tuned", and their format is the knob "layout"."""

    kernel: str
    build: str | None  # None for whichever was calibrated first
    knobs: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def of(cls, kernel: str, build: str | None, knobs: Record) -> Self:
        return cls(kernel, build, tuple(sorted(knobs.items())))


class Coefficients:
    def __init__(self, kernels: Record) -> None:
        self._tables: dict[Setting, Record] = {
            Setting.of(each["kernel"], each["build"], each["knobs"]): each
            for each in kernels["settings"]
        }
        self._terms = kernels.get("terms", TERMS)
        self.settings = list(self._tables)
        self.layouts = {dict(setting.knobs).get("layout") for setting in self.settings}

    def lookup(self, wanted: Setting, dtype: str, row_bytes: int, threads: int) -> Vector:
        """Returns the nearest setting's seconds, interpolated in width and thread count."""
        table = self._tables.get(wanted) or self._nearest(wanted)
        table = _from_format_1(table) if "costs" in table else table
        lines = table["ns"].get(dtype) or table["ns"]["float32"]
        costs = sum(
            by_threads * by_width * self._parsed(lines[t][w])
            for t, by_threads in neighbours(table["threads"], threads)
            for w, by_width in neighbours(table["row_bytes"], row_bytes)
        )
        return 1e-9 * costs * np.where(FIXED, 1, max(1, row_bytes / table["row_bytes"][-1]))

    def _nearest(self, wanted: Setting) -> Record:
        return self._tables[min(self.settings, key=lambda setting: _distance(wanted, setting))]

    def _parsed(self, line: str) -> Vector:
        known = dict(zip(self._terms, line.split(), strict=True))
        costs = np.array([float(known[term]) for term in TERMS])
        if not (np.isfinite(costs) & (costs >= 0)).all():
            raise ValueError("a coefficient is negative or not a number")
        return costs


def table_of(
    setting: Setting, threads: Sequence[int], row_bytes: Sequence[int], ns: Mapping[str, Vector]
) -> dict[str, Any]:
    """Returns an item of `kernels["settings"]`. Each of `ns` has the axes threads, width, term."""
    lines = {
        dtype: [[" ".join(f"{cost:.3g}" for cost in line) for line in each] for each in costs]
        for dtype, costs in ns.items()
    }
    axes = {"threads": list(threads), "row_bytes": list(row_bytes)}
    return setting._asdict() | {"knobs": dict(setting.knobs), **axes, "ns": lines}


def neighbours(knots: Sequence[int], at: int) -> Iterator[tuple[int, float]]:
    """Yields the places and weights of a linear interpolation, which is constant past the ends."""
    above = bisect_right(knots, at)
    if above in (0, len(knots)) or knots[above - 1] == at:
        yield max(above - 1, 0), 1.0
    else:
        weight = (at - knots[above - 1]) / (knots[above] - knots[above - 1])
        yield from [(above - 1, 1 - weight), (above, weight)]


def _distance(wanted: Setting, setting: Setting) -> float:
    """The kernel matters most, then its build, then its knobs. `reference` stands in for any."""
    distance = 100.0 * (wanted.build not in (None, setting.build))
    if wanted.kernel != setting.kernel:
        return distance + (1e4 if setting.kernel == "reference" else 1e5)
    for name, value in wanted.knobs:
        other = dict(setting.knobs).get(name, value)
        if isinstance(value, str):
            distance += (value != other) * (50 if name == "layout" else 0.5)
        else:
            distance += abs(log2((value + 1) / (other + 1)))
    return distance


def _from_format_1(table: Record) -> Record:
    """Format 1 has fewer terms and levels, and only float32. Its costs keep their meaning."""

    def converted(old: Record) -> list[float]:
        entries = (old[f"entry_{stratum}"] for stratum in ("1_7", "8_31", "32_127", "128_up"))
        new = {**old, **dict(zip(ENTRIES, entries, strict=True)), "copy": 2 * old["entry_8_31"]}
        new |= {"gather_past_l1": old["gather_past_first"], "non_temporal": 0}
        for level, name in {"l2": "own", "quarter_llc": "shared", "llc": "last"}.items():
            gather, byte = old[f"gather_past_{name}"], old[f"byte_past_{name}"]
            costs = {"gather": gather, "jump": 0.3 * gather, "run": byte, "read": byte}
            costs["write"] = 2 * byte  # Y was counted twice, since it is read first
            new |= {f"{kind}_past_{level}": cost for kind, cost in costs.items()}
            new["non_temporal"] += byte
        return [new.get(term, 0.0) for term in TERMS]

    known = {(point["threads"], 4 * point["n"]): point["ns"] for point in table["costs"]}
    threads, row_bytes = (sorted(set(axis)) for axis in zip(*known, strict=True))
    ns = np.array([[converted(known[count, size]) for size in row_bytes] for count in threads])
    return table_of(Setting("", None), threads, row_bytes, {"float32": ns})
