"""The cores, caches and memory of a machine, as the operating system describes them."""

import mmap
import os
import platform
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

from .quotas import usable_cores

KIB = 1024
SYSTEM = Path("/sys/devices/system")


@dataclass(frozen=True)
class Cache:
    level: int
    size_bytes: int
    shared_by: int  # logical CPUs


@dataclass(frozen=True)
class Topology:
    cpu: str
    arch: str
    cores: int  # that this process may use
    line_bytes: int
    page_bytes: int
    caches: tuple[Cache, ...]  # data caches, L1 first
    numa: tuple[tuple[int, ...], ...]  # the CPUs of each domain
    memory_bytes: int

    @property
    def l1(self) -> Cache:
        return self.caches[0]

    @property
    def private_cache(self) -> Cache:
        """The largest cache that a core has to itself: L2 on most CPUs, and L1 on the A64FX."""
        return self.caches[-2]

    @property
    def llc(self) -> Cache:
        return self.caches[-1]

    @property
    def all_cpus(self) -> int:
        """The number of logical CPUs. Unlike `cores`, it does not depend on the affinity mask."""
        return sum(map(len, self.numa))

    def to_dict(self) -> dict[str, Any]:
        caches = [asdict(level) for level in self.caches]
        return asdict(self) | {"caches": caches, "numa": [list(cpus) for cpus in self.numa]}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        caches = tuple(Cache(**level) for level in fields["caches"])
        numa = tuple(tuple(cpus) for cpus in fields["numa"])
        return replace(cls(**fields), caches=caches, numa=numa)


# Arm's /proc/cpuinfo has no model name, only an implementer and a part.
ARM_PARTS = {
    ("0x46", "0x001"): "Fujitsu A64FX",
    ("0x41", "0xd0c"): "Arm Neoverse N1",
    ("0x41", "0xd40"): "Arm Neoverse V1",
    ("0x41", "0xd49"): "Arm Neoverse N2",
    ("0x41", "0xd4f"): "Arm Neoverse V2",
}

# Line size and caches, for firmware that does not describe them, as on some A64FX nodes.
A64FX = 256, (Cache(1, 64 * KIB, 1), Cache(2, 8192 * KIB, 12))
TYPICAL = 64, (Cache(1, 32 * KIB, 1), Cache(2, 512 * KIB, 1), Cache(3, 8192 * KIB, 4))


@cache
def detect() -> Topology:
    cpu = cpu_name(read_text(Path("/proc/cpuinfo")))
    line_bytes, caches = A64FX if "A64FX" in cpu else (read_caches(SYSTEM / "cpu/cpu0") or TYPICAL)
    return Topology(
        cpu=cpu,
        arch=platform.machine(),
        cores=usable_cores(),
        line_bytes=line_bytes,
        page_bytes=mmap.PAGESIZE,
        caches=caches,
        numa=read_numa(SYSTEM / "node") or (tuple(range(os.cpu_count() or 1)),),
        memory_bytes=os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE,
    )


def cpu_name(cpuinfo: str) -> str:
    pairs = (line.partition(":") for line in cpuinfo.split("\n\n")[0].splitlines())
    fields = {key.strip(): value.strip() for key, _, value in pairs}
    if "CPU part" in fields:
        part = fields.get("CPU implementer", ""), fields["CPU part"]
        return ARM_PARTS.get(part, f"Arm implementer {part[0]} part {part[1]}")
    name = " ".join(fields.get("model name", platform.machine()).split())
    if "cpu family" in fields and not any(letter.isdigit() for letter in name):
        # Hypervisors give whole generations one name.
        return f"{name} (family {fields['cpu family']}, model {fields.get('model')})"
    return name


def read_caches(cpu: Path) -> tuple[int, tuple[Cache, ...]] | None:
    """Returns the line size and data caches from a CPU's sysfs folder, or None if incomplete."""
    folders = [
        f for f in sorted(cpu.glob("cache/index*")) if read_text(f / "type") != "Instruction"
    ]
    try:
        caches = tuple(
            Cache(
                level=int(read_text(folder / "level")),
                size_bytes=int(read_text(folder / "size").removesuffix("K")) * KIB,
                shared_by=len(cpu_list(read_text(folder / "shared_cpu_list"))) or 1,
            )
            for folder in folders
        )
        line_bytes = int(read_text(folders[0] / "coherency_line_size"))
    except (ValueError, IndexError):
        return None
    complete = len(caches) > 1 and line_bytes and all(level.size_bytes for level in caches)
    return (line_bytes, caches) if complete else None


def read_numa(nodes: Path) -> tuple[tuple[int, ...], ...]:
    domains = (cpu_list(read_text(node / "cpulist")) for node in nodes.glob("node[0-9]*"))
    return tuple(sorted(cpus for cpus in domains if cpus))


def cpu_list(text: str) -> tuple[int, ...]:
    """Parses a Linux CPU list: "0-2,8" becomes (0, 1, 2, 8)."""
    runs = (run.split("-") for run in text.split(",") if run)
    return tuple(cpu for run in runs for cpu in range(int(run[0]), int(run[-1]) + 1))


def read_text(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
