"""SELL (sliced ELLPACK) and its two kernels, for narrow products. sell.h describes the format."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...analysis.problem import Problem
from ...core._core import CsrStorage, Schedule, Storage
from ...hardware.machine import Machine
from ...perfmodel.features import AccessPattern
from ..base import Format
from ..csr import CsrFormat, entry_prefetches
from ..reordered_csr import ReorderedCsr
from ._sell import SellStorage, max_gather_width

SHORT_SPAN = 1 << 16  # columns, within which a slice's indices take 16 bits
WINDOWS, WITHIN_WINDOW = 64, np.arange(0, 8192, 512)  # the entries that are sampled for that
DIAGONAL_ROWS = 7  # below an entry, where its diagonal is looked for
DIAGONAL_SAVES = 0.6  # of the work for each entry
LONG_RUN = 48  # entries, in one loop of register tiles


class Sell(Format):
    name, key = "SELL", "slices"
    summary = "one row has too little work for a core, so several of similar length run together"

    def analyse(self, A: CsrStorage) -> dict[str, Any]:
        if A.cols <= SHORT_SPAN or not A.nnz:
            return {}
        places = np.arange(WINDOWS)[:, None] * A.nnz // WINDOWS + WITHIN_WINDOW
        spans = np.ptp(A.indices.take(places, mode="clip"), axis=1)
        return {"wide_indices": int(np.count_nonzero(spans >= SHORT_SPAN)) / WINDOWS}

    def applies(self, problem: Problem, machine: Machine, panel: int) -> bool:
        """Applies up to two vectors or 64 bytes. At greater widths one row keeps a core busy."""
        return panel * problem.itemsize <= max(64, 2 * machine.vector_bytes)

    def schedules(self, plain: Schedule, problem: Problem, machine: Machine) -> Iterator[Schedule]:
        for prefetch in entry_prefetches(problem, machine.topology):
            yield Schedule(self, plain.panel, plain.packing, prefetch)

    def build(self, A: CsrStorage) -> Storage:
        return SellStorage(A, gathers=False)

    def access_pattern(self, of_csr: AccessPattern, problem: Problem) -> AccessPattern:
        return of_csr._replace(index_bytes=2 + 2 * problem.analyses.get("wide_indices", 0))


class SellGathers(Sell):
    name, key = "SELL with gathers", "gathers"
    summary = "a row of X is a fraction of a vector, so several rows of similar length share one"
    supersedes = Sell, CsrFormat, ReorderedCsr

    def applies(self, problem: Problem, machine: Machine, panel: int) -> bool:
        widest = max_gather_width(machine.vector_bytes // problem.itemsize)
        # SVE gathers a number at a time, so wider rows of X are better loaded whole.
        return problem.n <= (min(widest, 2) if machine.isa == "sve" else widest)

    def build(self, A: CsrStorage) -> Storage:
        return SellStorage(A, gathers=True)

    def margin(self, problem: Problem) -> float:
        """At n = 1, register tiles with long runs beat it by 1.2 to 1.7 times what is predicted."""
        long_runs = problem.analyses.get("tile_runs", 1) * LONG_RUN <= 1
        rival = long_runs and "diagonal_slices" not in problem.analyses
        return 1.3 if problem.n == 1 and rival else 1

    def analyse(self, A: CsrStorage) -> dict[str, Any]:
        """Estimates the share of the entries that lie in diagonal slices."""
        if not A.nnz:
            return {}
        places = np.arange(WINDOWS) * A.nnz // WINDOWS
        ends = A.indptr.searchsorted(places.astype(np.int32), "right")
        below = places + DIAGONAL_ROWS * (A.indptr[ends] - A.indptr[ends - 1]).astype(np.int64)
        steps = A.indices.take(below, mode="clip") - A.indices[places]
        count = int(np.count_nonzero(steps == DIAGONAL_ROWS))
        return {"diagonal_slices": count / WINDOWS} if count > WINDOWS / 3 else {}

    def access_pattern(self, of_csr: AccessPattern, problem: Problem) -> AccessPattern:
        access = super().access_pattern(of_csr, problem)
        diagonal = problem.analyses.get("diagonal_slices", 0)
        saved = diagonal * DIAGONAL_SAVES * (problem.n != 3)  # three columns are still gathered
        return access._replace(
            entry_work=1 - saved, index_bytes=access.index_bytes - 1.5 * diagonal
        )
