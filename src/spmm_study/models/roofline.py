"""The plain roofline, and Stratum-Roofline exactly as it was published."""

from collections.abc import Sequence

from spmm_cy.analysis.problem import Problem
from spmm_study.models.ceilings import Ceilings
from spmm_study.models.traffic import compulsory_bytes, sr_bytes


def attainable_flops(problem: Problem, traffic: int, ceilings: Ceilings) -> float:
    """min(peak, bandwidth x intensity), in flop/s."""
    return min(ceilings.flops(problem.itemsize), ceilings.triad_bytes * problem.flops / traffic)


def roofline_seconds(problem: Problem, ceilings: Ceilings) -> float:
    """The textbook bound: every operand crosses the memory bus once."""
    traffic = compulsory_bytes(problem)
    if not problem.flops:
        return traffic / ceilings.triad_bytes
    return problem.flops / attainable_flops(problem, traffic, ceilings)


def stratum_published_seconds(strata: Sequence[Problem], ceilings: Ceilings) -> float:
    """A roofline for each stratum of rows, averaged with the strata's entries as weights.

    The paper's faults are kept, since this is the model under test: it averages rates although
    times add, charges every use of a row of X to memory, and ignores empty rows.
    """
    filled = [stratum for stratum in strata if stratum.flops]
    if not filled:
        return 0.0
    nnz = sum(stratum.nnz for stratum in filled)
    rate = sum(s.nnz / nnz * attainable_flops(s, sr_bytes(s), ceilings) for s in filled)
    return sum(stratum.flops for stratum in filled) / rate
