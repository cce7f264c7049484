"""How long one load waits: by working set, by page size, and while other threads read memory."""

import contextlib
import ctypes
import mmap
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import median

import numpy as np
from numpy.typing import NDArray

from ..hardware import pages
from ..hardware.machine import Probe
from ..hardware.topology import Topology
from ..kernels.baselines import Build

# Idle iterations after each line that the other threads read, from a light load to a full one.
PAUSES = (64, 16, 4, 0)

_address, _size = ctypes.c_void_p, ctypes.c_size_t
_library = Build.load().library
_chase = ctypes.CFUNCTYPE(_size, _address, _size, _size)(("probe_chase", _library))
_traffic = ctypes.CFUNCTYPE(_size, _address, _size, _size, _size, _address)(
    ("probe_traffic", _library)
)


class Chain:
    """A cycle through all the lines of a block, in an order that no prefetcher follows."""

    def __init__(self, size: int, topology: Topology, huge_pages: bool) -> None:
        """`size` is a power of two, at which this congruential generator has its full period."""
        lines, words = size // topology.line_bytes, topology.line_bytes // 4
        self.next = _pages(size, huge_pages).view(np.uint32)
        successors = np.arange(lines, dtype=np.uint32) * np.uint32(1664525) + np.uint32(1013904223)
        self.next[::words] = successors % lines * words
        self._at = 0
        self._pace = self._walk(min(lines, topology.llc.size_bytes // topology.line_bytes))

    def nanoseconds(self, seconds: float) -> float:
        """Returns the latency of one load, averaged over a walk of about that many seconds."""
        self._pace = self._walk(max(1000, round(seconds / self._pace)))
        return 1e9 * self._pace

    def _walk(self, steps: int) -> float:
        start = time.perf_counter()
        self._at = _chase(self.next.ctypes.data, self._at, steps)
        return (time.perf_counter() - start) / steps


@dataclass(frozen=True)
class Latencies:
    """The first of `cpus` walks the chains. A probe's value is the median of its samples."""

    cpus: Sequence[int]
    topology: Topology
    samples: int
    sample_seconds: float

    def idle(self, size: int, huge_pages: bool) -> Probe:
        def walk() -> tuple[float, ...]:
            chain = Chain(size, self.topology, huge_pages)
            return tuple(chain.nanoseconds(self.sample_seconds) for _ in range(self.samples))

        with _thread_on(self.cpus[0]) as walker:
            waits = walker.submit(walk).result()
        parameters = {"working_set_bytes": size, "huge_pages": int(huge_pages)}
        return Probe("latency", 1, None, median(waits), "ns", waits, parameters)

    def under_load(self, size: int, load_bytes: int) -> list[Probe]:
        """Measures memory latency as other threads idle, and then read `load_bytes` ever faster."""
        if len(self.cpus) < 2:
            return []
        with contextlib.ExitStack() as stack:
            walker, *others = (stack.enter_context(_thread_on(cpu)) for cpu in self.cpus)
            chain = walker.submit(Chain, size, self.topology, True).result()
            each = load_bytes // len(others)
            huge = each >= pages.huge_page_bytes()  # or 47 threads would take 512 MiB each
            blocks = [other.submit(_pages, each, huge).result() for other in others]

            def sample(pause: int | None) -> tuple[float, float]:
                """Returns the nanoseconds per load, and the other threads' bytes per second."""
                stop, line = ctypes.c_int(0), self.topology.line_bytes
                start = time.perf_counter()
                try:
                    readers = [
                        other.submit(
                            _traffic, b.ctypes.data, b.size, line, pause, ctypes.byref(stop)
                        )
                        for other, b in zip(others, blocks, strict=True)
                        if pause is not None
                    ]
                    wait = walker.submit(chain.nanoseconds, 2 * self.sample_seconds).result()
                finally:
                    stop.value = 1
                seconds = time.perf_counter() - start
                return wait, line * sum(reader.result() for reader in readers) / seconds

            # In rounds, so that drift does not pass for queueing.
            rounds = [[sample(pause) for pause in (None, *PAUSES)] for _ in range(2 * self.samples)]

        probes = []
        for level in zip(*rounds, strict=True):
            waits, loads = zip(*level, strict=True)
            parameters = {"load_mb_per_s": round(median(loads) / 1e6)}
            threads = len(self.cpus)
            probes.append(
                Probe("loaded_latency", threads, None, median(waits), "ns", waits, parameters)
            )
        return probes


def _pages(size: int, huge: bool) -> NDArray[np.uint8]:
    """Allocates pages and touches them on this thread. The system may not grant huge pages."""
    page = pages.huge_page_bytes() if huge else mmap.PAGESIZE
    block = mmap.mmap(-1, size + 2 * page, flags=mmap.MAP_PRIVATE)
    with contextlib.suppress(OSError):
        block.madvise(mmap.MADV_HUGEPAGE if huge else mmap.MADV_NOHUGEPAGE)
    whole = np.frombuffer(block, np.uint8)
    aligned = whole[-whole.ctypes.data % page :][:size]
    aligned[:: mmap.PAGESIZE] = 1
    return aligned


@contextlib.contextmanager
def _thread_on(cpu: int) -> Iterator[ThreadPoolExecutor]:
    with ThreadPoolExecutor(1) as thread:
        thread.submit(os.sched_setaffinity, 0, {cpu}).result()
        yield thread
