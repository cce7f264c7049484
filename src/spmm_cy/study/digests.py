"""Which sources a job's result depends on, as digests for Snakemake to compare.

By content and not by date, so that switching branches and back costs no cluster hours.
"""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from ..kernels.registry import KERNELS, PAPER_KERNELS

SOURCES = Path("src/spmm_cy")
SUFFIXES = (".py", ".pyx", ".pxd", ".pxi", ".c", ".h", ".build")

GENERATORS = ("matrices/generators.py", "matrices/statistics.py")
LIBRARY = (
    *("kernels/isa/*", "kernels/tuned/**/*", "kernels/buffers.py"),
    *("matrices/*reuse.*", "planning/**/*", "product/**/*"),
)
READERS = (
    "matrices/reading/*",
    "matrices/*scanner*",
    "matrices/scanner/*",
    "matrices/_rows.*",
    *GENERATORS,
)
PROFILE = ("matrices/profile.py", "matrices/*reuse.*")
BUILDER = ("measure/builds.py", "kernels/papers/*.h")
PROBES = (
    "kernels/isa/*",
    "kernels/probes/*",
    "kernels/_baselines.pyx",
    "measure/calibration.py",
    "measure/latency.py",
)
HARNESS = tuple(
    f"measure/{name}.py"
    for name in ("contenders", "oracle", "placement", "sweep", "timer", "single_runs", "counters")
)
DISTRIBUTIONS = {"scipy": "scipy", "mkl": "mkl", "aocl": "aoclda", "graphblas": "python-graphblas"}


@cache
def of(*patterns: str) -> str:
    files = {file for pattern in patterns for file in SOURCES.glob(pattern)}
    digest = hashlib.sha256()
    for file in sorted(file for file in files if file.suffix in SUFFIXES):
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:16]


def of_value(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def of_build() -> str:
    return of(*BUILDER, "kernels/papers/*", "kernels/isa/*", "kernels/registry.py")


def of_calibration() -> str:
    """It times the kernels, and fits the time model's terms to them."""
    model = (f"models/{name}.py" for name in ("demands", "queueing", "stratum", "fitting"))
    kernels = ("kernels/papers/*", "measure/kernel_costs.py", "measure/probe_*.py")
    return of(*PROBES, *LIBRARY, *PROFILE, *kernels, *model)


def of_kernels(names: Iterable[str]) -> dict[str, str]:
    return {name: _of_kernel(name) for name in names}


def _of_kernel(name: str) -> str:
    if name in PAPER_KERNELS:
        vocabulary = ["kernels/isa/*"] if KERNELS[name].uses_vocabulary else []
        return of(f"kernels/papers/{name}.c", "kernels/*baselines.*", *BUILDER, *vocabulary)
    if name in KERNELS:
        return of(*LIBRARY)
    try:
        version = metadata.version(DISTRIBUTIONS.get(name, name))
    except metadata.PackageNotFoundError:
        version = "absent"
    return f"{of('measure/peers/*')} {version}"
