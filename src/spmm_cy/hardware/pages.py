"""The system's policy on pages, which decides in which NUMA domain an array ends up."""

from pathlib import Path
from typing import Any

from .topology import read_text

HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage")
NUMA_BALANCING = Path("/proc/sys/kernel/numa_balancing")


def huge_page_bytes() -> int:
    """2 MiB with pages of 4 KiB, but 512 MiB with pages of 64 KiB, as on fx700."""
    return int(read_text(HUGE_PAGES / "hpage_pmd_size") or 2**21)


def policy() -> dict[str, Any]:
    """None stands for what this kernel lacks."""
    mode = read_text(HUGE_PAGES / "enabled").partition("[")[2].partition("]")[0]
    balancing = read_text(NUMA_BALANCING)
    return {
        "huge_page_mode": mode or None,
        "huge_page_bytes": huge_page_bytes() if mode else None,
        "numa_balancing": int(balancing) if balancing else None,
    }
