"""The products that calibration times: which kernels, at which widths, on which arrays."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from math import ceil, log2
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ...analysis.reuse import Reuse
from ...core import _core
from ...kernels.baselines import PACKAGE, Build
from ...kernels.registry import KERNELS
from ...planner.choice import candidates
from ...planner.costs import cost
from ...planner.schedule import Layout, Packing, Problem, Schedule, Target
from ...timing.placement import Array, place
from ..coefficients import Setting, tuned_setting
from .probe_matrices import Shape

NUMPY_OFFSET = 16  # bytes past a cache line, where a large array begins

Kernels = list[tuple[str, dict[str, Any]]]

# Beside `reference`, which stands in for whatever is not calibrated.
FIRST_PAPER: Kernels = [
    *(("prefetch", {"distance": d, "hint": h}) for d, h in [(4, "l3"), (16, "l3"), (16, "l1")]),
    *(("tiled", {"tile": tile}) for tile in (8, 16, 32, 64)),
    *(("tiled_prefetch", {"tile": tile}) for tile in (8, 16, 32, 64)),
    ("tiled_prefetch", {"tile": 32, "distance": 0}),
    *(("tiled_prefetch", {"tile": tile, "distance": 16, "hint": "l1"}) for tile in (32, 64)),
]
SECOND_PAPER: Kernels = [("v1", {}), ("v1", {"unroll": 4}), ("v1", {"distance": 4}), ("v3", {})]


class Workshop:
    """Binds settings to probes. Probes of like size share their dense arrays."""

    def __init__(self, build_folders: Mapping[str, Path], target: Target) -> None:
        folders = {name: at for name, at in build_folders.items() if name != PACKAGE}
        self.builds = {name: Build.load(at) for name, at in folders.items()}
        self.builds = self.builds or {PACKAGE: Build.load()}
        self.main = "native" if "native" in self.builds else next(iter(self.builds))
        self.target = target
        self.matrix = cache(Shape.make)
        self._block, self._layout = cache(self._new_block), cache(self._new_layout)

    def main_settings(self, n: int) -> Iterator[Setting]:
        """`reference`, and each inner loop that a plan may choose at this width."""
        yield Setting("reference", self.main, {})
        schedules = self._direct(Problem(1, 1, 1, n, 4, reuse=None))
        for layout, prefetch in dict.fromkeys((s.layout, s.prefetch > 0) for s in schedules):
            for aligned in {False, n >= 8}:
                yield tuned_setting(layout, prefetch, aligned)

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

    def bind(self, setting: Setting, shape: Shape, n: int, threads: int) -> Callable[[], object]:
        if setting.kernel != "tuned":
            return self.bind_paper_kernel(setting, self.matrix(shape), n, threads)
        layout = Layout(setting.knobs["layout"])
        X, Y = self.operands(shape[:2], n, threads, setting.knobs["aligned"])
        schedule = self.schedule(setting, shape, n)
        return partial(self._layout(shape, layout).multiply, X, Y, 1.0, 0.0, threads, schedule)

    def bind_paper_kernel(
        self, setting: Setting, A: csr_array, n: int, threads: int
    ) -> Callable[[], object]:
        X, Y = self.operands(A.shape, n, threads)
        build = self.builds[setting.build or self.main]
        return build.bind(setting.kernel, A, X, Y, threads, **setting.knobs)

    def schedule(self, setting: Setting, shape: Shape, n: int) -> Schedule:
        """Streaming, and prefetching near or far, as a plan would for a matrix of this size."""
        wanted = Layout(setting.knobs["layout"]), bool(setting.knobs["prefetch"])
        problem = Problem(*shape[:2], self.matrix(shape).nnz, n, 4, reuse=None)
        alike = [s for s in self._direct(problem) if (s.layout, s.prefetch > 0) == wanted]
        return min(alike, key=lambda schedule: cost(schedule, problem, self.target))

    def operands(
        self, shape: tuple[int, int], n: int, threads: int, aligned: bool = False
    ) -> tuple[Array, Array]:
        def array(name: str, count: int, offset: int) -> Array:
            block = self._block(name, ceil(2 ** (ceil(4 * log2(count * n + 128)) / 4)), threads)
            return np.ndarray((count, n), np.float32, block, (offset - block.ctypes.data) % 256)

        rows, cols = shape
        return array("X", cols, 0 if aligned else NUMPY_OFFSET), array("Y", rows, NUMPY_OFFSET)

    def _direct(self, problem: Problem) -> list[Schedule]:
        """A plan's candidates that read X in place."""
        planned = replace(problem, reuse=Reuse(0, ()))
        return [s for s in candidates(planned, self.target) if s.packing is Packing.DIRECT]

    def _new_block(self, name: str, size: int, threads: int) -> Array:
        """Placed as a sweep's operands are, and on the pages that NumPy gives such a size."""
        values = np.broadcast_to(np.float32(0.5), size)
        return place(csr_array((1, size), dtype=np.float32), values, "first_touch", threads)[1]

    def _new_layout(self, shape: Shape, layout: Layout) -> _core.Layout:
        A = self.matrix(shape)
        rows = _core.Rows(A.indptr, A.indices, A.data, shape.cols)
        return rows if layout is Layout.ROWS else _core.Sliced(rows, layout is Layout.GATHERS)
