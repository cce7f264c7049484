"""A claim's formula evaluated on one platform's measurements."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from spmm_cy.hardware.machine import Machine
from spmm_study.models.ceilings import GIGA
from spmm_study.models.registry import stratum_published
from spmm_study.models.traffic import sl_bytes, sr_bytes
from spmm_study.report.claims.formula import evaluate
from spmm_study.report.claims.uncertainty import error_factors
from spmm_study.report.intervals import Estimate
from spmm_study.report.points import STATISTICS
from spmm_study.report.results import PlatformResults, Record, listed, plural

NOT_FILTERS = {"paper", "statistic", "threads", "rows", "n"}
FUNCTIONS = {
    *["gflops", "gbytes", "seconds", "predicted", "seed_cv", "worst", "threads", "probe"],
    "vector_instructions",
}


class NotMeasured(Exception):
    """The study lacks what a formula asks for."""


class Evidence:
    """Evaluates formulas, and records the method, its deviations from the paper, and the timing
    jobs that cannot be trusted.

    A rate is a number at one width, and a series by width at several. Where more than one point
    has a width (seeds, kernels, matrices), the fastest counts.
    """

    def __init__(self, results: PlatformResults, points: list[Record]):
        self.results, self.points = results, points
        self.method: dict[str, set[Any]] = defaultdict(set)
        self.deviations: dict[str, str] = {}
        self.disturbed: set[str] = set()  # timing jobs
        self.timed_once: set[str] = set()

    def measure(self, formula: str) -> Estimate:
        estimate = Estimate.of(evaluate(formula, self._lookup))
        return Estimate(estimate.value) if self.timed_once else estimate

    def gflops(self, series: Record, **narrower: Any) -> Any:
        return self._by_width(series | narrower, lambda problem, s: problem.flops / s / GIGA)

    def gbytes(self, series: Record, **narrower: Any) -> Any:
        """Returns GB/s by the byte count of the series' paper."""
        traffic = {"SR": sr_bytes, "SL": sl_bytes}[series["paper"]]
        return self._by_width(series | narrower, lambda problem, s: traffic(problem) / s / GIGA)

    def seconds(self, series: Record, **narrower: Any) -> Any:
        return self._by_width(series | narrower, lambda _, seconds: seconds)

    def predicted(self, series: Record, **narrower: Any) -> Any:
        """Returns GFLOP/s by Stratum-Roofline as published, from this platform's calibration."""
        series = series | narrower
        rates = {}
        for point in self._select(series):
            matrix = self.results.matrices[point["matrix"], point["seed"]]
            seconds = stratum_published(point, matrix, self._machine())
            # Under half a flop a byte, it is the bandwidth that sets the rate.
            error = self._probe_error("bandwidth", point["threads"])
            rates[point["n"]] = point["problem"].flops / seconds / GIGA * error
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
            # Noise can only inflate a CV, so each draw's excess is subtracted instead of added.
            variation[n] = np.maximum(2 * cv[0] - cv, 0)
        return _series(variation, _as_list(series["n"]))

    def worst(self, series: Record, column: str) -> Any:
        values = [point[column] for point in self._select(series) if pd.notna(point[column])]
        if not values:
            raise NotMeasured(f"experiment {series['experiment']} did not record {column}")
        return max(values)

    def threads(self, series: Record) -> Any:
        return self._select(series)[0]["threads"]

    def probe(self, name: str, threads: int) -> Any:
        machine = self._machine()
        used = min(threads, machine.topology.cores)
        self._note_threads(used, threads)
        return machine.value(name, used) * self._probe_error(name, used)

    def vector_instructions(self, variant: str) -> Any:
        for build in self.results.builds:
            if build["variant"] == variant and not build.get("own"):
                if build.get("vector_instructions") is None:
                    raise NotMeasured(f"the instructions of build {variant} were not counted")
                self.method["build"].add(variant)
                return build["vector_instructions"]
        raise NotMeasured(f"this study has no build {variant}")

    def _lookup(self, name: str) -> Any:
        if name in FUNCTIONS:
            return getattr(self, name)
        if name in self.results.claims.by_name:
            return evaluate(self.results.claims.by_name[name].measure, self._lookup)
        return self.results.claims.series[name]

    def _by_width(self, series: Record, metric: Callable[..., Any]) -> Any:
        values = {}
        for n, points in _by_n(self._select(series)).items():
            times = [self._times(point, series["statistic"]) for point in points]
            each = np.array([metric(p["problem"], t) for p, t in zip(points, times, strict=True)])
            values[n] = np.take_along_axis(each, np.argmin(times, axis=0)[None], axis=0)[0]
        return _series(values, series["n"])

    def _times(self, point: Record, statistic: str) -> Any:
        self._note_quality(point["experiment"], point["disturbed"], point["rounds"])
        return point[STATISTICS[statistic]] * error_factors(point["samples"], statistic)

    def _probe_error(self, name: str, threads: int) -> Any:
        """Returns the error factors of the whole node's probe, at the nearest thread count."""
        machine = self._machine()
        curve = [p for p in machine.probes if (p.probe, p.domain, p.parameters) == (name, None, {})]
        nearest = min(curve, key=lambda p: abs(p.threads - threads))
        self._note_quality("calibration", bool(machine.disturbance), len(nearest.samples))
        return error_factors(nearest.samples, "best")

    def _note_quality(self, job: str, disturbed: bool, rounds: int) -> None:
        if disturbed:
            self.disturbed.add(job)
        if rounds < 2:
            self.timed_once.add(job)

    def _select(self, series: Record) -> list[Record]:
        """Selects the series' points at the paper's thread count, or else the highest below it."""
        wanted = {key: _as_list(value) for key, value in series.items() if key not in NOT_FILTERS}
        widths = _as_list(series["n"])
        found = [
            point
            for point in self.points
            if point["n"] in widths
            and point["threads"] <= series["threads"]
            and all(point[key] in values for key, values in wanted.items())
        ]
        used = max((point["threads"] for point in found), default=0)
        found = [point for point in found if point["threads"] == used]
        timed = sorted({point["n"] for point in found})
        missing = listed(n for n in widths if n not in timed)
        if len(timed) < min(2, len(widths)):  # one width shows no trend
            what = f"{listed(wanted['kernel'])} ({series['build']}) at n = {missing}"
            raise NotMeasured(
                f"this study did not time {what} in experiment {series['experiment']}"
            )

        for key in ("statistic", "build", "placement"):
            self.method[key].add(series[key])
        self._note_threads(used, series["threads"])
        if missing:
            self.deviations["n"] = f"without n = {missing}"
        if (rows := found[0]["rows"]) != series["rows"]:
            self.deviations["rows"] = f"{rows:,} rows, not {series['rows']:,}"
        return found

    def _note_threads(self, used: int, published: int) -> None:
        self.method["threads"].add(used)
        if used != published:
            self.deviations["threads"] = f"{plural(used, 'thread')}, not {published}"

    def _machine(self) -> Machine:
        if self.results.machine is None:
            raise NotMeasured("this platform has no calibration")
        return self.results.machine


def _by_n(points: list[Record]) -> dict[int, list[Record]]:
    return {n: [p for p in points if p["n"] == n] for n in sorted({p["n"] for p in points})}


def _series(values: dict[int, Any], n: int | list[int]) -> Any:
    if isinstance(n, list):
        return pd.DataFrame(np.array(list(values.values())), index=list(values))
    return values[n]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
