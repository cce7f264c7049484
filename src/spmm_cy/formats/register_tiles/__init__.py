"""Register tiles, for adjacent rows that share columns. register_tiles.h describes the format."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from ...analysis.problem import Problem
from ...core._core import CsrStorage, Schedule, Storage
from ...hardware.machine import Machine
from ...perfmodel.features import AccessPattern
from ..base import Format, copies_only_if_needed
from ..csr import CsrFormat, entry_prefetches, prefetches, streaming
from ._register_tiles import MAX_ROW_LENGTH, RegisterTileStorage, sample

MIN_SHARING = 1.5  # entries for each load of a row of X
MIN_RUN = 8  # entries; shorter runs spend their time on branches


class RegisterTiles(Format):
    name, key, calibrated_as = "register tiles", "tiles", CsrFormat.key
    summary = "up to three adjacent rows share columns, and so share the loads of X"
    takes_halves = True

    def analyse(self, A: CsrStorage) -> dict[str, Any]:
        entries, columns, runs = sample(A)
        if not entries or entries < max(MIN_SHARING * columns, MIN_RUN * runs):
            return {}
        return {"tile_loads": columns / entries, "tile_runs": runs / entries}

    def applies(self, problem: Problem, machine: Machine, panel: int) -> bool:
        fits = problem.profile is not None and problem.profile.longest_row <= MAX_ROW_LENGTH
        return fits and "tile_loads" in problem.analyses

    def schedules(self, plain: Schedule, problem: Problem, machine: Machine) -> Iterator[Schedule]:
        if not copies_only_if_needed(plain, problem):
            return
        where = problem, machine.topology, plain.panel
        if plain.panel * problem.itemsize <= 2 * machine.vector_bytes:
            ways = product(entry_prefetches(problem, machine.topology), [False])
        else:
            ways = product([0, next(prefetches(*where))[0]], streaming(*where))
        for prefetch, stream in ways:
            yield Schedule(self, plain.panel, plain.packing, prefetch, stream)

    def build(self, A: CsrStorage) -> Storage:
        return RegisterTileStorage(A)

    def access_pattern(self, of_csr: AccessPattern, problem: Problem) -> AccessPattern:
        loads, runs = problem.analyses["tile_loads"], problem.analyses["tile_runs"]
        loops = runs * problem.nnz / problem.rows
        return of_csr._replace(
            loads=loads,
            entry_work=(1 + 2 * loads) / 3,
            loops=loops,
            length_changes=max(of_csr.length_changes / 3, loops - 2 / 3),
            index_bytes=4 * loads,
        )
