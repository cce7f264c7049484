"""The plain roofline, and Stratum-Roofline exactly as it was published."""

from collections.abc import Sequence

from spmm_study.models.ceilings import Ceilings
from spmm_study.models.traffic import Work


def attainable_flops(work: Work, traffic: int, ceilings: Ceilings) -> float:
    """min(peak, bandwidth x intensity), in flops a second."""
    return min(ceilings.flops(work.itemsize), ceilings.triad_bytes * work.flops / traffic)


def roofline_seconds(work: Work, ceilings: Ceilings) -> float:
    """The textbook bound: every operand crosses the memory bus once."""
    if not work.flops:
        return work.compulsory_bytes / ceilings.triad_bytes
    return work.flops / attainable_flops(work, work.compulsory_bytes, ceilings)


def stratum_published_seconds(strata: Sequence[Work], ceilings: Ceilings) -> float:
    """A roofline for each stratum of rows, averaged with the strata's entries as weights.

    The paper's faults are kept, since this is the model under test: it averages rates although
    times add, charges every use of a row of X to memory, and forgets empty rows.
    """
    filled = [stratum for stratum in strata if stratum.flops]
    if not filled:
        return 0.0
    nnz = sum(stratum.nnz for stratum in filled)
    rate = sum(s.nnz / nnz * attainable_flops(s, s.sr_bytes, ceilings) for s in filled)
    return sum(stratum.flops for stratum in filled) / rate
