"""Detects other work on this process's cores from Linux's counters, never from timings."""

import contextlib
import math
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from .timer import cpu_seconds, thread_ids

STAT = Path("/proc/stat")
TICK_SECONDS = 1 / os.sysconf("SC_CLK_TCK")  # the unit of /proc/stat


class CpuTime(NamedTuple):
    busy: float
    idle: float
    steal: float


@dataclass(frozen=True)
class Interference:
    """Other work during an interval, on the CPUs that this process's threads may run on."""

    seconds: float
    cpus: int
    run_queue: float  # the longest that one thread was ready, and not running
    steal: float  # the most that the hypervisor kept of one CPU
    other_processes: float  # their CPU time

    def causes(self) -> list[str]:
        """Names the counters that exceed an idle machine's, with slack for their coarse units."""
        rounding = 1.5 * math.sqrt(self.cpus) * TICK_SECONDS  # of a sum over the CPUs
        limits = {
            "run_queue": 0.08 * self.seconds + 0.004,
            "steal": 0.1 * self.seconds + 2 * TICK_SECONDS,
            "other_processes": max(0.2, 0.02 * self.cpus) * self.seconds + rounding,
        }
        return [cause for cause, limit in limits.items() if getattr(self, cause) > limit]


@dataclass(frozen=True)
class Counters:
    """The system's running totals, in seconds."""

    wall: float
    own: float
    waits: dict[int, float]  # by thread
    cpus: dict[int, CpuTime]

    @classmethod
    def read(cls) -> Self:
        waits, ours, threads = {}, set(), thread_ids()
        for thread in threads:
            with contextlib.suppress(OSError):  # it has ended, or the kernel keeps no such count
                ours |= os.sched_getaffinity(thread)
                schedstat = Path(f"/proc/self/task/{thread}/schedstat").read_text()
                waits[thread] = int(schedstat.split()[1]) / 1e9
        cpus = {cpu: times for cpu, times in _cpu_times().items() if cpu in ours}
        cpu_seconds(threads)  # which brings the process's clock up to date with each of them
        return cls(time.monotonic(), time.process_time(), waits, cpus)

    def since(self, before: Self) -> Interference:
        seconds = self.wall - before.wall
        spent = [
            CpuTime(*(now - then for now, then in zip(times, before.cpus[cpu], strict=True)))
            for cpu, times in self.cpus.items()
            if cpu in before.cpus
        ]
        # Busy time is sampled at ticks, and some sandboxes count no idle time: both have to agree.
        used = min(sum(cpu.busy for cpu in spent), sum(seconds - c.idle - c.steal for c in spent))
        waits = (total - before.waits.get(thread, 0) for thread, total in self.waits.items())
        return Interference(
            seconds,
            cpus=len(spent),
            run_queue=max(waits, default=0),
            steal=max((cpu.steal for cpu in spent), default=0),
            other_processes=max(used - (self.own - before.own), 0),
        )


def _cpu_times() -> dict[int, CpuTime]:
    times = {}
    for name, *fields in map(str.split, STAT.read_text().splitlines()):
        if name.startswith("cpu") and name != "cpu":
            seconds = (int(ticks) * TICK_SECONDS for ticks in fields[:8])
            user, nice, system, idle, iowait, irq, softirq, steal = seconds
            busy = user + nice + system + irq + softirq
            times[int(name[3:])] = CpuTime(busy, idle + iowait, steal)
    return times
