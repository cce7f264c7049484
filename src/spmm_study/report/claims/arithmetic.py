"""A paper's self-consistency: formulas evaluated on its published numbers alone."""

import re
from typing import Any

from spmm_cy.analysis.problem import Problem
from spmm_study.models.ceilings import GIGA, Ceilings
from spmm_study.models.traffic import sl_bytes, sr_bytes
from spmm_study.report.claims.claim_set import Claim, ClaimSet, agrees
from spmm_study.report.claims.formula import evaluate


def _one_row(per_row: int, n: int) -> Problem:
    return Problem(rows=1, cols=per_row, nnz=per_row, n=n)


def sr_bytes_per_flop(per_row: int, n: int) -> float:
    return sr_bytes(_one_row(per_row, n)) / _one_row(per_row, n).flops


def sl_bytes_per_flop(per_row: int, n: int) -> float:
    return sl_bytes(_one_row(per_row, n)) / _one_row(per_row, n).flops


def sr_model(peak: float, bandwidth: float, per_row: int, n: int) -> float:
    """Returns GFLOP/s by Stratum-Roofline's formula, for rows of one length."""
    ceilings = Ceilings(peak * GIGA, bandwidth * GIGA, read_bytes=0, load_bytes=0, cache_bytes=0)
    row = _one_row(per_row, n)
    return ceilings.attainable_flops(row, sr_bytes(row)) / GIGA


def contradiction(claim: Claim, claims: ClaimSet) -> str | None:
    """Says why the paper's other numbers rule this one out, or returns None if they do not."""
    if not (implied := claim.implied):
        return None
    published = {name: each.published for name, each in claims.by_name.items()}
    names: dict[str, Any] = {
        **published,
        **claims.series,
        **{f.__name__: f for f in (sr_bytes_per_flop, sl_bytes_per_flop, sr_model)},
        "threads": lambda series: series["threads"],
    }
    value = float(evaluate(implied.value, names.__getitem__))
    if agrees(claim.published, value, implied.test, claims.rounding):
        return None
    substituted = re.sub(r"\w+", lambda word: str(published.get(word[0], word[0])), implied.value)
    bound = "" if implied.test == "about" else f"{implied.test.replace('_', ' ')} "
    return (
        f"The paper states {claim.published:g}, but {bound}{value:.4g} follows from "
        f"{implied.source}: {substituted}."
    )
