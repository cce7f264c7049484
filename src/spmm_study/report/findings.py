"""What a study found on one platform, in plain sentences made from its tables."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from spmm_cy.kernels.registry import LIBRARY_KERNELS, PUBLISHED
from spmm_study.models.ceilings import Ceilings
from spmm_study.report import quality, tables
from spmm_study.report.intervals import geometric_mean
from spmm_study.report.peers import CASE, OUTCOMES, PEERS, outcome_counts, peers_table
from spmm_study.report.planner import planner_table
from spmm_study.report.points import UNSTABLE_SPREAD, fastest
from spmm_study.report.predictions import scored_points
from spmm_study.report.results import PlatformResults, listed, plural
from spmm_study.report.vectorisation import scalar_findings

RESOURCES = {"fma": "the FMA peak", "loads": "the load ports", "memory": "memory bandwidth"}
HEADLINE_CLAIM = "sr_robustness_n1"


def findings(results: PlatformResults, claims: pd.DataFrame, scores: pd.DataFrame) -> list[str]:
    """`claims` and `scores` are the platform's tables, which are slow to make again."""
    return [
        *scalar_findings(results),
        *_speedups(peers_table(results), results.peer_notes),
        *_own_kernels(results.points),
        *_fastest_kernels(results.points),
        *_ceilings(results),
        *_plans(planner_table(results)),
        *_models(scored_points(results)),
        *_collapses(scores, results.collapse_threshold),
        *(_claims(claims) if results.repeats_a_paper else ()),
        *_omissions(tables.notices(results)),
        *quality.uncounted(results),
        *_noise(results),
    ]


def _speedups(table: pd.DataFrame, notes: dict[str, str]) -> Iterator[str]:
    for (experiment, dtype), cases in table.dropna(subset="ratio").groupby(["experiment", "dtype"]):
        worst = cases.loc[cases.ratio.idxmin()]
        timed = ", ".join(peer for peer in PEERS if cases[f"{peer}_seconds"].count())
        yield (
            f"In {experiment} ({dtype}), tuned has a geometric-mean speed-up of "
            f"{geometric_mean(cases.ratio):.2f} over the fastest peer ({timed}) in "
            f"{plural(len(cases), 'case')}: {listed(outcome_counts(cases))}. Its worst case is "
            f"{worst.matrix} at n = {worst.n}: a speed-up of {worst.ratio:.2f} over "
            f"{worst.best_peer} ({OUTCOMES[worst.outcome]})."
        )
        if (oneshot := cases.oneshot_ratio).count():
            yield (
                f"With no plan, spmm(A, X) has a speed-up of {geometric_mean(oneshot):.2f} over "
                f"SciPy's A @ X, and of {oneshot.min():.2f} in its worst case."
            )
    if table.mkl_seconds.count() and "mkl" in notes:  # its code path qualifies every ratio above
        yield f"The peer mkl was {notes['mkl'].rstrip('.')}."


def _own_kernels(points: pd.DataFrame) -> Iterator[str]:
    reference = fastest(points[points.kernel == "reference"], CASE)[[*CASE, "seconds"]]
    own = points[~points.kernel.isin([*PUBLISHED, *LIBRARY_KERNELS, *PEERS])]
    own = own.merge(reference, on=CASE, suffixes=("", "_reference"))
    for (experiment, kernel), timed in own.groupby(["experiment", "kernel"], sort=False):
        ratios = (timed.seconds_reference / timed.seconds).groupby([timed.build, timed.settings])
        words = (f"{geometric_mean(r):.2f} ({listed(filter(None, how))})" for how, r in ratios)
        yield f"In {experiment}, {kernel}'s mean speed-up over reference is {listed(words)}."


def _fastest_kernels(points: pd.DataFrame) -> Iterator[str]:
    case = ["experiment", "matrix", "dtype", "n"]
    best = fastest(points[points.groupby(case).kernel.transform("nunique") > 1], case)
    if len(best):
        counts = ", ".join(f"{kernel} in {n}" for kernel, n in best.kernel.value_counts().items())
        yield (
            f"Of {plural(len(best), 'case')} (a matrix and a width within one experiment), the "
            f"fastest kernel is {counts}. The next section lists each with its knobs."
        )
    best = fastest(points[points.kernel.isin(PUBLISHED) & (points.experiment == "width")], case)
    if len(best):
        sizes = best.groupby(["kernel", "settings"]).size()
        kernel, knobs = sizes.idxmax()
        yield (
            f"Among the papers' kernels in the width sweep, {kernel}{knobs and f' ({knobs})'} is "
            f"the fastest most often: in {sizes.max()} of {plural(len(best), 'case')}."
        )


def _ceilings(results: PlatformResults) -> Iterator[str]:
    machine, points = results.machine, results.points
    if machine is None or points.empty:
        return
    top = points.loc[points.gflops.idxmax()]
    at_peak = Ceilings.of(machine, top.threads).min_seconds(top.problem)["fma"]
    yield (
        f"The highest rate is {top.gflops:.3g} GFLOP/s, by {top.kernel} on {top.matrix} at n = "
        f"{top.n}: {at_peak / top.seconds:.0%} of the FMA peak on {plural(top.threads, 'thread')}."
    )
    tuned = points[(points.kernel == "tuned") & (points.threads == points.threads.max())]
    tuned = fastest(tuned, ["matrix", "dtype", "n"])
    if len(tuned):
        ceilings = Ceilings.of(machine, tuned.threads.max())
        bounds = pd.DataFrame(map(ceilings.min_seconds, tuned.problem), index=tuned.index)
        share = bounds.max(axis="columns") / tuned.seconds
        yield (
            f"tuned reaches a median of {share.median():.0%} of the speed that the hardware allows "
            f"({share.min():.0%} to {share.max():.0%}); that limit is most often set by "
            f"{RESOURCES[bounds.idxmax(axis='columns').mode()[0]]}."
        )


def _plans(table: pd.DataFrame) -> Iterator[str]:
    if len(table):
        worst = table.loc[table.slowdown.idxmax()]
        yield (
            f"In {plural(len(table), 'case')}, the untuned plan takes "
            f"{geometric_mean(table.slowdown):.2f} times as long as tune=True's in the geometric "
            f"mean. Its worst case is {worst.slowdown:.2f}, for {worst.matrix} at n = {worst.n}."
        )


def _models(scored: pd.DataFrame) -> Iterator[str]:
    reference = scored[(scored.kernel == "reference") & (scored.build == "native")]
    errors = reference.error.abs().groupby(reference.model).median()
    if len(errors):
        words = ", ".join(f"{error:.0%} for {model}" for model, error in errors.items())
        yield f"The median error in the reference kernel's predicted throughput is {words}."


def _collapses(scores: pd.DataFrame, threshold: float) -> Iterator[str]:
    own = scores[scores.experiment == "collapse"].set_index("measure")
    if "collapses" not in own.index:
        return
    seen, skill = own.loc["collapses"], own.loc["brier_skill"]
    noise = own.value.get("noise_floor")
    yield (
        f"{seen.value:,.0f} of {plural(seen.cases, 'step')} in threads or width lost more than "
        f"{threshold:.0%} of their throughput"
        + ("." if noise is None else f"; noise alone does that to {noise:.0%}.")
    )
    if pd.isna(skill.value):
        yield f"The predicted risk of collapse {skill.note}."
    else:
        side = "better" if skill.value > 0 else "worse"
        yield f"Predicted risk scores {abs(skill.value):.0%} {side} than the base rate (Brier)."


def _claims(claims: pd.DataFrame) -> Iterator[str]:
    counts = Counter(claims.verdict)
    yield (
        f"Of the papers' {len(claims)} claims, {counts['reproduced']} reproduced here, "
        f"{counts['not_reproduced']} did not, and the timings could not decide "
        f"{counts['inconclusive']}. The papers' own numbers contradict {counts['inconsistent']}, "
        f"and {counts['needs_platform']} need the paper's machine or its full grid."
    )
    for claim in claims[claims.claim == HEADLINE_CLAIM].dropna(subset="measured").itertuples():
        yield (
            f"Stratum-Roofline's headline speed-up at n = 1, published as {claim.published:g}, "
            f"is {claim.measured:.2f} here ({claim.verdict.replace('_', ' ')}). "
            f"Counting the padded tile as work would give {claim.aside:.1f}."
        )


def _omissions(notices: pd.DataFrame) -> Iterator[str]:
    for notice in notices[notices.kind == "absent"].drop_duplicates("subject").itertuples():
        yield f"{notice.subject} was absent: {notice.reason.rstrip('.')}."
    if skipped := notices.subject[notices.kind != "absent"].unique().tolist():
        more = f" and {len(skipped) - 3} more" if len(skipped) > 3 else ""
        yield f"Left out: {'; '.join(skipped[:3])}{more}. The notices give the reasons."
    elif notices.empty:
        yield "No planned point was skipped."


def _noise(results: PlatformResults) -> Iterator[str]:
    jobs, points, drift = quality.quality_table(results), results.points, tables.drift(results)
    if retaken := jobs.rounds_retaken.sum():
        yield (
            f"{retaken} of {plural(jobs.rounds.sum(), 'round')} were repeated, whole or in part, "
            "because other work had disturbed them."
        )
    yield (
        f"{points.unstable.sum():,} of {plural(len(points), 'point')} are unstable: the "
        f"interquartile range of their rounds is more than {UNSTABLE_SPREAD:.0%} of the median."
    )
    if len(drift):
        worst = drift.loc[drift.drift.idxmax()]
        yield (
            f"The control point drifted by a factor of at most {worst.drift:.2f} within a job "
            f"({worst.experiment}). Compare times within an experiment, not between experiments."
        )
    for experiment, controls in drift.groupby("experiment", sort=False):
        if (count := controls.started.nunique()) > 1:
            yield (
                f"The points of {experiment} were timed in {count} jobs, between which the control "
                f"changed by a factor of {controls.seconds.max() / controls.seconds.min():.2f}. "
                "`--forcerun sweep` interleaves them all afresh."
            )
