"""How many cores and how much memory this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def cpu_quota(membership: Path = MEMBERSHIP, root: Path = CGROUPS) -> int | None:
    """Returns the tightest CPU quota of this process's cgroups, in cores, or None."""
    files = ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
    limits = _cgroup_limits("cpu", *files, membership, root)
    return min((math.ceil(quota / period) for quota, period in limits), default=None)


def memory_limit(membership: Path = MEMBERSHIP, root: Path = CGROUPS) -> int:
    """Returns the machine's memory or the tightest cgroup limit, whichever is less, in bytes."""
    limits = _cgroup_limits("memory", ["memory.max"], ["memory.limit_in_bytes"], membership, root)
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([machine, *(limit for (limit,) in limits)])


def _cgroup_limits(
    controller: str, v2_files: list[str], v1_files: list[str], membership: Path, root: Path
) -> Iterator[list[int]]:
    """Yields the numbers in those files, for each enclosing cgroup that sets a limit."""
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, name = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        mount, files = (root / controller, v1_files) if controllers else (root, v2_files)
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                words = " ".join((mount / folder / file).read_text() for file in files).split()
                if words and int(words[0]) > 0:
                    yield [int(word) for word in words]


# Taken at import, ahead of the kernels: under OMP_PROC_BIND, loading OpenMP pins this thread.
_CPUS_AT_START = tuple(sorted(os.sched_getaffinity(0)))


def restore_affinity() -> None:
    """Undoes OpenMP's pinning of this thread, which new threads and processes would inherit."""
    if os.sched_getaffinity(0) != set(_CPUS_AT_START):
        os.sched_setaffinity(0, _CPUS_AT_START)


def allowed_cpus() -> tuple[int, ...]:
    return _CPUS_AT_START


def usable_cores() -> int:
    return min(len(_CPUS_AT_START), cpu_quota() or len(_CPUS_AT_START))
