"""Stoch-Loopline's collapse risk: the chance that a step in threads or width loses throughput."""

import math
from statistics import NormalDist

from .forecast import Prediction

THRESHOLD = 0.10  # a step that loses more than this share of the throughput is a collapse

# Both ends of a step have one matrix and one kernel, so their errors have something in common.
# Half is an assumption, and was fitted to nothing.
CORRELATION = 0.5
HALF_WIDTH = NormalDist().inv_cdf(0.9)  # of an 80% interval, in standard deviations


def collapse_risk(before: Prediction, after: Prediction, threshold: float = THRESHOLD) -> float:
    """Returns the probability of a collapse, taking each prediction's error as lognormal."""
    if not (before.gflops and after.gflops):  # no entries
        return 0.0
    a, b = (math.log(each.high / each.low) / (2 * HALF_WIDTH) for each in (before, after))
    deviation = math.sqrt(a * a + b * b - 2 * CORRELATION * a * b)
    change, limit = math.log(after.gflops / before.gflops), math.log(1 - threshold)
    return NormalDist(change, deviation).cdf(limit) if deviation else float(change < limit)
