"""The products that calibration times on one probe matrix: which kernels, at which widths."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import cycle, islice, product
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..analysis.problem import Problem
from ..core._core import CsrStorage, Schedule, Storage
from ..formats import Format
from ..hardware.machine import Machine
from ..kernels.baselines import PACKAGE, Build
from ..kernels.registry import KERNELS
from ..perfmodel.coefficients import Setting
from ..perfmodel.features import AccessPattern
from ..planner.choice import candidates, for_machine
from ..planner.costs import access_of, seconds_of, setting_of
from ..prediction.forecast import SCIPY, row_loop
from ..prediction.predict import problem_of
from ..timing.placement import Array, first_touched, place
from ..timing.timer import hand_over, pool_of, warm_seconds
from .fitting import DTYPES

WIDTHS = 1, 2, 4, 8, 16, 32, 64, 128, 256
NUMPY_OFFSET = 16  # bytes past a cache line, where a large array begins
SAMPLE_SECONDS = 3e-4
LARGEST_WARM = 1e-2  # seconds; a longer product flushes the caches by itself
BEST, OTHERS = 3, 4  # schedules in a case: those that the prior prefers, and some at random
PAPERS = 3  # settings of the papers' kernels in a case, besides `reference`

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
BLOCKED: Kernels = [("kblocked", {}), ("packed", {})]


class Timing(NamedTuple):
    problem: Problem
    setting: Setting
    access: AccessPattern
    seconds: float


class ProbeFactory:
    """`prior` is this machine with the coefficients that it has before calibration. They only
    decide what is worth timing."""

    def __init__(self, build_folders: Mapping[str, Path], prior: Machine, papers: bool) -> None:
        folders = {name: at for name, at in build_folders.items() if name != PACKAGE}
        self.builds = {name: Build.load(at) for name, at in folders.items()}
        self.builds = self.builds or {PACKAGE: Build.load()}
        self.main = "native" if "native" in self.builds else next(iter(self.builds))
        self.prior, self.papers, topology = prior, papers, prior.topology
        self.threads = sorted({1, min(topology.cores, len(topology.numa[0])), topology.cores})
        self.reference, self.random = Setting("reference", self.main), Random(0)
        others = list(self._other_settings())
        self._others = cycle(self.random.sample(others, len(others)))

    def cases(
        self, A: csr_array, max_bytes: float, seconds: float, most: int
    ) -> Iterator[Callable[[], list[Timing]]]:
        """Yields tasks that each time several kernels on the same operands. They fill about that
        many seconds. A large matrix may overrun them, or memory's costs would go unmeasured."""
        analysed = problem_of(A, self.prior)
        matrix = cache(lambda dtype: A.astype(dtype, copy=False))
        storage = cache(lambda format, dtype: self._stored(matrix(dtype), format))
        cells = [
            (n, np.dtype(dtype), threads)
            for n, dtype, threads in product(WIDTHS, DTYPES, self.threads)
            if n == 1 or sum(A.shape) * n * np.dtype(dtype).itemsize <= max_bytes
        ]
        taken = 0
        for n, dtype, threads in self.random.sample(cells, len(cells)):
            problem = replace(analysed, n=n, dtype=dtype)
            schedules, expected = self._schedules(problem, threads)
            expected = 2 * len(schedules) * max(2 * SAMPLE_SECONDS, expected)
            if (
                expected <= seconds
                or (taken < 2 and expected <= 3 * seconds)
                or (n == 1 and not taken)
            ):
                stored = {s: storage(s.format, dtype) for s in schedules}
                loops = self._row_loops(problem, threads, few=expected > seconds / 2)
                yield partial(self._time, matrix(dtype), problem, threads, stored, loops)
                seconds, taken = max(seconds - expected, seconds / 3 * (taken < 1)), taken + 1
                if taken == most:
                    return

    def _schedules(self, problem: Problem, threads: int) -> tuple[list[Schedule], float]:
        """Also returns the seconds that the best is expected to take."""
        one_shot = candidates(replace(problem, profile=None), self.prior)
        every = dict.fromkeys([*candidates(problem, self.prior), *one_shot])
        usable = [s for s in every if s.format.cost(s, problem, self.prior) is None]
        seconds = seconds_of(usable, problem, self.prior, threads)
        ranked = [usable[place] for place in np.argsort(seconds)]
        others = self.random.sample(ranked[BEST:], min(OTHERS, len(ranked[BEST:])))
        chosen = ranked[:BEST] + others
        return self.random.sample(chosen, len(chosen)), min(seconds)

    def _row_loops(self, problem: Problem, threads: int, few: bool) -> list[Setting]:
        if not self.papers:
            return []
        loops = [SCIPY] if threads == 1 and not (few and problem.itemsize == 4) else []
        if problem.itemsize == 4:
            loops += [self.reference, *islice(self._others, 1 if few else PAPERS)]
        return [s for s in loops if threads == 1 or self.builds[s.build or self.main].openmp]

    def _other_settings(self) -> Iterator[Setting]:
        for name, build in self.builds.items():
            kernels = SECOND_PAPER if name == "strict" else [] if build.openmp else SECOND_PAPER[:1]
            everything = FIRST_PAPER + SECOND_PAPER + BLOCKED
            for kernel, knobs in everything if name == self.main else [("reference", {}), *kernels]:
                yield Setting.of(kernel, name, KERNELS[kernel].resolve(knobs))

    def _stored(self, A: csr_array, format: Format) -> Storage:
        source = CsrStorage(A.indptr, A.indices, A.data, A.shape[1])
        return format.build(for_machine(source, self.prior))

    def _time(
        self,
        A: csr_array,
        problem: Problem,
        threads: int,
        stored: Mapping[Schedule, Storage],
        loops: Sequence[Setting],
    ) -> list[Timing]:
        X, Y = (_operand(count, problem, threads) for count in (problem.cols, problem.rows))
        if loops and len(self.prior.topology.numa) > 1:
            A = place(A, X[:, :0], "first_touch", threads)[0]
        timings = []

        def time(setting: Setting, access: AccessPattern, call: Callable[[], object]) -> None:
            hand_over(pool_of(setting.kernel, threads))
            seconds = warm_seconds(call, SAMPLE_SECONDS, cold_from=LARGEST_WARM)
            timings.append(Timing(problem, setting, access, seconds))

        for setting in loops:
            call: Callable[[], object] = partial(A.dot, X)
            if setting.build:
                build, knobs = self.builds[setting.build], dict(setting.knobs)
                call = build.bind(setting.kernel, A, X, Y, threads, **knobs)
            time(*row_loop(problem, setting, threads), call)
        for schedule, storage in stored.items():
            access = access_of(schedule, problem, self.prior, threads)
            call = partial(storage.multiply, X, Y, 1.0, 0.0, threads, schedule)
            time(setting_of(schedule), access, call)
        return timings


def _operand(rows: int, problem: Problem, threads: int) -> Array:
    """Allocates an array as a sweep does: first-touched, on NumPy's usual pages."""
    size, dtype = rows * problem.n + 64, problem.dtype
    hand_over(pool_of("reference", threads))
    block = first_touched((size,), dtype, threads)
    block.fill(0.5)
    return np.ndarray((rows, problem.n), dtype, block, (NUMPY_OFFSET - block.ctypes.data) % 256)
