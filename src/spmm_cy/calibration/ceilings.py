"""The ceilings of a machine, from synthetic loops that know nothing of any matrix."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..hardware.machine import Machine, Probe
from ..hardware.quotas import allowed_cpus
from ..hardware.topology import SYSTEM, Topology, cpu_list
from ..kernels import _baselines
from ..kernels.baselines import Build
from ..timing.monitor import Monitor
from ..timing.placement import untouched
from ..timing.timer import repeats_to_fill
from .latency import Latencies

MIB = 2**20
FLOAT = 4
MIN_BYTES = 16384  # holds every chain of a probe at the longest vector length


@dataclass(frozen=True)
class Effort:
    samples: int
    sample_seconds: float
    max_bytes: float  # caps the working set, so that "memory" may in fact be a cache


EFFORTS = {
    "full": Effort(7, 0.04, math.inf),
    "quick": Effort(5, 0.03, math.inf),
    "tiny": Effort(2, 0.001, 4 * MIB),
}
LARGEST_CURVE_BYTES = 1024 * MIB


@dataclass(frozen=True)
class ProbeSpec:
    loop: str  # in kernels/probes/probes.c
    unit: str
    from_memory: bool


PROBES = {
    "triad": ProbeSpec("triad", "GB/s", from_memory=True),
    "fma_peak": ProbeSpec("fma", "GFLOP/s", from_memory=False),
    "bandwidth": ProbeSpec("triad", "GB/s", from_memory=True),
    "read_bandwidth": ProbeSpec("read", "GB/s", from_memory=True),
    "l1_load": ProbeSpec("read", "GB/s", from_memory=False),
}


def measure_ceilings(effort: str, topology: Topology, monitor: Monitor) -> Machine:
    """Runs every probe on pinned threads. A ceiling's value is its best sample."""
    cpus = cores_first(allowed_cpus(), topology)[: topology.cores]
    probes = []
    for name, domain, used in schedule(cpus, topology):
        spec = PROBES[name]
        if spec.from_memory:
            size = int(min(memory_set(topology), EFFORTS[effort].max_bytes)) // len(used)
        else:
            size = topology.l1.size_bytes // 2 // topology.l1.shared_by
        rates = monitor.ceiling(partial(_sample, spec.loop, used, size, EFFORTS[effort]))
        probes.append(Probe(name, len(used), domain, max(rates), spec.unit, rates))
    probes += _curves(cpus, topology, EFFORTS[effort], monitor)

    notes = {"effort": effort, "cpus": cpus}
    return Machine("local", topology, Build.load().simd_isa(), notes, tuple(probes))


def schedule(cpus: list[int], topology: Topology) -> Iterator[tuple[str, int | None, list[int]]]:
    """Yields (probe, domain, CPUs), for doubling thread counts and then each NUMA domain alone."""
    yield "triad", None, cpus[:1]
    counts = sorted({2**power for power in range(len(cpus).bit_length())} | {len(cpus)})
    for name in [name for name in PROBES if name != "triad"]:
        for count in counts:
            yield name, None, cpus[:count]
        for domain, members in enumerate(topology.numa):
            if used := [cpu for cpu in cpus if cpu in members]:
                yield name, domain, used


def cores_first(cpus: Sequence[int], topology: Topology) -> list[int]:
    """Sorts `cpus` by NUMA domain, but with each core's second hardware thread at the end."""

    def rank(cpu: int) -> tuple[int, int, int]:
        file = SYSTEM / f"cpu/cpu{cpu}/topology/thread_siblings_list"
        siblings = cpu_list(file.read_text().strip()) if file.exists() else ()
        domain = next((d for d, members in enumerate(topology.numa) if cpu in members), 0)
        return sum(other < cpu and other in cpus for other in siblings), domain, cpu

    return sorted(cpus, key=rank)


def memory_set(topology: Topology) -> int:
    """Returns a working set that defeats the caches: twice STREAM's rule of four times the LLC."""
    llc = topology.llc
    cached = llc.size_bytes * math.ceil(topology.cores / llc.shared_by)
    return min(max(8 * cached, 256 * MIB), topology.memory_bytes // 8)


def _curves(
    cpus: list[int], topology: Topology, effort: Effort, monitor: Monitor
) -> Iterator[Probe]:
    """Measures bandwidth and latency as the working set doubles, and latency under load."""
    brief = replace(
        effort, samples=min(effort.samples, 3), sample_seconds=effort.sample_seconds / 5
    )
    memory = int(min(memory_set(topology), effort.max_bytes))
    doublings = (min(memory, LARGEST_CURVE_BYTES) // MIN_BYTES).bit_length()
    sizes = [MIN_BYTES << doubling for doubling in range(doublings)]
    for count in sorted({1, len(cpus)}):
        for size in (size for size in sizes if size >= count * MIN_BYTES):
            each = size // count // MIN_BYTES * MIN_BYTES
            rates = monitor.ceiling(partial(_sample, "read", cpus[:count], each, brief))
            parameters = {"working_set_bytes": each * count}
            yield Probe("read_bandwidth", count, None, max(rates), "GB/s", rates, parameters)
    latencies = Latencies(cpus, topology, brief.samples, brief.sample_seconds)
    walks = [partial(latencies.idle, size, huge) for huge in (True, False) for size in sizes]
    yield from (walk.value for walk in monitor.take(walks))
    yield from monitor.ceiling(partial(latencies.under_load, sizes[-1], memory))


def _sample(loop: str, cpus: list[int], bytes_each: int, effort: Effort) -> tuple[float, ...]:
    """Samples the GFLOP/s or GB/s, timed from the first thread's start to the last one's end."""
    build = Build.load()
    count = max(bytes_each // MIN_BYTES, 1) * MIN_BYTES // FLOAT
    block = untouched((len(cpus) * count + MIN_BYTES // FLOAT,), np.float32)
    aligned = block.ctypes.data + -block.ctypes.data % MIN_BYTES
    places = np.array(cpus, np.int32)

    def run(name: str, repeats: int) -> tuple[float, float]:
        """Returns the threads' combined rate, and the seconds that the quickest took."""
        laps = np.zeros((len(cpus), 3))
        function = build.address(f"probe_{name}_{build.simd_isa()}")
        _baselines.probe(
            function, len(cpus), places.ctypes.data, aligned, count, repeats, laps.ctypes.data
        )
        start, end, work = laps.T
        if not work.all():
            raise RuntimeError(
                f"Calibration did not get a thread on each of the CPUs {cpus}. "
                "Unset OMP_THREAD_LIMIT and OMP_DYNAMIC, or ask for fewer threads."
            )
        return float(work.sum() / np.ptp([start, end]) / 1e9), float((end - start).min())

    run("fill", 1)
    repeats = 1
    while (seconds := run(loop, repeats)[1]) < effort.sample_seconds:
        repeats = repeats_to_fill(1.2 * effort.sample_seconds, max(seconds, 1e-6), repeats)
    return tuple(run(loop, repeats)[0] for _ in range(effort.samples))
