"""config/claims.yaml as objects."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

TESTS = ["about", "at_least", "at_most", "above", "below"]
# What a plotted point may have. Each is given as the name of a claim.
QUANTITIES = ["gflops", "gbytes_per_s", "gbytes_per_s_sl", "seconds", "speedup", "efficiency"]
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # ten times as fast, where it is built


@dataclass(frozen=True)
class Implied:
    """The value that the paper's other numbers imply for a claimed one."""

    value: str
    source: str
    test: str = "about"


@dataclass(frozen=True)
class Aside:
    """A second number that explains the first."""

    says: str
    measure: str


@dataclass(frozen=True)
class Claim:
    name: str
    says: str
    published: float
    unit: str
    measure: str
    tolerance: float
    test: str = "about"
    needs: str | None = None  # a machine, or `threads` for the paper's thread count on any
    implied: Implied | None = None
    aside: Aside | None = None

    @property
    def paper(self) -> str:
        return self.name.partition("_")[0].upper()


@dataclass(frozen=True)
class ClaimSet:
    by_name: dict[str, Claim] = field(default_factory=dict)
    papers: dict[str, dict[str, Any]] = field(default_factory=dict)  # how each one measures
    series: dict[str, dict[str, Any]] = field(default_factory=dict)
    machines: dict[str, str] = field(default_factory=dict)
    rounding: float = 0
    plotted: list[dict[str, Any]] = field(default_factory=list)  # the published points

    @classmethod
    def load(cls, path: str | Path) -> "ClaimSet":
        data = yaml.load(Path(path).read_text(encoding="utf-8-sig"), LOADER)
        claims = {}
        for name, entry in data["claims"].items():
            try:
                claims[name] = _claim(name, {"tolerance": data["tolerance"]} | entry, data)
            except (TypeError, ValueError) as error:
                raise ValueError(f"{path}: claim {name}: {error}") from error
        series = {name: data["papers"][s["paper"]] | s for name, s in data["series"].items()}
        try:
            plotted = list(_plotted(data.get("plotted", {}), series, claims))
        except KeyError as name:
            raise ValueError(f"{path}: `plotted` needs {name}, which is not defined") from name
        return cls(claims, data["papers"], series, data["machines"], data["rounding"], plotted)

    def method(self, paper: str, experiment: str) -> dict[str, Any]:
        """Returns how the claims read an experiment: its first series, or the paper's defaults."""
        own = (s for s in self.series.values() if s["paper"] == paper)
        return next((s for s in own if s["experiment"] == experiment), self.papers[paper])


def agrees(value: float, target: float, test: str, tolerance: float) -> bool:
    """The tolerance is a share of the target, or an amount where the target is 0.

    A trend, `above` or `below`, has to clear the target by that much.
    """
    slack = tolerance * (abs(target) or 1)
    low, high = target - slack, target + slack
    return {
        "about": low <= value <= high,
        "at_least": value >= low,
        "at_most": value <= high,
        "above": value > high,
        "below": value < low,
    }[test]


def _plotted(
    machines: dict[str, Any], series: dict[str, dict[str, Any]], claims: dict[str, Claim]
) -> Iterator[dict[str, Any]]:
    """Yields each point with its numbers and settings. A list in its series is no one setting."""
    for machine, curves in machines.items():
        for curve in curves:
            for point in curve["points"]:
                given = series[curve["series"]] | curve | point
                settings = {key: each for key, each in given.items() if not isinstance(each, list)}
                numbers = {key: claims[point[key]].published for key in QUANTITIES if key in point}
                yield settings | numbers | {"machine": machine, "label": curve["label"]}


def _claim(name: str, entry: dict[str, Any], data: dict[str, Any]) -> Claim:
    if formula := entry.pop("derived", None):
        entry |= {"measure": formula, "implied": {"value": formula, "source": "its own figures"}}
    for key, kind in {"implied": Implied, "aside": Aside}.items():
        if key in entry:
            entry[key] = kind(**entry[key])
    claim = Claim(name, **entry)
    choices = [
        (claim.paper, list(data["papers"])),
        (claim.needs, [None, "threads", *data["machines"]]),
        *((each.test, TESTS) for each in (claim, claim.implied) if each),
    ]
    for chosen, allowed in choices:
        if chosen not in allowed:
            raise ValueError(f"{chosen!r} is not one of {', '.join(filter(None, allowed))}")
    return claim
