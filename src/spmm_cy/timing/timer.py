"""Times one call: warm, repeated to fill a minimum time, with what the threads did meanwhile."""

import contextlib
import math
import resource
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ..kernels.registry import LIBRARY_KERNELS

# A call this long streams far more than the caches hold, so a warm-up would only waste time.
LONG_SECONDS = 0.1
# A sweep repeats a shorter call so often that one warm call is too few to match it.
SHORT_SECONDS = 2e-3
# A thread counts as working if it ran for this share of a sample.
WORKING_SHARE = 0.1
OPENMP = "openmp"  # the pool of the papers' kernels. `tuned` and each peer have their own


def seconds_per_call(call: Callable[[], object], repeats: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def repeats_to_fill(min_seconds: float, seconds: float, repeats: int = 1) -> int:
    return math.ceil(repeats * min_seconds / max(seconds, 1e-8))


def warm_seconds(
    call: Callable[[], object], min_seconds: float, cold_from: float = math.inf
) -> float:
    """Takes one warm sample. A first call of `cold_from` seconds or more is the sample itself."""
    seconds = seconds_per_call(call)
    if seconds < SHORT_SECONDS:
        seconds = seconds_per_call(call)
    if seconds < cold_from:
        seconds = seconds_per_call(call, repeats_to_fill(min_seconds, seconds))
    return seconds


@dataclass(frozen=True)
class Sample:
    seconds: float  # per call
    busy_cores: float
    working_threads: int
    page_faults: int
    context_switches: int


@dataclass
class Timer:
    """Takes a series of samples, each of the same number of calls."""

    call: Callable[[], object]
    min_seconds: float
    latest_seconds: float = 0.0
    repeats: int = 1
    samples: list[Sample] = field(default_factory=list)

    def take(self) -> Sample:
        """Returns a sample for the caller to add to `samples`. Until then, `repeats` may grow."""
        if self.latest_seconds < LONG_SECONDS:
            self.call()
        sample = self._sample()
        while not self.samples and sample.seconds * self.repeats < self.min_seconds:
            self.repeats = repeats_to_fill(1.1 * self.min_seconds, sample.seconds)
            sample = self._sample()
        self.latest_seconds = sample.seconds
        return sample

    def _sample(self) -> Sample:
        usage = resource.getrusage(resource.RUSAGE_SELF)
        threads = thread_ids()
        opened = time.perf_counter()
        before = cpu_seconds(threads)
        seconds = seconds_per_call(self.call, self.repeats)
        spent = [total - before[thread] for thread, total in cpu_seconds(threads).items()]
        window = time.perf_counter() - opened
        after = resource.getrusage(resource.RUSAGE_SELF)
        return Sample(
            seconds=seconds,
            busy_cores=sum(spent) / window,
            working_threads=max(1, sum(each > WORKING_SHARE * window for each in spent)),
            page_faults=after.ru_minflt + after.ru_majflt - usage.ru_minflt - usage.ru_majflt,
            context_switches=after.ru_nvcsw + after.ru_nivcsw - usage.ru_nvcsw - usage.ru_nivcsw,
        )


_last_pool: str | None = None


def pool_of(kernel: str, threads: int) -> str | None:
    """Names the thread pool that a kernel runs on, or returns None on one thread."""
    return None if threads == 1 else "tuned" if kernel in LIBRARY_KERNELS else OPENMP


def hand_over(pool: str | None) -> None:
    """Call this before using a pool. It waits for the previous pool's threads to stop spinning."""
    global _last_pool
    if pool not in (None, _last_pool):
        wait_until_quiet()
        _last_pool = pool


def wait_until_quiet(patience_seconds: float = 0.3) -> None:
    """Waits for the other threads to stop spinning, as OpenMP's do for a while after their work."""
    others = [thread for thread in thread_ids() if thread != threading.get_native_id()]
    deadline = time.perf_counter() + patience_seconds
    while time.perf_counter() < deadline:
        before = sum(cpu_seconds(others).values())
        time.sleep(0.0005)
        if sum(cpu_seconds(others).values()) - before < 0.00005:
            return


def thread_ids() -> list[int]:
    return [int(task.name) for task in Path("/proc/self/task").iterdir()]


def cpu_seconds(threads: list[int]) -> dict[int, float]:
    """Reads each thread's own clock. The process's lags by a tick, which can be a whole sample."""
    seconds = {}
    for thread in threads:
        clock = ~thread << 3 | 6  # Linux's encoding, as in pthread_getcpuclockid
        with contextlib.suppress(OSError):  # it has ended
            seconds[thread] = time.clock_gettime(clock)
    return seconds
