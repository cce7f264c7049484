"""Two or more runs side by side: the speed-up over the first at each point that they share."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from statistics import median_high, median_low

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from spmm_study.report.intervals import Z, between_jobs, geometric_mean, robust_deviation
from spmm_study.report.points import knob_names, whole_numbers
from spmm_study.report.results import Paths, PlatformResults, Results, plural

CHANGED = 1.25  # in the mean of a kernel; more than noise explains
# The control streams from memory, and swings about twice as far as most points do, in logarithms.
CONTROL_WEIGHT = 0.5
MANY = 0.25  # of a kernel's points; noise makes a few differ
# Two points are the same if they agree in these, and in their threads.
SAME = [
    *["experiment", "matrix", "seed", "rows", "cols", "nnz", "dtype", "kernel", "build"],
    *["settings", "n", "placement", "binding"],
]
VALUES = [
    *["threads", "baseline", "other", "baseline_threads", "other_threads", "baseline_seconds"],
    *[
        "other_seconds",
        "ratio",
        "ratio_low",
        "ratio_high",
        "outcome",
        "control_ratio",
        "drift",
        "disturbed",
    ],
]


def load_runs(runs: Mapping[str, Paths]) -> Results:
    """Returns results in which each run is a platform."""
    loaded = {name: Results.load(files) for name, files in runs.items()}
    sweeps = [sweep | {"platform": name} for name, run in loaded.items() for sweep in run.sweeps]
    return replace(Results.load(), sweeps=sweeps)


def comparison_table(results: Results) -> pd.DataFrame:
    baseline, *others = results.platforms
    table = pd.concat([_compared(baseline, other) for other in others], ignore_index=True)
    return whole_numbers(table[[*SAME, *knob_names(results.points.knobs), *VALUES]])


def summary(table: pd.DataFrame) -> Iterator[str]:
    """Names each kernel that differs at many of its points, or by much in the mean."""
    for (baseline, other), rows in table.groupby(["baseline", "other"], sort=False):
        differ = rows.outcome.isin(["faster", "slower"])
        shared = plural(len(rows), "shared point")
        yield f"{other} differs from {baseline} at {differ.sum()} of {shared}."
        if disturbed := (rows.disturbed & (rows.outcome == "undecided")).sum():
            yield f"  {disturbed} were disturbed, and so may differ unseen."
        net = (rows.ratio / rows.drift).groupby(rows.kernel).agg(geometric_mean)
        for kernel, change in np.log(net).abs().sort_values(ascending=False).items():
            own = rows[rows.kernel == kernel]
            if differ[own.index].mean() >= MANY or (change > np.log(CHANGED) and not disturbed):
                slower, faster = (own.outcome.eq(word).sum() for word in ("slower", "faster"))
                yield (
                    f"  {kernel}: slower at {slower} and faster at {faster} of {len(own)}. "
                    f"Its mean speed-up is {geometric_mean(own.ratio):.2f}, "
                    f"or {net[kernel]:.2f} net of the machine's drift."
                )


def _compared(baseline: PlatformResults, other: PlatformResults) -> pd.DataFrame:
    first, second = _shared(baseline, other)
    pairs = list(zip(first.itertuples(), second.itertuples(), strict=True))
    identical = np.array([np.array_equal(a.samples, b.samples) for a, b in pairs])
    ratio = first.seconds / second.seconds
    control = first.control_seconds.astype(float) / second.control_seconds.astype(float)

    drift, noise = pd.Series(0.0, first.index), 0.0
    if all(baseline.topology[key] == other.topology[key] for key in ("cpu", "cores")):
        changes = first.assign(
            change=np.log(ratio),
            control_change=np.log(control).where(first.control_recipe == second.control_recipe),
            same_code=first.recipe == second.recipe,
            other_started=second.started,
        )[~identical]
        for _, points in changes.groupby(["experiment", "started", "other_started"], dropna=False):
            drift[points.index] = _drift(points)
        noise = _noise(changes.assign(change=changes.change - drift[~identical]))
    estimates = [
        between_jobs(*pair, d, noise) for pair, d in zip(pairs, np.exp(drift), strict=True)
    ]
    _, low, high = np.where(identical, 1.0, np.transpose(estimates))

    outcomes = {"identical": identical, "faster": low > 1, "slower": high < 1}
    return first.assign(
        baseline=baseline.name,
        other=other.name,
        baseline_threads=first.threads,
        other_threads=second.threads,
        baseline_seconds=first.seconds,
        other_seconds=second.seconds,
        ratio=ratio,
        ratio_low=low,
        ratio_high=high,
        outcome=np.select(list(outcomes.values()), list(outcomes), "undecided"),
        control_ratio=control,
        drift=np.exp(drift),
        disturbed=first.disturbed | second.disturbed,
    )


def _drift(points: pd.DataFrame) -> float:
    """How the machine itself changed between two jobs, as a logarithm. The control votes, and so
    does each kernel that is the same code in both. Of two middle votes the smaller counts."""
    kernels = points[points.same_code].groupby("kernel").change.median()
    votes = pd.Series([*kernels, CONTROL_WEIGHT * points.control_change.median()]).dropna()
    return float(min(median_low(votes), median_high(votes), key=abs)) if len(votes) else 0.0


def _noise(points: pd.DataFrame) -> float:
    """The points of the kernels that changed least show how far a rerun strays.

    The rounds of a job cannot show that: they share their pages, and their neighbours' load."""
    usual = points.groupby(["kernel", "build"]).change.transform("median")
    unchanged = usual.abs() <= usual.abs().min() + np.log(CHANGED)
    # Where the code is the same, a kernel's small shift is noise too, and so are its outliers, as
    # when a neighbour takes the LLC. That takes a second kernel to compare it with.
    same = points.same_code & (usual.abs() <= np.log(CHANGED))
    same &= points.kernel[same].nunique() > 1
    residuals = points.change - usual.mask(same, 0)
    deviation = max(robust_deviation(residuals[unchanged]), robust_deviation(residuals[same], 0.9))
    # Few points leave it uncertain. A quantile gets about half of what they could tell.
    return deviation * float(stdtrit(max(unchanged.sum() / 2, 4), 0.975) / Z)


def _shared(baseline: PlatformResults, other: PlatformResults) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns each run's points, row for row: on equally many threads, or on all of its cores."""
    same = [*SAME, "pattern"]
    keys = (
        run.points[same].astype({"seed": float}).join(run.points.threads)
        for run in (baseline, other)
    )
    pairs = pd.merge(*(each.reset_index() for each in keys), on=same)
    first_cores, second_cores = (run.topology["cores"] for run in (baseline, other))
    whole = (pairs.threads_x == first_cores) & (pairs.threads_y == second_cores)
    pairs = pairs[(pairs.threads_x == pairs.threads_y) | whole]
    if pairs.empty:
        raise ValueError(
            f"{baseline.name} and {other.name} share no point. Runs are compared where they agree "
            "in experiment, matrix and its content, kernel, build, knobs, width and threads."
        )
    first, second = baseline.points.loc[pairs.index_x], other.points.loc[pairs.index_y]
    return first.reset_index(drop=True), second.reset_index(drop=True)
