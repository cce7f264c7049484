"""A verdict and its reason for every claim on every platform."""

import math

import pandas as pd

from spmm_study.report.claims.arithmetic import contradiction
from spmm_study.report.claims.claim_set import Claim, agrees
from spmm_study.report.claims.evidence import Evidence, NotMeasured
from spmm_study.report.intervals import Estimate
from spmm_study.report.results import Record, Results

VERDICTS = ["reproduced", "not_reproduced", "inconclusive", "inconsistent", "needs_platform"]
FROM_CLAIM = ["paper", "published", "unit", "needs", "test", "tolerance"]
METHOD = ["statistic", "build", "placement", "threads"]
COLUMNS = [
    *["claim", "paper", "statement", "published", "measured", "unit", "platform", "verdict"],
    *["reason", "aside", "needs", "test", "tolerance", *METHOD],
    *["measured_low", "measured_high"],
]


def claims_table(results: Results) -> pd.DataFrame:
    rows = []
    for platform in results.platforms:
        points = platform.points.to_dict("records")
        for claim in results.claims.by_name.values():
            try:
                rows.append(_judge(claim, Evidence(platform, points)))
            except (KeyError, SyntaxError, TypeError, ValueError) as error:
                message = f"claim {claim.name} cannot be evaluated ({error!r}): fix its formula"
                raise ValueError(message) from error
    return pd.DataFrame(rows, columns=COLUMNS)


def _judge(claim: Claim, evidence: Evidence) -> Record:
    measured, aside = Estimate(), math.nan
    try:
        measured = evidence.measure(claim.measure)
    except NotMeasured as absence:
        verdict, reason = "needs_platform", f"Not tested: {absence}."
    else:
        verdict, reason = _compare(claim, measured, evidence)
        if claim.aside:
            aside = evidence.measure(claim.aside.measure).value
            reason += f" {claim.aside.says} {aside:.3g}."

    if why := contradiction(claim, evidence.results.claims):
        here = "" if math.isnan(measured.value) else f" {_describe(measured, evidence)}."
        verdict, reason = "inconsistent", why + here
    return {
        **{key: getattr(claim, key) for key in FROM_CLAIM},
        **{key: " ".join(map(str, sorted(evidence.method[key]))) for key in METHOD},
        "claim": claim.name,
        "statement": claim.says,
        "measured": measured.value,
        "measured_low": measured.low,
        "measured_high": measured.high,
        "platform": evidence.results.name,
        "verdict": verdict,
        "reason": reason,
        "aside": aside,
    }


def _compare(claim: Claim, measured: Estimate, evidence: Evidence) -> tuple[str, str]:
    found = _describe(measured, evidence)
    if missing := _missing(claim, evidence):
        return "needs_platform", f"{found}; {missing}."
    if evidence.disturbed:
        return "inconclusive", f"{found}; a disturbed timing decides nothing."
    if evidence.timed_once:
        jobs = ", ".join(sorted(evidence.timed_once))
        return "inconclusive", f"{found}; {jobs} had one round, which shows no scatter."
    # Both ends of the interval can fail while a value between them passes, so test that too.
    nearest = min(max(measured.low, claim.published), measured.high)
    holds = {agrees(v, claim.published, claim.test, claim.tolerance) for v in (*measured, nearest)}
    if len(holds) > 1:
        question = f"the rounds cannot tell whether it is {_relation(claim, True)}"
        return "inconclusive", f"{found}: {question}."
    verdict = "reproduced" if all(holds) else "not_reproduced"
    return verdict, f"{found}: {_relation(claim, all(holds))}."


def _relation(claim: Claim, holds: bool) -> str:
    slack = f"{100 * claim.tolerance:g}%" if claim.published else f"{claim.tolerance:g}"
    if claim.test in ("above", "below"):  # a trend, for which the paper gives no figure
        margin = f"more than {slack} " if claim.tolerance else ""
        return f"{'' if holds else 'not '}{margin}{claim.test} {claim.published:g}"
    stated = f"the paper's {claim.published:g}"
    if claim.test == "about" and not claim.tolerance:
        return f"{'' if holds else 'not '}equal to {stated}"
    side = {"about": "from", "at_least": "under", "at_most": "over"}[claim.test]
    return f"{'no ' if holds else ''}more than {slack} {side} {stated}"


def _missing(claim: Claim, evidence: Evidence) -> str | None:
    """Says what this run lacks to judge the claim, if anything. Ratios and trends need nothing."""
    if claim.needs is None:
        return None
    if claim.needs == "threads":
        short = "threads" in evidence.deviations
        return "scaling depends on the paper's thread count" if short else None
    cpu = evidence.results.claims.machines[claim.needs]
    if cpu not in evidence.results.topology["cpu"]:
        return f"the figure belongs to the paper's {claim.needs} ({cpu})"
    return "the figure needs the paper's sizes, widths and threads" if evidence.deviations else None


def _describe(measured: Estimate, evidence: Evidence) -> str:
    value, low, high = measured
    interval = f" (95% interval {low:.4g} to {high:.4g})" if low < high else ""
    cpu = evidence.results.topology["cpu"]
    deviations = "; ".join(evidence.deviations.values())
    disturbed = ", ".join(sorted(evidence.disturbed))
    return (
        f"Measured {value:.4g}{interval} on {cpu}"
        + (f" ({deviations})" if deviations else "")
        + (f", with {disturbed} disturbed" if disturbed else "")
    )
