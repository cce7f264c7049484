"""The products that calibration times: which kernels, at which widths, on which arrays."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from math import ceil, log2
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ...analysis.problem import Problem
from ...analysis.reuse import Reuse
from ...core._core import CsrStorage, Packing, Schedule, Storage
from ...formats import Format
from ...hardware.machine import Machine
from ...kernels.baselines import PACKAGE, Build
from ...kernels.registry import KERNELS
from ...planner.choice import candidates
from ...timing.placement import Array, place
from ..fitted_costs import Setting, tuned_setting
from .probe_matrices import ProbeMatrix

NUMPY_OFFSET = 16  # bytes past a cache line, where a large array begins

Kernels = list[tuple[str, dict[str, Any]]]

# The settings timed besides `reference`, which stands in for any that is not calibrated.
FIRST_PAPER: Kernels = [
    *(("prefetch", {"distance": d, "hint": h}) for d, h in [(4, "l3"), (16, "l3"), (16, "l1")]),
    *(("tiled", {"tile": tile}) for tile in (8, 16, 32, 64)),
    *(("tiled_prefetch", {"tile": tile}) for tile in (8, 16, 32, 64)),
    ("tiled_prefetch", {"tile": 32, "distance": 0}),
    *(("tiled_prefetch", {"tile": tile, "distance": 16, "hint": "l1"}) for tile in (32, 64)),
]
SECOND_PAPER: Kernels = [("v1", {}), ("v1", {"unroll": 4}), ("v1", {"distance": 4}), ("v3", {})]


class ProbeFactory:
    """Binds settings to probes. Probes of similar size share their dense arrays."""

    def __init__(self, build_folders: Mapping[str, Path], machine: Machine) -> None:
        folders = {name: at for name, at in build_folders.items() if name != PACKAGE}
        self.builds = {name: Build.load(at) for name, at in folders.items()}
        self.builds = self.builds or {PACKAGE: Build.load()}
        self.main = "native" if "native" in self.builds else next(iter(self.builds))
        self.machine = machine
        self.matrix = cache(ProbeMatrix.make)
        self._block, self._storage = cache(self._new_block), cache(self._new_storage)

    def main_settings(self, n: int) -> Iterator[Setting]:
        """Yields `reference`, and each inner loop that a plan may choose at this width."""
        yield Setting("reference", self.main, {})
        schedules = self._direct(Problem(1, 1, 1, n))
        for format, prefetch in dict.fromkeys((s.format, s.prefetch > 0) for s in schedules):
            for aligned in {False, n >= 8}:
                yield tuned_setting(format, prefetch, aligned)

    def other_settings(self, threads: int) -> Iterator[Setting]:
        for name, build in self.builds.items():
            kernels = SECOND_PAPER if name == "strict" else [] if build.openmp else SECOND_PAPER[:1]
            kernels = (
                FIRST_PAPER + SECOND_PAPER if name == self.main else [("reference", {}), *kernels]
            )
            for kernel, knobs in kernels if build.openmp or threads == 1 else ():
                resolved = KERNELS[kernel].resolve(knobs)
                resolved.pop("split", None)  # it changes who does the work, not its cost
                yield Setting(kernel, name, resolved)

    def bind(
        self, setting: Setting, probe: ProbeMatrix, n: int, threads: int
    ) -> Callable[[], object]:
        if setting.kernel != "tuned":
            return self.bind_paper_kernel(setting, self.matrix(probe), n, threads)
        X, Y = self.operands(probe[:2], n, threads, setting.knobs["aligned"])
        schedule = self.schedule(setting, probe, n)
        return partial(
            self._storage(probe, schedule.format).multiply, X, Y, 1.0, 0.0, threads, schedule
        )

    def bind_paper_kernel(
        self, setting: Setting, A: csr_array, n: int, threads: int
    ) -> Callable[[], object]:
        X, Y = self.operands(A.shape, n, threads)
        build = self.builds[setting.build or self.main]
        return build.bind(setting.kernel, A, X, Y, threads, **setting.knobs)

    def schedule(self, setting: Setting, probe: ProbeMatrix, n: int) -> Schedule:
        """Returns the schedule for this setting, streaming and prefetching as a plan would."""
        wanted = setting.knobs["layout"], bool(setting.knobs["prefetch"])
        problem = Problem(*probe[:2], self.matrix(probe).nnz, n)
        alike = [s for s in self._direct(problem) if (s.format.key, s.prefetch > 0) == wanted]
        return min(alike, key=lambda s: s.format.cost(s, problem, self.machine))

    def operands(
        self, probe: tuple[int, int], n: int, threads: int, aligned: bool = False
    ) -> tuple[Array, Array]:
        def array(name: str, count: int, offset: int) -> Array:
            block = self._block(name, ceil(2 ** (ceil(4 * log2(count * n + 128)) / 4)), threads)
            return np.ndarray((count, n), np.float32, block, (offset - block.ctypes.data) % 256)

        rows, cols = probe
        return array("X", cols, 0 if aligned else NUMPY_OFFSET), array("Y", rows, NUMPY_OFFSET)

    def _direct(self, problem: Problem) -> list[Schedule]:
        planned = replace(problem, reuse=Reuse(0, ()))
        return [s for s in candidates(planned, self.machine) if s.packing is Packing.DIRECT]

    def _new_block(self, name: str, size: int, threads: int) -> Array:
        """Allocates a block as a sweep does its operands: first-touched, on NumPy's usual pages."""
        values = np.broadcast_to(np.float32(0.5), size)
        return place(csr_array((1, size), dtype=np.float32), values, "first_touch", threads)[1]

    def _new_storage(self, probe: ProbeMatrix, format: Format) -> Storage:
        A = self.matrix(probe)
        return format.build(CsrStorage(A.indptr, A.indices, A.data, probe.cols))
