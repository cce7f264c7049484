"""Counts events on this process's threads, with Linux's perf_event_open."""

import contextlib
import ctypes
import errno
import math
import os
import platform
import struct
from collections.abc import Callable, Collection
from functools import cache
from typing import NamedTuple

from spmm_cy.timing.timer import thread_ids

SYSTEM_CALLS = {"x86_64": 298, "aarch64": 241}
HARDWARE, SOFTWARE, CACHE, RAW = 0, 1, 3, 4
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


@cache
def why_unavailable(event: Event) -> str | None:
    try:
        os.close(_open(event, thread=0))
    except OSError as error:
        return f"perf_event_open: {REASONS.get(error.errno or 0, error.strerror)}"
    return None


def count(call: Callable[[], object], events: Collection[Event]) -> dict[Event, float]:
    """Counts each event during call(), on all the threads that existed before it.

    An event that never got a register on some thread is left out."""
    with contextlib.ExitStack() as opened:
        files: dict[Event, list[int]] = {event: [] for event in events}
        for thread in thread_ids():
            for event in events:
                with contextlib.suppress(ProcessLookupError):  # it has ended
                    files[event].append(_open(event, thread))
                    opened.callback(os.close, files[event][-1])
        before = {event: sum(map(_read, each)) for event, each in files.items()}
        call()
        counts = {event: sum(map(_read, each)) - before[event] for event, each in files.items()}
    return {event: total for event, total in counts.items() if not math.isnan(total)}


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
    return float(value * wanted / running) if running else math.nan if wanted else 0.0
