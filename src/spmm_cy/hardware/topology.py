"""The cores, caches and memory of a machine, as the operating system describes them."""

import mmap
import os
import platform
from dataclasses import asdict, dataclass, fields, replace
from functools import cache, cached_property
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
    cpu_id: str = ""  # names the microarchitecture: see cpu_id(). Older records lack it

    @property
    def l1(self) -> Cache:
        return self.caches[0]

    @cached_property
    def private_cache(self) -> Cache | None:
        """What one core has to itself between L1 and the shared cache. The A64FX has nothing."""
        if len(self.caches) < 3:
            return None
        level, core = self.caches[-2], self.l1.shared_by
        return Cache(level.level, level.size_bytes * core // max(level.shared_by, core), core)

    @property
    def core_bytes(self) -> int:
        """The size of the largest cache that a core has to itself."""
        return (self.private_cache or self.l1).size_bytes

    @property
    def llc(self) -> Cache:
        """The shared cache."""
        return self.caches[-1]

    @cached_property
    def all_cpus(self) -> int:
        """The number of logical CPUs. Unlike `cores`, it does not depend on the affinity mask."""
        return sum(map(len, self.numa))

    def domains_used(self, threads: int) -> int:
        """Counts the domains that so many threads fill, one after another and a core each."""
        cpus = threads * self.l1.shared_by
        return min(len(self.numa), -(-cpus * len(self.numa) // self.all_cpus))

    def to_dict(self) -> dict[str, Any]:
        """Also states the role of each cache, and the number of domains."""
        roles = {"l1": self.l1, "private_cache": self.private_cache, "shared_cache": self.llc}
        return asdict(self) | {
            "caches": [asdict(level) for level in self.caches],
            "numa": [list(cpus) for cpus in self.numa],
            **{role: level and asdict(level) for role, level in roles.items()},
            "domains": len(self.numa),
        }

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Self:
        own = {field.name: record[field.name] for field in fields(cls) if field.name in record}
        caches = tuple(Cache(**level) for level in record["caches"])
        numa = tuple(tuple(cpus) for cpus in record["numa"])
        sizes = [size for level in caches for size in (level.size_bytes, level.shared_by)]
        if min(len(caches), sum(map(len, numa)), own["cores"], own["line_bytes"], *sizes) < 1:
            raise ValueError("its topology lacks caches, cores or domains")
        return replace(cls(**own), caches=caches, numa=numa)


A64FX_ID = "0x46-0x001"

# Arm's /proc/cpuinfo has no model name, only an implementer and a part.
ARM_PARTS = {
    A64FX_ID: "Fujitsu A64FX",
    "0x41-0xd0c": "Arm Neoverse N1",
    "0x41-0xd40": "Arm Neoverse V1",
    "0x41-0xd49": "Arm Neoverse N2",
    "0x41-0xd4f": "Arm Neoverse V2",
}

# Line size and caches, for firmware that does not describe them, as on some A64FX nodes.
A64FX = 256, (Cache(1, 64 * KIB, 1), Cache(2, 8192 * KIB, 12))
TYPICAL = 64, (Cache(1, 32 * KIB, 1), Cache(2, 512 * KIB, 1), Cache(3, 8192 * KIB, 4))


@cache
def detect() -> Topology:
    cpuinfo = read_text(Path("/proc/cpuinfo"))
    described = A64FX if cpu_id(cpuinfo) == A64FX_ID else read_caches(SYSTEM / "cpu/cpu0")
    line_bytes, caches = described or TYPICAL
    return Topology(
        cpu=cpu_name(cpuinfo),
        arch=platform.machine(),
        cores=usable_cores(),
        line_bytes=line_bytes,
        page_bytes=mmap.PAGESIZE,
        caches=caches,
        numa=read_numa(SYSTEM / "node") or (tuple(range(os.cpu_count() or 1)),),
        memory_bytes=os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE,
        cpu_id=cpu_id(cpuinfo),
    )


def cpu_id(cpuinfo: str) -> str:
    """Returns vendor, family and model as in "GenuineIntel-6-106", or implementer and part."""
    facts = _first_cpu(cpuinfo)
    keys = "vendor_id", "cpu family", "model", "CPU implementer", "CPU part"
    return "-".join(facts[key] for key in keys if key in facts)


def cpu_name(cpuinfo: str) -> str:
    """Returns a name for people. Nothing is chosen by it."""
    facts = _first_cpu(cpuinfo)
    if "CPU part" in facts:
        unknown = f"Arm implementer {facts.get('CPU implementer', '')} part {facts['CPU part']}"
        return ARM_PARTS.get(cpu_id(cpuinfo), unknown)
    name = " ".join(facts.get("model name", platform.machine()).split())
    if "cpu family" in facts and not any(letter.isdigit() for letter in name):
        # Hypervisors give whole generations one name.
        return f"{name} (family {facts['cpu family']}, model {facts.get('model')})"
    return name


def _first_cpu(cpuinfo: str) -> dict[str, str]:
    pairs = (line.partition(":") for line in cpuinfo.split("\n\n")[0].splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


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
