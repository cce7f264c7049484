"""The system's policy on pages, which decides in which NUMA domain an array ends up."""

from pathlib import Path
from typing import Any

from .topology import read_text

HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage")
NUMA_BALANCING = Path("/proc/sys/kernel/numa_balancing")


def huge_page_bytes() -> int:
    """Returns the huge page size: 2 MiB with 4 KiB pages, but 512 MiB with fx700's 64 KiB."""
    return int(read_text(HUGE_PAGES / "hpage_pmd_size") or 2**21)


def policy() -> dict[str, Any]:
    """Returns the huge-page and NUMA-balancing settings, with None for any that Linux lacks."""
    mode = read_text(HUGE_PAGES / "enabled").partition("[")[2].partition("]")[0]
    balancing = read_text(NUMA_BALANCING)
    return {
        "huge_page_mode": mode or None,
        "huge_page_bytes": huge_page_bytes() if mode else None,
        "numa_balancing": int(balancing) if balancing else None,
    }
