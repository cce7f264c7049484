"""Estimates the time model's coefficients from a chip's description and its inner loops' cycles."""

from collections.abc import Mapping
from itertools import product
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from spmm_cy.calibration.fitting import DTYPES, ROW_BYTES
from spmm_cy.formats import FORMATS
from spmm_cy.formats.sell import Sell, SellGathers
from spmm_cy.perfmodel.coefficients import Setting, table_of
from spmm_cy.perfmodel.features import ENTRIES, LEVELS, TERMS
from spmm_cy.planner.choice import NUMPY_ALIGNMENT

PREFETCH_ONLY_A = Sell.key, SellGathers.key
UNUSED = 0.05  # of the next cache's cost, for a level that stands for no cache on this chip

# (format's key, prefetch, dtype) -> bytes in a row of X -> cycles for an entry and for a row
Loops = Mapping[tuple[str, int, str], Mapping[int, tuple[float, float]]]


class Cache(NamedTuple):
    level: str  # a load gets here once it is past this one of LEVELS
    latency: float  # ns
    bandwidth: float  # GB/s, for one core


class Chip(NamedTuple):
    ghz: float
    line: int  # bytes
    caches: tuple[Cache, ...]  # beyond L1, and then memory
    in_flight: tuple[int, int, int]  # lines: without prefetches, with them into L1, and into L2
    mispredict: float  # cycles
    barrier: float  # ns
    domain_bandwidth: float  # bytes a second, from one domain's memory
    remote_byte: float  # ns, for each core, while all of a domain's cores share its links
    # How to trace its loops, and whom to credit.
    qemu: str = ""
    isa: str = ""
    mca: str = ""
    manual: str = ""


# A typical server, with eight channels of DDR4 in a domain. A measurement starts from it.
SERVER = Chip(
    *(3.0, 64, (Cache("l1", 4, 80), Cache("l2", 15, 40), Cache("quarter_llc", 90, 15))),
    *((8, 12, 16), 15, 500, 150e9, 0.3),
)
ARM = {
    # The FX700's 1.8 GHz. L2 takes about 41 cycles and gives a core 32 bytes in each. A CMG loads
    # 227.5 GB/s (kerncraft's machine file), and serves the others 64 to 91 (RIKEN's tutorial).
    # The numbers of lines in flight are assumptions: the instruction window is short.
    "0x46-0x001": Chip(
        *(1.8, 256, (Cache("l1", 23, 57), Cache("llc", 140, 40)), (4, 10, 16), 15, 1500),
        *(227.5e9, 12 / 65, "a64fx", "sve", "a64fx", "Fujitsu's A64FX Microarchitecture Manual"),
    ),
    # A Neoverse N1 at 2.5 GHz, whose L2 takes 11 cycles. Beyond that, it is a typical server.
    "generic": Chip(
        *(2.5, 64, (Cache("l1", 4.4, 50), Cache("l2", 30, 25), Cache("quarter_llc", 100, 15))),
        *((8, 12, 16), 11, 500, 150e9, 0.3, "cortex-a72", "neon", "neoverse-n1"),
        "Arm's Neoverse N1 manuals",
    ),
}


def guessed_loops(vector_bytes: int) -> Loops:
    """A cycle for each entry and half for each vector: only where a measurement starts from."""
    cycles = {size: (1 + size / vector_bytes / 2, 10 + size / vector_bytes) for size in ROW_BYTES}
    return dict.fromkeys(product([format.key for format in FORMATS], range(3), DTYPES), cycles)


def coefficients(chip: Chip, loops: Loops) -> dict[str, Any]:
    tables = []
    for (layout, prefetch), aligned in product(dict.fromkeys(key[:2] for key in loops), (0, 1)):
        ns, of_x = {}, 0 if layout in PREFETCH_ONLY_A else prefetch
        for dtype in DTYPES:
            known = loops[layout, prefetch, dtype]
            ns[dtype] = np.array(
                [
                    [_line(chip, size, of_x, aligned, threads, known) for size in ROW_BYTES]
                    for threads in (1, 2)
                ]
            )
        knobs = {"layout": layout, "prefetch": prefetch, "aligned": aligned}
        tables.append(table_of(Setting.of("tuned", "package", knobs), (1, 2), ROW_BYTES, ns))
    return {"domain_bandwidth": chip.domain_bandwidth, "terms": list(TERMS), "settings": tables}


def _line(
    chip: Chip,
    size: int,
    prefetch: int,
    aligned: int,
    threads: int,
    cycles: Mapping[int, tuple[float, float]],
) -> list[float]:
    traced = min(max(cycles), max(size, min(cycles)))
    entry, row = (each * max(1, size / traced) / chip.ghz for each in cycles[traced])
    lines = ceil(size / chip.line) if aligned else 1 + max(0, size - NUMPY_ALIGNMENT) / chip.line
    split = (lines - ceil(size / chip.line)) / chip.ghz  # a cycle more for a load across two lines
    ns = {"call": 100 + chip.barrier * (threads > 1), "row": row, "remote": chip.remote_byte}
    ns |= {"change_learnt": 1 / chip.ghz, "change_missed": chip.mispredict / chip.ghz}
    ns |= dict.fromkeys(ENTRIES, entry + split)
    ns |= {"copy": (2 + size / 16) / chip.ghz, "non_temporal": 1.5 / chip.caches[-1].bandwidth}
    ns["shared_copy"] = ceil(size / chip.line) * chip.caches[-2].latency / chip.in_flight[0]

    # Each level adds what its cache costs beyond the one before.
    before = np.zeros(3)
    for cache in chip.caches:
        # A prefetch into L2 does nothing for a line that is there already.
        in_flight = chip.in_flight[0 if prefetch == 2 and cache.level == "l1" else prefetch]
        moving = lines * chip.line / cache.bandwidth
        gather = max(moving, (1 + (lines - 1) / 2) * cache.latency / in_flight)
        total = np.array([gather, cache.latency / chip.in_flight[0], 1 / cache.bandwidth])
        gather, jump, byte = np.maximum(total - before, UNUSED * total) / 2  # half of it overlaps
        if cache is chip.caches[-1]:
            gather, jump, byte = 2 * gather, 2 * jump, 2 * byte
        costs = {"gather": gather, "jump": jump, "run": byte, "read": byte, "write": 2 * byte}
        costs["stall"] = cache.latency / 2 / (1, 2, 16)[prefetch]  # a longer distance hides more
        for level in LEVELS[LEVELS.index(cache.level) :]:
            weight = 1 if level == cache.level else UNUSED
            ns |= {f"{kind}_past_{level}": weight * cost for kind, cost in costs.items()}
        before = total
    return [ns[term] for term in TERMS]
