"""Replays a real plan's tasks on machines that we lack. Nothing is timed: all of it is simulated.

The planner, the storage, the division into tasks and the order of stealing are the library's own.
A task's duration comes from the time model, with that machine's default coefficients.
"""

import heapq
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from spmm_cy.api.conversion import checked_csr
from spmm_cy.api.operands import Width
from spmm_cy.api.packed_matrix import PackedMatrix
from spmm_cy.core import _core
from spmm_cy.core._core import Packing, Schedule, Storage
from spmm_cy.hardware import topology
from spmm_cy.hardware.machine import Machine
from spmm_cy.hardware.topology import KIB, Cache, Topology
from spmm_cy.perfmodel.defaults import uncalibrated
from spmm_cy.perfmodel.features import COPIES, JUMPS, OVERHEAD, TERMS, WRITES
from spmm_cy.perfmodel.time_model import Work, model_of
from spmm_cy.planner.costs import access_of, setting_of
from spmm_cy.planner.explanation import in_brief

THREADS = 12, 24, 48
WIDTHS = 1, 4, 16, 64, 256
OF_ROWS = *OVERHEAD[1:], *JUMPS, *WRITES, "non_temporal"  # the other terms follow the entries
PYTHON_SECONDS = 1e-5  # assumed, for the calls that add up the pieces of long rows

Array = np.ndarray[Any, Any]


def _domains(count: int, cpus: int) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(range(first, first + cpus)) for first in range(0, count * cpus, cpus))


_XEON_CACHES = Cache(1, 32 * KIB, 1), Cache(2, 1024 * KIB, 1), Cache(3, 33 * 1024 * KIB, 24)
_A64FX = "Fujitsu A64FX", "aarch64", 48, 256, 64 * KIB, topology.A64FX[1], _domains(4, 12)
_TWO_SOCKETS = "2 x Xeon Platinum 8160", "x86_64", 48, 64, 4 * KIB, _XEON_CACHES, _domains(2, 24)
MACHINES = {
    "a64fx": (Topology(*_A64FX, 32 << 30, topology.A64FX_ID), "sve", 64),
    "two_sockets": (Topology(*_TWO_SOCKETS, 192 << 30, "GenuineIntel-6-85"), "avx512", 64),
}


def simulate(A: csr_array, widths: Sequence[int] = WIDTHS) -> Iterator[dict[str, Any]]:
    """Yields the rows of simulation.csv for one matrix, in float32."""
    csr = checked_csr(A.astype(np.float32, copy=False))
    for (name, described), n in product(MACHINES.items(), widths):
        machine = uncalibrated(*described)
        packed = PackedMatrix(csr, machine, tune=False, earlier={}, n=n)
        packed.place(borrowed=True)
        for threads in THREADS:
            case = {"source": "simulated", "machine": name, "nnz": A.nnz, "n": n}
            yield case | {"threads": threads} | replay(packed, machine, n, threads)


def replay(packed: PackedMatrix, machine: Machine, n: int, threads: int) -> dict[str, Any]:
    schedule, problem = packed.schedule(Width(n), None), packed.problem(Width(n))
    model, access = model_of(machine), access_of(schedule, problem, machine, threads)
    work = Work.of(problem, access, machine.topology)
    costs = model.costs(work, setting_of(schedule, model))
    time = dict(zip(TERMS, work.counts * costs, strict=True))
    panels, team = -(-n // schedule.panel), access.threads
    of_rows, copying = (sum(time[term] for term in terms) for terms in (OF_ROWS, COPIES))
    copying *= bool(access.packings)  # a kernel that copies for itself does so band by band
    of_entries = sum(time.values()) - time["call"] - of_rows - copying
    run = Replay(
        *(machine.topology, schedule, n, threads),
        entry=of_entries / access.share / max(problem.nnz, 1) / panels,
        row=of_rows * team / max(problem.rows, 1) / panels,
        copy=copying * team / (access.packings or 1) / panels,
    )

    storage, long_rows, serial = packed.any_storage(), packed.long_rows, time["call"]
    order = getattr(storage, "row_order", None)
    lengths = np.diff(packed.csr().indptr)
    if long_rows:
        lengths[long_rows.rows] = 0
    run.multiply(storage, lengths if order is None else lengths[order], order)
    if long_rows:
        pieces = np.diff(long_rows.pieces.indptr)
        run.multiply(long_rows.pieces, pieces * (pieces <= long_rows.pieces.max_row_length), None)
        serial += time["call"] + PYTHON_SECONDS + len(pieces) * problem.row_bytes * 1e-9

    remote_x = work.counts[TERMS.index("remote")] * team
    return {
        "team": team,
        "schedule": in_brief(schedule),
        "tasks": run.tasks,
        "stolen_across_domains": run.stolen_across,
        "busiest_over_mean": run.elapsed / (run.work / team),
        "a_y_bytes": round(run.bytes),
        "a_y_local_share": run.local_bytes / run.bytes,
        "x_remote_bytes": round(remote_x),
        "serial_share": serial / (serial + run.work),
        "serial_share_of_elapsed": serial / (serial + run.elapsed),
    }


@dataclass
class Replay:
    topology: Topology
    schedule: Schedule
    n: int
    threads: int  # the process's default, by which the plan's pages were placed
    # Seconds, for one panel.
    entry: float
    row: float
    copy: float
    # Totals over the parallel loops.
    work: float = 0
    elapsed: float = 0
    tasks: int = 0
    stolen_across: int = 0
    bytes: float = 0
    local_bytes: float = 0

    def multiply(self, storage: Storage, lengths: Array, order: Array | None) -> None:
        """`lengths` are in the storage's order of rows, and `order` gives their places in Y."""
        team = self._fill(storage.threads(self.n, self.threads))
        first_rows, domain_of = np.asarray(storage.first_rows), np.repeat(range(len(team)), team)
        entries = np.r_[0, np.cumsum(lengths)][first_rows]
        before = self.entry * entries + self.row * first_rows
        for loop in _core.loops_of(storage, self.schedule, self.n, team):
            panel, begin, end = np.array(loop).T
            ran_on = domain_of[self._run(before[end] - before[begin], panel, team)]
            owner = domain_of[np.arange(len(loop)) * len(domain_of) // len(loop)]
            self.tasks += len(loop)
            self.stolen_across += int(np.count_nonzero(ran_on != owner))
            self._count_a(storage, begin, end, ran_on, entries)
            columns = np.minimum(self.schedule.panel, self.n - panel * self.schedule.panel)
            self._count_y(first_rows[begin], first_rows[end], columns, ran_on, owner, order)

    def _fill(self, threads: int) -> list[int]:
        """Returns the threads in each domain under OMP_PROC_BIND=close, the study's default."""
        each = len(self.topology.numa[0])
        return [min(each, threads - first) for first in range(0, threads, each)]

    def _run(self, seconds: Array, panels: Array, team: list[int]) -> Array:
        """Returns the thread that takes each task. Thieves take from the back."""
        threads, tasks = sum(team), len(seconds)
        left = [
            deque(range(t * tasks // threads, (t + 1) * tasks // threads)) for t in range(threads)
        ]
        victims = [deque(_core.victims(team, me)) for me in range(threads)]
        packing, ran_on = self.schedule.packing, np.zeros(tasks, int)
        copies = {Packing.SHARED: 1, Packing.REPLICATED: len(team)}.get(packing, 0)
        free = [(copies * self.copy / threads, me, -1) for me in range(threads)]
        finished = []
        while free:
            now, me, holds = heapq.heappop(free)
            while victims[me] and not left[victims[me][0]]:
                victims[me].popleft()
            if not victims[me]:
                finished.append(now)
                continue
            task = left[me].popleft() if victims[me][0] == me else left[victims[me][0]].pop()
            ran_on[task] = me
            now += seconds[task] + self.copy * (
                packing is Packing.PRIVATE and holds != panels[task]
            )
            heapq.heappush(free, (now, me, panels[task]))
        self.work += sum(finished)
        self.elapsed += max(finished)
        return ran_on

    def _count_a(
        self, storage: Storage, begin: Array, end: Array, ran_on: Array, entries: Array
    ) -> None:
        """A page is in the domain that has more of it, as `Storage.allocate` places it."""
        if not storage.placement():  # the pieces of long rows lie wherever they were allocated
            size = 8.0 * (entries[end] - entries[begin]).sum()
            self.bytes += size
            self.local_bytes += size / len(self.topology.numa)
        team = self._fill(storage.placing_threads(self.threads))
        units = [*storage.first_units(sum(team)), len(entries) - 1]
        for itemsize, starts in storage.placement():
            offsets = itemsize * np.asarray(starts, np.int64)
            cuts = offsets[units][np.cumsum([0, *team])]
            borders = self._pages(cuts + self.topology.page_bytes // 2)
            borders[-1] = offsets[-1]
            low, high = (borders.take(ran_on + side, mode="clip") for side in (0, 1))
            self.bytes += (offsets[end] - offsets[begin]).sum()
            self.local_bytes += (
                offsets[end].clip(low, high) - offsets[begin].clip(low, high)
            ).sum()

    def _count_y(
        self,
        begin: Array,
        end: Array,
        columns: Array,
        ran_on: Array,
        owner: Array,
        order: Array | None,
    ) -> None:
        """Y was first touched by an earlier product, in which each domain ran its own tasks. A
        page that two domains share went to the later one, which began with it."""
        rows, row_bytes = int(end.max()), 4 * self.n
        firsts = [begin[owner == domain].min() for domain in range(owner.max() + 1)]
        borders = self._pages(np.array(firsts) * row_bytes)
        places = np.arange(rows) if order is None else order.astype(np.int64)
        home = borders.searchsorted(places * row_bytes, "right") - 1
        self.bytes += 4 * (columns * (end - begin)).sum()
        for domain in range(len(firsts)):
            at_home = np.r_[0, np.cumsum(home == domain)]
            self.local_bytes += (
                4 * (columns * (at_home[end] - at_home[begin]))[ran_on == domain].sum()
            )

    def _pages(self, offsets: Array) -> Array:
        return np.asarray(offsets - offsets % self.topology.page_bytes)
