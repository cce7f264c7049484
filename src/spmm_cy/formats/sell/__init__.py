"""SELL (sliced ELLPACK) and its two kernels, for narrow products. sell.h describes the format."""

from typing import Any

import numpy as np

from ...analysis.problem import Problem
from ...core._core import CsrStorage, Storage
from ...hardware.machine import Machine
from ...perfmodel.features import AccessPattern
from ..base import Format
from ..csr import CsrFormat
from ..reordered_csr import ReorderedCsr
from ._sell import SellStorage, max_gather_width

SHORT_SPAN = 1 << 16  # columns, within which a slice's indices take 16 bits
WINDOWS, WITHIN_WINDOW = 64, np.arange(0, 8192, 512)  # the entries that are sampled for that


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
