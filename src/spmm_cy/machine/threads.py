"""How many cores this process may keep busy."""

import math
import os
from pathlib import Path


def _affinity() -> tuple[int, ...]:
    if hasattr(os, "sched_getaffinity"):
        return tuple(sorted(os.sched_getaffinity(0)))
    return tuple(range(os.cpu_count() or 1))


def cpu_quota(
    membership: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")
) -> int | None:
    """The cores that the tightest CPU quota above this process pays for, or None without one."""
    try:
        groups = [line.split(":", 2) for line in membership.read_text().splitlines()]
    except OSError:
        return None
    quotas = []
    for _, controllers, name in groups:
        if controllers == "":
            mount, files = root, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            mount, files = root / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents):
            try:
                words = " ".join((mount / folder / file).read_text() for file in files).split()
                quota, period = map(int, words)
            except (OSError, ValueError):  # no such file, or "max"
                continue
            if quota > 0:
                quotas.append(math.ceil(quota / period))
    return min(quotas, default=None)


# Taken at import, ahead of the kernels: under OMP_PROC_BIND, loading OpenMP pins this thread.
_CPUS_AT_START = _affinity()


def restore_affinity() -> None:
    """Undoes that pinning, which every thread and process started from here would inherit."""
    if _affinity() != _CPUS_AT_START:
        os.sched_setaffinity(0, _CPUS_AT_START)


def allowed_cpus() -> tuple[int, ...]:
    return _CPUS_AT_START


def usable_cores() -> int:
    """The CPUs of the affinity mask, within the CPU quota."""
    return min(len(_CPUS_AT_START), cpu_quota() or len(_CPUS_AT_START))
