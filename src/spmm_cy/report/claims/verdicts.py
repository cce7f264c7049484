"""A verdict and its reason for every claim on every platform."""

import math

import pandas as pd

from spmm_cy.report.claims.arithmetic import contradiction
from spmm_cy.report.claims.evidence import Evidence, NotMeasured
from spmm_cy.report.claims.ledger import Claim, Ledger, agrees
from spmm_cy.report.results import Record, Results

VERDICTS = ["reproduced", "not_reproduced", "inconsistent", "needs_platform"]
METHOD = ["statistic", "build", "placement", "threads"]
COLUMNS = [
    *["claim", "paper", "statement", "published", "measured", "unit", "platform", "verdict"],
    *["reason", "aside", "needs", "test", "tolerance", *METHOD],
]


def claims_table(results: Results, ledger: Ledger) -> pd.DataFrame:
    rows = []
    for platform in results.topologies:
        points = results.points[results.points.platform == platform].to_dict("records")
        for claim in ledger.claims.values():
            try:
                rows.append(_judge(claim, Evidence(ledger, results, platform, points)))
            except (KeyError, SyntaxError, TypeError, ValueError) as error:
                message = f"claim {claim.name} cannot be worked out ({error!r}): mend its formula"
                raise ValueError(message) from error
    return pd.DataFrame(rows, columns=COLUMNS)


def _judge(claim: Claim, evidence: Evidence) -> Record:
    measured = aside = math.nan
    try:
        measured = evidence.measure(claim.measure)
    except NotMeasured as absence:
        verdict, reason = "needs_platform", f"Not tested: {absence}."
    else:
        verdict, reason = _compare(claim, measured, evidence)
        if claim.aside:
            aside = evidence.measure(claim.aside.measure)
            reason += f" {claim.aside.says} {aside:.3g}."

    if why := contradiction(claim, evidence.ledger):
        here = "" if math.isnan(measured) else f" Measured {measured:.4g} {_where(evidence)}."
        verdict, reason = "inconsistent", why + here
    return {
        **{key: getattr(claim, key) for key in ("paper", "published", "unit", "needs")},
        **{key: " ".join(map(str, sorted(evidence.method[key]))) for key in METHOD},
        "claim": claim.name,
        "statement": claim.says,
        "measured": measured,
        "platform": evidence.platform,
        "verdict": verdict,
        "reason": reason,
        "aside": aside,
        "test": claim.test,
        "tolerance": claim.tolerance,
    }


def _compare(claim: Claim, measured: float, evidence: Evidence) -> tuple[str, str]:
    found = f"Measured {measured:.4g} {_where(evidence)}"
    if lack := _lack(claim, evidence):
        return "needs_platform", f"{found}; {lack}."
    holds = agrees(measured, claim.published, claim.test, claim.tolerance)
    verdict = "reproduced" if holds else "not_reproduced"
    return verdict, f"{found}: {_relation(claim, holds)} the paper's {claim.published:g}."


def _relation(claim: Claim, holds: bool) -> str:
    if claim.test == "about" and not claim.tolerance:
        return "equal to" if holds else "not equal to"
    slack = f"{100 * claim.tolerance:g}%" if claim.published else f"{claim.tolerance:g}"
    side = {"about": "from", "at_least": "under", "at_most": "over"}[claim.test]
    return f"{'no ' if holds else ''}more than {slack} {side}"


def _lack(claim: Claim, evidence: Evidence) -> str | None:
    """What this run lacks to judge the claim. Ratios and trends need nothing."""
    if claim.needs is None:
        return None
    if claim.needs == "threads":
        short = "threads" in evidence.departures
        return "scaling depends on the paper's thread count" if short else None
    cpu = evidence.ledger.machines[claim.needs]
    if cpu not in evidence.results.topologies[evidence.platform]["cpu"]:
        return f"the figure belongs to the paper's {claim.needs} ({cpu})"
    return "the figure needs the paper's sizes, widths and threads" if evidence.departures else None


def _where(evidence: Evidence) -> str:
    cpu = evidence.results.topologies[evidence.platform]["cpu"]
    departures = "; ".join(evidence.departures.values())
    return f"on {cpu}" + (f" ({departures})" if departures else "")
