"""A claim's formula worked out from one platform's measurements."""

from collections import defaultdict
from typing import Any

import pandas as pd

from spmm_cy.machine.record import Machine
from spmm_cy.models.catalogue import stratum_published
from spmm_cy.models.ceilings import GIGA
from spmm_cy.report.claims.formula import evaluate
from spmm_cy.report.claims.ledger import Ledger
from spmm_cy.report.results import Record, Results, count

STATISTICS = {"median": "seconds", "mean": "seconds_mean", "best": "seconds_min"}
NOT_FILTERS = {"paper", "statistic", "threads", "rows", "n"}
FUNCTIONS = {
    *["gflops", "gbytes", "seconds", "predicted", "seed_cv", "worst", "threads", "probe"],
    "vector_instructions",
}


class NotMeasured(Exception):
    """The study lacks what a formula asks for."""


class Evidence:
    """Answers formulas, and notes how it measured and where that departs from the paper.

    A rate is a number at one width, and a series by width at several. Where more than one point
    has a width (seeds, kernels, matrices), the fastest counts.
    """

    def __init__(self, ledger: Ledger, results: Results, platform: str, points: list[Record]):
        self.ledger, self.results, self.platform, self.points = ledger, results, platform, points
        self.method: dict[str, set[Any]] = defaultdict(set)
        self.departures: dict[str, str] = {}

    def measure(self, formula: str) -> float:
        return evaluate(formula, self._lookup)

    def gflops(self, series: Record, **narrower: Any) -> Any:
        return self._by_width(
            series | narrower, lambda p, seconds: p["work"].flops / seconds / GIGA
        )

    def gbytes(self, series: Record, **narrower: Any) -> Any:
        """By the byte count of the series' paper."""
        counted = f"{series['paper'].lower()}_bytes"
        return self._by_width(
            series | narrower, lambda p, s: getattr(p["work"], counted) / s / GIGA
        )

    def seconds(self, series: Record, **narrower: Any) -> Any:
        return self._by_width(series | narrower, lambda _, seconds: seconds)

    def predicted(self, series: Record, **narrower: Any) -> Any:
        """GFLOP/s by Stratum-Roofline as published, from this platform's calibration."""

        def rate(point: Record, _: float) -> Any:
            matrix = self.results.matrices[point["matrix"], point["seed"]]
            return point["work"].flops / stratum_published(point, matrix, self._machine()) / GIGA

        return self._by_width(series | narrower, rate)

    def seed_cv(self, series: Record, **narrower: Any) -> Any:
        points = pd.DataFrame(self._select(series | narrower))
        if points.seed.nunique() < 2:
            raise NotMeasured(f"experiment {series['experiment']} has only one seed")
        rates = points.groupby("n").gflops
        return rates.std() / rates.mean()

    def worst(self, series: Record, column: str) -> Any:
        values = [point[column] for point in self._select(series) if pd.notna(point[column])]
        if not values:
            raise NotMeasured(f"experiment {series['experiment']} did not record {column}")
        return max(values)

    def threads(self, series: Record) -> Any:
        return self._select(series)[0]["threads"]

    def probe(self, name: str, threads: int) -> float:
        machine = self._machine()
        team = min(threads, machine.topology.cores)
        self._note_threads(team, threads)
        return machine.value(name, team)

    def vector_instructions(self, variant: str) -> Any:
        for build in self.results.builds:
            if (build["platform"], build["variant"]) == (self.platform, variant):
                if build.get("vector_instructions") is None:
                    raise NotMeasured(f"the instructions of build {variant} were not counted")
                self.method["build"].add(variant)
                return build["vector_instructions"]
        raise NotMeasured(f"this study has no build {variant}")

    def _lookup(self, name: str) -> Any:
        if name in FUNCTIONS:
            return getattr(self, name)
        if name in self.ledger.claims:
            return self.measure(self.ledger.claims[name].measure)
        return self.ledger.series[name]

    def _by_width(self, series: Record, figure: Any) -> Any:
        column = STATISTICS[series["statistic"]]
        slowest_first = sorted(self._select(series), key=lambda point: -point[column])
        figures = {point["n"]: figure(point, point[column]) for point in slowest_first}
        return pd.Series(figures) if isinstance(series["n"], list) else figures[series["n"]]

    def _select(self, series: Record) -> list[Record]:
        """The series' points on the paper's thread count, or else on the most below it."""
        wanted = {key: _listed(value) for key, value in series.items() if key not in NOT_FILTERS}
        widths = _listed(series["n"])
        found = [
            point
            for point in self.points
            if point["n"] in widths
            and point["threads"] <= series["threads"]
            and all(point[key] in values for key, values in wanted.items())
        ]
        team = max((point["threads"] for point in found), default=0)
        found = [point for point in found if point["threads"] == team]
        timed = sorted({point["n"] for point in found})
        missing = _words(n for n in widths if n not in timed)
        if len(timed) < min(2, len(widths)):  # one width shows no trend
            what = f"{_words(wanted['kernel'])} ({series['build']}) at n = {missing}"
            raise NotMeasured(
                f"this study did not time {what} in experiment {series['experiment']}"
            )

        for key in ("statistic", "build", "placement"):
            self.method[key].add(series[key])
        self._note_threads(team, series["threads"])
        if missing:
            self.departures["n"] = f"without n = {missing}"
        if (rows := found[0]["rows"]) != series["rows"]:
            self.departures["rows"] = f"{rows:,} rows, not {series['rows']:,}"
        return found

    def _note_threads(self, team: int, published: int) -> None:
        self.method["threads"].add(team)
        if team != published:
            self.departures["threads"] = f"{count(team, 'thread')}, not {published}"

    def _machine(self) -> Machine:
        if self.platform not in self.results.machines:
            raise NotMeasured("this platform has no calibration")
        return self.results.machines[self.platform]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _words(values: Any) -> str:
    return ", ".join(map(str, values))
