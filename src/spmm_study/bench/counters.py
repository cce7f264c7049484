"""The counters that a study can choose, by name or in sets, and their counts for one call."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from spmm_cy.hardware.topology import A64FX_ID, detect
from spmm_study.bench import perf_events
from spmm_study.bench.perf_events import CACHE, HARDWARE, RAW, SOFTWARE, Event

Counter = Mapping[Event, int]  # a weighted sum of events

READ_MISS = 1 << 16  # in the config of a cache's event
RAW_CODE = re.compile("r[0-9a-f]{1,16}")  # as perf writes it
AT_ONCE = 4  # events; every CPU of ours has as many registers, and more would be multiplexed
ALWAYS = "cache_misses", "tlb_misses"

GENERIC: dict[str, Counter] = {
    "cycles": {Event(HARDWARE, 0): 1},
    "instructions": {Event(HARDWARE, 1): 1},
    "cache_misses": {Event(HARDWARE, 3): 1},  # on most CPUs, of the last-level cache
    "branch_misses": {Event(HARDWARE, 5): 1},
    "l1_refills": {Event(CACHE, 0 | READ_MISS): 1},
    "tlb_misses": {Event(CACHE, 3 | READ_MISS): 1},
    "task_clock": {Event(SOFTWARE, 1): 1},
    "minor_faults": {Event(SOFTWARE, 5): 1},
}


def _raw(weights: Mapping[int, int], scale: int = 1) -> Counter:
    return {Event(RAW, code): weight * scale for code, weight in weights.items()}


# L2D_CACHE_REFILL counts a line twice if a demand and a prefetch meet on its way. L2D_SWAP_DM and
# L2D_CACHE_MIBMCH_PRF count those meetings.
A64FX_REFILLS = {0x17: 1, 0x325: -1, 0x326: -1}
# What only some CPUs count, or count in their own way, by a pattern of Topology.cpu_id.
BY_CPU: dict[str, dict[str, Counter]] = {
    A64FX_ID: {
        "l1_refills": _raw({0x03: 1}),  # L1D_CACHE_REFILL
        "l2_refills": _raw(A64FX_REFILLS),
        "tlb_misses": _raw({0x2D: 1}),  # L2D_TLB_REFILL
        "memory_read_bytes": _raw(A64FX_REFILLS, 256),
        "memory_write_bytes": _raw({0x18: 256}),  # L2D_CACHE_WB
    },
    # LONGEST_LAT_CACHE.MISS
    r"GenuineIntel-6-\d+": {"memory_read_bytes": _raw({0x412E: 64})},
    # Zen 3 to 5: the fills of L1 from memory, and L2's prefetches that miss L3.
    r"AuthenticAMD-2[56]-\d+": {"memory_read_bytes": _raw({0x4844: 64, 0xFF72: 64})},
}

HARDWARE_SET = "cycles", "instructions", "l1_refills", "tlb_misses", "memory_read_bytes"
# A set has the pattern of the CPUs that it applies to, so a study of two platforms can name both.
SETS = {
    "a64fx": (A64FX_ID, (*HARDWARE_SET, "l2_refills", "memory_write_bytes")),
    "x86": ("(GenuineIntel|AuthenticAMD).*", HARDWARE_SET),
    "software": (".*", ("task_clock", "minor_faults")),
}
NAMES = list(dict.fromkeys([*SETS, *GENERIC, *(name for own in BY_CPU.values() for name in own)]))


def is_known(name: str) -> bool:
    return name in NAMES or bool(RAW_CODE.fullmatch(name))


def columns(chosen: Iterable[str], cpu_id: str | None = None) -> list[str]:
    """Spells the sets out: those that apply to that CPU, or all."""
    names: list[str] = [*ALWAYS]
    for name in chosen:
        cpus, members = SETS.get(name, (".*", (name,)))
        names += members if cpu_id is None or re.fullmatch(cpus, cpu_id) else ()
    return list(dict.fromkeys(names))


def count(
    call: Callable[[], object], chosen: Sequence[str]
) -> tuple[dict[str, float | None], str | None]:
    """Returns each counter's count during one call(), and why any is None.

    It calls again for every few events."""
    counters, reasons = _on_this_cpu(chosen)
    events = list(dict.fromkeys(event for counter in counters.values() for event in counter))
    totals: dict[Event, float] = {}
    for first in range(0, len(events), AT_ONCE):
        totals |= perf_events.count(call, events[first : first + AT_ONCE])
    counts: dict[str, float | None] = dict.fromkeys(columns(chosen))
    for name, counter in counters.items():
        if counter.keys() <= totals.keys():
            counts[name] = max(0, sum(weight * totals[e] for e, weight in counter.items()))
        else:
            reasons.append("another program holds the CPU's counters")
    return counts, "; ".join(dict.fromkeys(reasons)) or None


def _on_this_cpu(chosen: Sequence[str]) -> tuple[dict[str, Counter], list[str]]:
    """Returns the counters that can be read, and why the others cannot."""
    cpu = detect().cpu_id
    own = next((own for pattern, own in BY_CPU.items() if re.fullmatch(pattern, cpu)), {})
    wanted, counters, reasons = columns(chosen, cpu), {}, []
    sets = [name for name in chosen if name in SETS and name != "software"]
    if sets and not any(re.fullmatch(SETS[name][0], cpu) for name in sets):
        reasons.append(f"this CPU is no {' or '.join(sets)}")
    for name in wanted:
        counter = _raw({int(name[1:], 16): 1}) if RAW_CODE.fullmatch(name) else None
        if not (counter := counter or (GENERIC | own).get(name)):
            reasons.append(f"no event of this CPU is known to give {name}")
        elif refusals := [why for event in counter if (why := perf_events.why_unavailable(event))]:
            reasons += refusals
        else:
            counters[name] = counter
    return counters, reasons
