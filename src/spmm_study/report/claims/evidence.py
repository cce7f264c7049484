"""A claim's formula worked out from one platform's measurements."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from spmm_cy.hardware.machine import Machine
from spmm_study.models.ceilings import GIGA
from spmm_study.models.registry import stratum_published
from spmm_study.models.traffic import sl_bytes, sr_bytes
from spmm_study.report.claims.claim_set import Ledger
from spmm_study.report.claims.formula import evaluate
from spmm_study.report.claims.uncertainty import Estimate, scatter
from spmm_study.report.results import Record, Results, count

STATISTICS = {"median": "seconds", "mean": "seconds_mean", "best": "seconds_min"}
NOT_FILTERS = {"paper", "statistic", "threads", "rows", "n"}
FUNCTIONS = {
    *["gflops", "gbytes", "seconds", "predicted", "seed_cv", "worst", "threads", "probe"],
    "vector_instructions",
}


class NotMeasured(Exception):
    """The study lacks what a formula asks for."""


class Evidence:
    """Answers formulas, and notes how it measured, where that departs from the paper, and what
    it rests on that cannot be trusted.

    A rate is a number at one width, and a series by width at several. Where more than one point
    has a width (seeds, kernels, matrices), the fastest counts.
    """

    def __init__(self, ledger: Ledger, results: Results, platform: str, points: list[Record]):
        self.ledger, self.results, self.platform, self.points = ledger, results, platform, points
        self.method: dict[str, set[Any]] = defaultdict(set)
        self.departures: dict[str, str] = {}
        self.disturbed: set[str] = set()  # timing jobs
        self.timed_once: set[str] = set()

    def measure(self, formula: str) -> Estimate:
        estimate = Estimate.of(evaluate(formula, self._lookup))
        return Estimate(estimate.value) if self.timed_once else estimate

    def gflops(self, series: Record, **narrower: Any) -> Any:
        return self._by_width(
            series | narrower, lambda p, seconds: p["problem"].flops / seconds / GIGA
        )

    def gbytes(self, series: Record, **narrower: Any) -> Any:
        """By the byte count of the series' paper."""
        counted = {"SR": sr_bytes, "SL": sl_bytes}[series["paper"]]
        return self._by_width(series | narrower, lambda p, s: counted(p["problem"]) / s / GIGA)

    def seconds(self, series: Record, **narrower: Any) -> Any:
        return self._by_width(series | narrower, lambda _, seconds: seconds)

    def predicted(self, series: Record, **narrower: Any) -> Any:
        """GFLOP/s by Stratum-Roofline as published, from this platform's calibration."""

        series = series | narrower
        rates = {}
        for point in self._select(series):
            matrix = self.results.matrices[point["matrix"], point["seed"]]
            seconds = stratum_published(point, matrix, self._machine())
            # Under half a flop a byte, it is the bandwidth that sets the rate.
            off_by = self._probe_scatter("bandwidth", point["threads"])
            rates[point["n"]] = point["problem"].flops / seconds / GIGA * off_by
        return _series(rates, series["n"])

    def seed_cv(self, series: Record, **narrower: Any) -> Any:
        series = series | narrower
        points = self._select(series)
        if len({point["seed"] for point in points}) < 2:
            raise NotMeasured(f"experiment {series['experiment']} has only one seed")
        variation = {}
        for n, seeds in _by_n(points).items():
            rates = np.array([p["problem"].flops / self._times(p, "median") for p in seeds])
            cv = rates.std(axis=0, ddof=1) / rates.mean(axis=0)
            # Noise only adds to a variation, so what a draw adds is taken off instead.
            variation[n] = np.maximum(2 * cv[0] - cv, 0)
        return _series(variation, _listed(series["n"]))

    def worst(self, series: Record, column: str) -> Any:
        values = [point[column] for point in self._select(series) if pd.notna(point[column])]
        if not values:
            raise NotMeasured(f"experiment {series['experiment']} did not record {column}")
        return max(values)

    def threads(self, series: Record) -> Any:
        return self._select(series)[0]["threads"]

    def probe(self, name: str, threads: int) -> Any:
        machine = self._machine()
        team = min(threads, machine.topology.cores)
        self._note_threads(team, threads)
        return machine.value(name, team) * self._probe_scatter(name, team)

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
            return evaluate(self.ledger.claims[name].measure, self._lookup)
        return self.ledger.series[name]

    def _by_width(self, series: Record, figure: Any) -> Any:
        figures = {}
        for n, points in _by_n(self._select(series)).items():
            times = [self._times(point, series["statistic"]) for point in points]
            each = np.array(list(map(figure, points, times)))
            figures[n] = np.take_along_axis(each, np.argmin(times, axis=0)[None], axis=0)[0]
        return _series(figures, series["n"])

    def _times(self, point: Record, statistic: str) -> Any:
        self._note_doubts(point["experiment"], point["disturbed"], point["rounds"])
        return point[STATISTICS[statistic]] * scatter(point["samples"], statistic)

    def _probe_scatter(self, name: str, threads: int) -> Any:
        """That of the whole node's probe on the nearest thread count."""
        nearest = min(
            (
                p
                for p in self._machine().probes
                if (p.probe, p.domain, p.parameters) == (name, None, {})
            ),
            key=lambda p: abs(p.threads - threads),
        )
        disturbed = "calibration" in self.results.disturbed(self.platform)
        self._note_doubts("calibration", disturbed, len(nearest.samples))
        return scatter(nearest.samples, "best")

    def _note_doubts(self, job: str, disturbed: bool, rounds: int) -> None:
        if disturbed:
            self.disturbed.add(job)
        if rounds < 2:
            self.timed_once.add(job)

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


def _by_n(points: list[Record]) -> dict[int, list[Record]]:
    return {n: [p for p in points if p["n"] == n] for n in sorted({p["n"] for p in points})}


def _series(figures: dict[int, Any], n: int | list[int]) -> Any:
    if isinstance(n, list):
        return pd.DataFrame(np.array(list(figures.values())), index=list(figures))
    return figures[n]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _words(values: Any) -> str:
    return ", ".join(map(str, values))
