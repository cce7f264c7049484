"""Names the limit that binds a product: the one that accounts for most of its time."""

import contextlib

from ..hardware.machine import Machine
from ..perfmodel.features import ENTRIES, GATHERS, JUMPS, LLC, OVERHEAD, STALLS, TERMS, Vector
from ..perfmodel.time_model import Work

IMBALANCE = 1.25  # the busiest thread's work over the mean, from which it is the bottleneck
# A loop that reaches this share of the peak is bound by its arithmetic. Each FMA also needs a load.
NEAR_PEAK = 1 / 3
SATURATED = 0.9  # of the bandwidth, from which even scattered loads wait for the bus


def bottleneck(work: Work, costs: Vector, seconds: float, machine: Machine) -> str:
    problem, access = work.problem, work.access
    if access.share * access.threads > IMBALANCE:
        return "imbalance"
    cost, count = (dict(zip(TERMS, each, strict=True)) for each in (costs, work.counts))

    def time(*terms: str) -> float:
        return float(sum(cost[term] * count[term] for term in terms))

    # What an entry of a short row costs beyond one of a long row is the row's doing.
    plain_entry = min(cost[term] for term in ENTRIES[2:]) or max(cost[term] for term in ENTRIES)
    entries = sum(min(cost[term], plain_entry) * count[term] for term in ENTRIES)
    overhead = time(*OVERHEAD, *ENTRIES) - entries

    # A gather from the private cache is hidden in the loop. One from memory waits for its first
    # line, and the rest of its row streams.
    loop = entries + time(GATHERS[0])
    lines = max(1, access.panel * problem.x_itemsize / machine.topology.line_bytes)
    waits = time(*GATHERS[1 : LLC - 1], *STALLS, *JUMPS) + time(*GATHERS[LLC - 1 :]) / lines
    memory, arithmetic = seconds - overhead - loop - waits, loop

    # The ceilings say how much of that time the hardware could not have saved.
    with contextlib.suppress(KeyError):
        peak = 1e9 * machine.value("fma_peak", access.threads) * 4 / problem.itemsize
        arithmetic = min(loop, problem.flops / (NEAR_PEAK * peak))
        possible = seconds * 1e9 * machine.value("read_bandwidth", access.threads)  # bytes
        first_lines = count[GATHERS[LLC]] / access.share * machine.topology.line_bytes
        if work.traffic - first_lines > possible / 2 or work.traffic > SATURATED * possible:
            return "memory"
    times = {"row overhead": overhead, "arithmetic": arithmetic, "memory": memory}
    times["latency"] = waits + loop - arithmetic  # the loop's other time goes to indirect loads
    return max(times, key=times.__getitem__)
