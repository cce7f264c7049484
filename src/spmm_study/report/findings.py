"""What a study found, in plain sentences made from its tables."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from spmm_cy.kernels.registry import PUBLISHED
from spmm_study.models.ceilings import Ceilings
from spmm_study.report import tables
from spmm_study.report.peers import RIVALS, peers_table
from spmm_study.report.points import UNSTABLE_SPREAD, fastest
from spmm_study.report.predictions import predictions_table
from spmm_study.report.quality import quality_table
from spmm_study.report.ratios import geometric_mean
from spmm_study.report.results import Results, count
from spmm_study.report.scores import collapse_scores
from spmm_study.report.vectorisation import scalar_findings

RESOURCES = {"fma": "the FMA peak", "loads": "the load ports", "memory": "memory bandwidth"}
HEADLINE_CLAIM = "sr_robustness_n1"


def findings(results: Results, claims: pd.DataFrame, platform: str) -> list[str]:
    def here(table: pd.DataFrame) -> pd.DataFrame:
        return table[table.platform == platform]

    points = here(results.points)
    return [
        *scalar_findings(results, platform),
        *_against_peers(here(peers_table(results)), results.peer_notes(platform)),
        *_winners(here(tables.best_kernels(results)), points),
        *_ceilings(results, platform, points),
        *_models(here(predictions_table(results))),
        *_collapses(here(collapse_scores(results)), results.collapse_threshold),
        *_claims(here(claims)),
        *_omissions(here(tables.notices(results))),
        *_retakes(here(quality_table(results))),
        *_noise(points, here(tables.drift(results))),
    ]


def _against_peers(table: pd.DataFrame, notes: dict[str, str]) -> Iterator[str]:
    for (experiment, dtype), cells in table.dropna(subset="ratio").groupby(["experiment", "dtype"]):
        worst = cells.loc[cells.ratio.idxmin()]
        outcomes = Counter(cells.outcome)
        timed = [peer for peer in RIVALS if cells[f"{peer}_seconds"].count()]
        yield (
            f"In {experiment} ({dtype}), tuned runs at {geometric_mean(cells.ratio):.2f} times the "
            f"speed of the fastest peer ({', '.join(timed)}) in the geometric mean of "
            f"{count(len(cells), 'cell')}: {outcomes['won']} won, {outcomes['lost']} lost and "
            f"{outcomes['undecided']} undecided. "
            f"Its worst is {worst.matrix} at n = {worst.n}: {worst.ratio:.2f} times "
            f"{worst.best_peer} ({worst.outcome})."
        )
        if cells.oneshot_ratio.count():
            yield (
                f"With no plan, spmm(A, X) runs at {geometric_mean(cells.oneshot_ratio):.2f} times "
                f"the speed of SciPy's A @ X, and at worst {cells.oneshot_ratio.min():.2f} times."
            )
    if table.mkl_seconds.count() and "mkl" in notes:  # its code path qualifies every ratio above
        yield f"The peer mkl was {notes['mkl'].rstrip('.')}."


def _winners(best: pd.DataFrame, points: pd.DataFrame) -> Iterator[str]:
    cell = ["experiment", "matrix", "dtype", "n"]
    contested = points.groupby(cell).kernel.nunique().rename("kernels")
    best = best[best.join(contested, on=cell).kernels > 1]
    if len(best):
        wins = ", ".join(f"{kernel} in {n}" for kernel, n in best.kernel.value_counts().items())
        yield (
            f"Of {count(len(best), 'contest')} (a matrix and a width within one experiment), the "
            f"fastest kernel is {wins}. The next section lists each winner with its knobs."
        )
    published = fastest(
        points[points.kernel.isin(PUBLISHED) & (points.experiment == "width")], cell
    )
    if len(published):
        ways = published.groupby(["kernel", "settings"]).size()
        (kernel, knobs), wins = ways.idxmax(), ways.max()
        yield (
            f"Among the papers' kernels in the width sweep, {kernel}{knobs and f' ({knobs})'} is "
            f"the fastest most often: in {wins} of {count(len(published), 'contest')}."
        )


def _ceilings(results: Results, platform: str, points: pd.DataFrame) -> Iterator[str]:
    machine = results.machines.get(platform)
    if machine is None or points.empty:
        return
    top = points.loc[points.gflops.idxmax()]
    ceilings = Ceilings.of(machine, top.threads)
    yield (
        f"The highest rate is {top.gflops:.3g} GFLOP/s, by {top.kernel} on {top.matrix} at n = "
        f"{top.n}: {ceilings.min_seconds(top.problem)['fma'] / top.seconds:.0%} of the FMA peak on "
        f"{count(top.threads, 'thread')}."
    )
    tuned = points[(points.kernel == "tuned") & (points.threads == points.threads.max())]
    tuned = fastest(tuned, ["matrix", "dtype", "n"])
    if len(tuned):
        ceilings = Ceilings.of(machine, tuned.threads.max())
        needs = pd.DataFrame(map(ceilings.min_seconds, tuned.problem), index=tuned.index)
        share = needs.max(axis="columns") / tuned.seconds
        yield (
            f"tuned reaches a median of {share.median():.0%} of the speed that the hardware allows "
            f"({share.min():.0%} to {share.max():.0%}); that limit is most often set by "
            f"{RESOURCES[needs.idxmax(axis='columns').mode()[0]]}."
        )


def _models(predictions: pd.DataFrame) -> Iterator[str]:
    reference = predictions[(predictions.kernel == "reference") & (predictions.build == "native")]
    misses = reference.error.abs().groupby(reference.model).median()
    if len(misses):
        words = ", ".join(f"{model} by {miss:.0%}" for model, miss in misses.items())
        yield f"In the median, the models miss the reference kernel's throughput: {words}."


def _collapses(scores: pd.DataFrame, threshold: float) -> Iterator[str]:
    own = scores[scores.experiment == "collapse"].set_index("measure")
    if "collapses" not in own.index:
        return
    seen, skill = own.loc["collapses"], own.loc["brier_skill"]
    noise = own.value.get("noise_floor")
    yield (
        f"{seen.value:,.0f} of {count(seen.cases, 'step')} in threads or width lost more than "
        f"{threshold:.0%} of their throughput"
        + ("." if noise is None else f"; noise alone does that to {noise:.0%}.")
    )
    if pd.isna(skill.value):
        yield f"The predicted risk of collapse {skill.note}."
    else:
        side = "better" if skill.value > 0 else "worse"
        yield f"Predicted risk scores {abs(skill.value):.0%} {side} than the base rate (Brier)."


def _claims(claims: pd.DataFrame) -> Iterator[str]:
    tally = Counter(claims.verdict)
    yield (
        f"Of the papers' {len(claims)} claims, {tally['reproduced']} reproduced here, "
        f"{tally['not_reproduced']} did not, and the timings could not decide "
        f"{tally['inconclusive']}. The papers' own numbers contradict {tally['inconsistent']}, and "
        f"{tally['needs_platform']} need the paper's machine or its full grid."
    )
    for claim in claims[claims.claim == HEADLINE_CLAIM].dropna(subset="measured").itertuples():
        yield (
            f"Stratum-Roofline's headline gain at n = 1, published as {claim.published:g} times, "
            f"is {claim.measured:.2f} times here ({claim.verdict.replace('_', ' ')}). "
            f"Counting the padded tile as work would give {claim.aside:.1f}."
        )


def _omissions(notices: pd.DataFrame) -> Iterator[str]:
    for notice in notices[notices.kind == "absent"].drop_duplicates("subject").itertuples():
        yield f"{notice.subject} was absent: {notice.reason.rstrip('.')}."
    if skipped := notices.subject[notices.kind != "absent"].unique().tolist():
        more = f" and {len(skipped) - 3} more" if len(skipped) > 3 else ""
        yield f"Left out: {'; '.join(skipped[:3])}{more}. The notices give the reasons."
    elif notices.empty:
        yield "Nothing was skipped."


def _retakes(jobs: pd.DataFrame) -> Iterator[str]:
    if retaken := jobs.rounds_retaken.sum():
        yield (
            f"{retaken} of {count(jobs.rounds.sum(), 'round')} were taken again, whole or in part, "
            "because other work had disturbed them."
        )


def _noise(points: pd.DataFrame, drift: pd.DataFrame) -> Iterator[str]:
    yield (
        f"{points.unstable.sum():,} of {count(len(points), 'point')} are unstable: the middle half "
        f"of their rounds spans more than {UNSTABLE_SPREAD:.0%} of the median."
    )
    if len(drift):
        worst = drift.loc[drift.drift.idxmax()]
        yield (
            f"The fixed control point drifted by at most {worst.drift:.2f} times within a job "
            f"({worst.experiment}). Compare times within an experiment, not between experiments."
        )
