"""Cache and TLB misses of this process's threads, from Linux's perf_event_open."""

import contextlib
import ctypes
import errno
import os
import platform
import struct
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from spmm_cy.timing.timer import thread_ids

SYSTEM_CALLS = {"x86_64": 298, "aarch64": 241}
HARDWARE, SOFTWARE, CACHE = 0, 1, 3
USER_SPACE_ONLY = 1 << 5 | 1 << 6  # exclude_kernel and exclude_hv, which need no privilege
WITH_TIMES = 3  # how long the counter was wanted, and how long it had the hardware
CLOSE_ON_EXEC = 8

FORBIDDEN = "not permitted, by kernel.perf_event_paranoid or a container's seccomp filter"
NO_COUNTER = "this CPU, or its hypervisor, offers no such counter"
REASONS = {
    errno.EPERM: FORBIDDEN,
    errno.EACCES: FORBIDDEN,
    errno.ENOENT: NO_COUNTER,
    errno.ENODEV: NO_COUNTER,
    errno.EOPNOTSUPP: NO_COUNTER,
    errno.ENOSYS: "this system lacks the call, or a container hides it",
}


class Event(NamedTuple):
    type: int
    config: int


EVENTS = {
    "cache_misses": Event(HARDWARE, 3),  # on most CPUs, of the last-level cache
    "tlb_misses": Event(CACHE, 3 | 1 << 16),  # the data TLB, on reads
}


@cache
def why_unavailable(event: Event) -> str | None:
    try:
        os.close(_open(event, thread=0))
    except OSError as error:
        return f"perf_event_open: {REASONS.get(error.errno or 0, error.strerror)}"
    return None


def count(call: Callable[[], object], events: Mapping[str, Event]) -> dict[str, float]:
    """Counts each event during call(), on all the threads that existed before it."""
    with contextlib.ExitStack() as opened:
        files: dict[str, list[int]] = {name: [] for name in events}
        for thread in thread_ids():
            for name, event in events.items():
                with contextlib.suppress(ProcessLookupError):  # it has ended
                    files[name].append(_open(event, thread))
                    opened.callback(os.close, files[name][-1])
        before = {name: sum(map(_read, each)) for name, each in files.items()}
        call()
        return {name: sum(map(_read, each)) - before[name] for name, each in files.items()}


def _open(event: Event, thread: int) -> int:
    if platform.machine() not in SYSTEM_CALLS:
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    # The first and shortest version of struct perf_event_attr, which every kernel takes.
    attributes = struct.pack(
        "IIQ16xQQ16x", event.type, 64, event.config, WITH_TIMES, USER_SPACE_ONLY
    )
    any_cpu = no_group = -1
    number, *rest = map(
        ctypes.c_long, (SYSTEM_CALLS[platform.machine()], thread, any_cpu, no_group, CLOSE_ON_EXEC)
    )
    file: int = ctypes.CDLL(None, use_errno=True).syscall(number, attributes, *rest)
    if file < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return file


def _read(file: int) -> float:
    """Returns the count, scaled up if the counter was multiplexed with others."""
    value, wanted, running = struct.unpack("3Q", os.read(file, 24))
    return float(value * wanted / running) if running else 0.0
