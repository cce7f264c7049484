"""The time model's features: what a product asks of its busiest thread."""

from collections.abc import Sequence
from math import ceil, exp, log2, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..analysis.problem import Problem
from ..analysis.reuse import BLOCK, Locality
from ..analysis.strata import Stratum
from ..hardware.topology import Topology

Vector = NDArray[np.float64]

LEVELS = "l1", "l2", "mid", "quarter_llc", "llc", "far"  # see capacities()
LENGTHS = 4, 16, 64, 256  # of the rows for which an entry's cost is known

# A time is the sum of these counts times their coefficients. docs/models.md defines them.
OVERHEAD = "call", "row", "change_learnt", "change_missed"
ENTRIES = tuple(f"entry_{length}" for length in LENGTHS)
COPIES = "copy", "shared_copy"
GATHERS, RUNS = (tuple(f"{kind}_past_{level}" for level in LEVELS) for kind in ("gather", "run"))
READS, WRITES, JUMPS, STALLS = (
    tuple(f"{kind}_past_{level}" for level in LEVELS[1:])
    for kind in ("read", "write", "jump", "stall")
)
BYTES = *RUNS, *READS, *WRITES, "non_temporal", "remote"
TERMS = *OVERHEAD, *ENTRIES, *COPIES, *GATHERS, *STALLS, *JUMPS, *BYTES

LLC = LEVELS.index("llc")
IN_FLIGHT = 8  # entries whose loads a core overlaps
WIDENING = 1.2  # how much longer an entry takes if its row of X has to be converted to float32
LEARNT_CHANGES = 12_000  # of row length, which a branch predictor can memorise


class AccessPattern(NamedTuple):
    """How a kernel goes through a product."""

    panel: int  # columns in each pass
    threads: int
    share: float  # the busiest thread's fraction of the entries
    strata: Sequence[Stratum]
    length_changes: float  # as a fraction of the rows
    locality: Locality
    packings: float = 0  # how many times each column of X is copied
    readers: int = 0  # threads that read one copy
    index_bytes: float = 4
    scatters_y: bool = False
    streams_y: bool = False  # Y is written without being read
    band: int | None = None  # rows in a band; each band streams all of X and adds to Y in memory
    column_block: int | None = None  # columns of A in one block, if the kernel blocks them
    loads: float = 1  # of a row of X for each entry; fewer, if entries share them
    buffer_bytes: float = 0  # if the loads fill a buffer, from which the entries then read
    entry_work: float = 1  # relative to a kernel in which entries share nothing
    loops: float = 1  # inner loops for each row
    placement: str = "first_touch"  # of the operands' pages


def capacities(topology: Topology) -> tuple[float, ...]:
    """Returns the bytes of each of LEVELS. An LLC gets slower long before it is full, and memory
    as the TLB runs out, so there are more levels than caches."""
    private, llc = topology.private_cache, topology.llc.size_bytes
    own = private.size_bytes if private else llc / 16
    quarter = max(llc / 4, min(2 * own, llc))
    return topology.l1.size_bytes, own, sqrt(own * quarter), quarter, llc, 4 * llc


def features(problem: Problem, access: AccessPattern, topology: Topology) -> Vector:
    """Returns the count of each of TERMS."""
    nnz, cols, threads, share = problem.nnz, problem.cols, access.threads, access.share
    panels, row_bytes = ceil(problem.n / access.panel), access.panel * problem.x_itemsize
    passes = (problem.n / access.panel + panels) / 2  # a narrower last one costs over its share
    entries, rows = passes * share * nnz, passes * problem.rows / threads
    copied = passes * cols * access.packings / threads  # rows of the panel

    # Narrow rows of X share a line, and then miss as their block does.
    single, blocks = access.locality.rows, access.locality.blocks
    unit = max(row_bytes, topology.line_bytes)
    alone = max(0, BLOCK * row_bytes / unit - 1) / (BLOCK - 1)
    scattered, disjoint = access.locality.scattered, access.locality.disjoint(nnz)

    a_bytes = nnz * (problem.itemsize + access.index_bytes) + 4 * problem.rows
    x_bytes = (
        nnz * row_bytes * (alone * single.first_uses + (1 - alone) * BLOCK * blocks.first_uses)
    )
    y_bytes = 0 if access.streams_y else problem.rows * problem.row_bytes
    source_bytes = cols * problem.row_bytes if access.packings else 0

    gathers, stalls, runs, reads, writes, jumps = [], [], [], [], [], []
    sizes = capacities(topology)
    for level, size in enumerate(sizes):
        sharers = 1 if level < 2 else min(threads, topology.llc.shared_by)
        part = sharers / threads  # of the product that passes through one such cache
        copies = max(1, sharers / access.readers) if access.packings else 1
        x_held = x_bytes * copies * (1 - disjoint + disjoint * part)
        one_pass = (a_bytes + y_bytes / panels) * part + x_held
        whole = one_pass + (y_bytes - y_bytes / panels + source_bytes) * part
        # What is used once in a pass, or in a product, stays cached only if all of that fits.
        pass_gone, gone = _overflow(one_pass, size), _overflow(whole, size)
        first_gone = gone if not copied else pass_gone if panels == 1 else _overflow(x_held, size)

        held = size / row_bytes / max(copies, 1 + disjoint * (sharers - 1))
        by_row = single.misses(held) + single.first_uses * first_gone
        by_block = blocks.misses(held / BLOCK) + blocks.first_uses * first_gone
        missed = min(by_block, by_row) if alone == 1 else by_block
        adjacent = max(0, by_row - missed) * alone  # rows that miss although their block hits
        missed += adjacent * scattered
        run, revisits = adjacent * (1 - scattered) * unit, 1.0
        if (fetched := missed + run / unit) > access.loads:
            missed, run = missed * access.loads / fetched, run * access.loads / fetched
        if access.buffer_bytes and level < 2:
            missed += run / unit
            run = access.panel * problem.itemsize * _overflow(access.buffer_bytes, 1.5 * size)
        if access.band:
            swept = problem.rows / access.band * cols * row_bytes
            missed, run = 0, swept / max(nnz, 1) * _overflow(cols * row_bytes, size)
        if access.column_block:  # it turns misses into hits, and reads A and Y again instead
            saved = missed * (1 - _overflow(access.column_block * row_bytes, size))
            revisits += min(
                ceil(cols / access.column_block) - 1, saved * nnz / max(problem.rows, 1)
            )
            missed -= saved

        gathers.append(entries * missed)
        stalls.append(entries * missed * exp(-IN_FLIGHT * missed))  # that overlap with no other
        runs.append(entries * run)
        a_read = share * a_bytes * revisits * (gone + (passes - 1) * pass_gone)
        reads.append(a_read + copied * row_bytes * gone)
        writes.append(y_bytes / threads * revisits * gone + copied * row_bytes * pass_gone)
        # A pass that takes part of each row of X and Y jumps from one to the next.
        jumps.append(((rows + copied) * (panels > 1) + rows * access.scatters_y) * gone)

    non_temporal = access.streams_y * problem.rows * problem.row_bytes / threads
    x_traffic = gathers[LLC] * unit + runs[LLC]
    traffic = x_traffic + reads[LLC] + writes[LLC] + non_temporal
    used = topology.domains_used(threads)
    if access.placement == "serial":  # one domain serves all the others
        remote = traffic * (used - 1)
    elif access.placement == "interleave":
        remote = traffic * (1 - 1 / len(topology.numa))
    elif copied and access.readers < threads:  # only the copying crosses
        remote = copied * row_bytes * (1 - 1 / used)
    else:  # each domain also fetches what the others have packed
        remote = (x_traffic + copied * row_bytes * used) * (1 - disjoint) * (1 - 1 / used)

    together = bool(copied) and access.readers >= min(2, threads)
    changes = problem.rows / threads * access.length_changes
    unlearnt = _overflow(changes, LEARNT_CHANGES, octaves=4)
    loads = entries * access.entry_work
    if problem.half and not access.buffer_bytes:
        loads *= WIDENING
    if access.band:  # it also loads and stores Y, and waits for that if a row's entries are close
        loads *= 6 - 3 * access.locality.apart
    return np.array(
        [
            2 * panels if together else 1,
            rows * (ceil(cols / access.column_block) if access.column_block else access.loops),
            passes * changes * (1 - unlearnt),
            passes * changes * unlearnt,
            *[loads * weight for weight in _by_length(access.strata)],
            copied + (entries * access.loads if access.buffer_bytes else 0),
            copied * (1 - _overflow(cols * row_bytes, 2 * sizes[1])) * (access.readers > 1),
            *(*gathers, *stalls[1:], *jumps[1:]),
            *(*runs, *reads[1:], *writes[1:], non_temporal, remote),
        ]
    )


def _by_length(strata: Sequence[Stratum]) -> list[float]:
    """Divides each stratum's entries between the two of LENGTHS that are nearest to its mean."""
    weights = [0.0] * len(LENGTHS)
    for stratum in strata:
        place = min(max(0, log2(stratum.mean / LENGTHS[0]) / 2), len(LENGTHS) - 1)
        below = min(int(place), len(LENGTHS) - 2)
        weights[below] += stratum.share * (below + 1 - place)
        weights[below + 1] += stratum.share * (place - below)
    return weights


def _overflow(size: float, capacity: float, octaves: float = 2) -> float:
    """Steps smoothly from 0, well under the capacity, to 1, well over it: no limit is sharp."""
    step = 0.5 + log2((size + 1) / capacity) / octaves
    return 0.0 if step < 0 else 1.0 if step > 1 else step
