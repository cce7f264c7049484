"""Result files for the shipped studies' real grids, with made-up timings that a test can steer."""

import contextlib
import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import yaml

from spmm_cy.analysis.statistics import describe, stratum
from spmm_cy.generators import generate
from spmm_cy.hardware.machine import Machine, Probe
from spmm_cy.hardware.topology import Cache, Topology
from spmm_cy.kernels.registry import KERNELS
from spmm_study.config.study import Study
from spmm_study.report.claims.claim_set import ClaimSet
from spmm_study.report.predictions import POINT, write_forecasts
from spmm_study.report.results import Results

ROOT = Path(__file__).resolve().parents[2]
CLAIMS = ClaimSet.load(ROOT / "config/claims.yaml")
KIB, MIB = 2**10, 2**20

LAPTOP = Topology(
    "Example CPU 7", "x86_64", 2, 64, 4096,
    (Cache(1, 48 * KIB, 1), Cache(3, 32 * MIB, 2)), ((0, 1),), 8192 * MIB,
)  # fmt: skip
FX700 = Topology(
    "Fujitsu A64FX", "aarch64", 48, 256, 65536, (Cache(1, 64 * KIB, 1), Cache(2, 8 * MIB, 12)),
    tuple(tuple(range(first, first + 12)) for first in range(0, 48, 12)), 32768 * MIB,
)  # fmt: skip

HOSTILE = [
    "=HYPERLINK(1)",
    "<script>alert(1)</script>",
    r"$\frac{cost$, 5%",
    "-a, b;=c.v2",
    "a very long name " * 6,
    "NA",
    "行列",
]

# What one thread gets from each probe.
PROBES = {"fma_peak": 40.0, "bandwidth": 5.0, "read_bandwidth": 6.0, "l1_load": 100.0}
SPEEDS = {
    "autotuned": 3.1,
    "tuned": 3.0,
    "tuned_oneshot": 2.0,
    "mkl": 1.5,
    "aocl": 1.2,
    "graphblas": 0.5,
}


def plausible_gflops(point):
    """Grows with width and threads, and differs a little with every setting."""
    threads = 1 if point["kernel"] == "scipy" else point["threads"]
    variation = sum(map(ord, str([point[key] for key in ("matrix", "kernel", "knobs", "build")])))
    rate = 2 * threads**0.9 * point["n"] / (point["n"] + 10) * SPEEDS.get(point["kernel"], 1)
    return rate * (1 + variation % 17 / 20) / (3 if point["build"] == "novec" else 1)


def machine(platform, topology):
    counts = [t for t in (1, 2, 4, 8, 16, 32, 48) if t <= topology.cores]
    found = [("triad", 1, None, 7.0)]
    found += [(name, t, None, t * one) for name, one in PROBES.items() for t in counts]
    if len(topology.numa) > 1:
        found += [("bandwidth", 12, domain, 66.0 + domain) for domain in range(len(topology.numa))]
    probes = tuple(
        Probe(name, t, domain, value, "GFLOP/s" if "fma" in name else "GB/s", (0.95 * value, value))
        for name, t, domain, value in found
    )
    for size, rate in (2**14, 100.0), (2**20, 50.0), (2**28, 6.0):
        at = {"working_set_bytes": size}
        for t in sorted({1, topology.cores}):
            every = {"working_set_bytes": t * size}
            probes += (Probe("read_bandwidth", t, None, t * rate, "GB/s", (t * rate,), every),)
        probes += (Probe("latency", 1, None, 600 / rate, "ns", (9,), at | {"huge_pages": 1}),)
    for load, wait in (0, 100.0), (4000, 120.0):
        probes += (Probe("loaded_latency", 2, None, wait, "ns", (wait,), {"load_mb_per_s": load}),)
    return Machine(platform, topology, "avx2", {}, probes)


def write_study(folder, name, platforms, users=(), gflops=plausible_gflops, noise=0.03, only=None):
    """Writes what the timing rules would leave in `folder`, and returns it loaded."""
    study, rng = _study(name), np.random.default_rng(0)
    for platform, topology in platforms.items():
        at = folder / platform
        for variant in ["package", *study.variants]:
            build = {"variant": variant, "compiler": "gcc 12", "flags": "-O3", "isa": "avx2"}
            counted = {"vector_instructions": 0 if variant == "novec" else 8}
            _write(at / f"builds/{variant}/build.json", build | counted)
        machine(platform, topology).save(at / "machine.json")
        for experiment in study.experiments.values():
            if only is None or experiment.name in only:
                plan = {"platform": platform} | _plan(study, experiment, topology.cores, users)
                _write(at / f"plans/{experiment.name}.json", plan)
                timed = _timed(plan, experiment.rounds, topology, gflops, noise, rng)
                _write(at / f"samples/{experiment.name}.json", timed)
    planned, machines = folder.glob("*/plans/*"), folder.glob("*/machine.json")
    write_forecasts(Results.load(point_lists=planned, machines=machines), folder / "forecasts")
    return load(folder)


def inputs_of(figure, folder):
    """No more than the figure's rule is given."""
    results = Results.load(
        samples=_samples(folder, figure.experiments),
        machines=sorted(folder.glob("*/machine.json")) if "machines" in figure.reads else [],
    )
    if "forecasts" in figure.reads:  # the made-up calibration has no costs for the time model
        results = with_forecasts(results, lambda point: 1 + point["n"] % 5 / 9)
    return replace(results, claims=CLAIMS) if "claims" in figure.reads else results


def load(folder, experiments=("*",)):
    results = Results.load(
        samples=_samples(folder, experiments),
        machines=sorted(folder.glob("*/machine.json")),
        builds=sorted(folder.glob("*/builds/*/build.json")),
        forecasts=[folder / "forecasts"],
    )
    return replace(results, claims=CLAIMS)


def with_forecasts(results, slower, spread=1.05):
    """`stratum` says slower(point) times the measured time, and the published model twice it."""
    forecasts = []
    for point in results.points.to_dict("records"):
        seconds = point["seconds"] * slower(point)
        loads = point["nnz"] * (8 + 4 * point["n"])
        details = {"low": seconds / spread, "high": seconds * spread, "bottleneck": "memory"}
        forecasts.append(
            {key: point[key] for key in [*POINT, "knobs"]}
            | {"seconds": {"stratum": seconds, "stratum_published": 2 * point["seconds"]}}
            | {"stratum": details | {"gflops": point["gflops"] / slower(point)}}
            | {"traffic": {"L1": loads, "L2": loads / 2, "memory": loads / 10}}
        )
    return replace(results, forecasts=forecasts)


def _samples(folder, experiments):
    return [file for name in experiments for file in sorted(folder.glob(f"*/samples/{name}.json"))]


@cache
def _study(name):
    config = yaml.safe_load((ROOT / "config/config.yaml").read_text()) | {"study": name}
    with contextlib.chdir(ROOT):
        return Study(config, on_cluster=True)


@cache
def _statistics(study, key):
    """Those of a small draw, scaled up."""
    matrix = study.matrices[key]
    rows = matrix.parameters["rows"]
    small = min(rows, 5000)
    A = generate(matrix.family, seed=matrix.seed, **matrix.parameters | {"rows": small})
    found = describe(stratum(A, matrix.stratum) if matrix.stratum else A)
    sizes = [name for name in found if name.startswith(("rows", "cols", "nnz"))]
    return found | {name: found[name] * rows // small for name in sizes} | matrix.label()


def _plan(study, experiment, cores, users):
    matrices = {key: _statistics(study, key) for key in experiment.values("matrix")}
    points = [
        point.case._asdict()
        | {"kernel": point.kernel, "build": point.build, "knobs": dict(point.knobs)}
        | {"matrix": matrices[point.case.matrix]["name"]}
        | {"seed": matrices[point.case.matrix]["seed"]}
        for point in experiment.points(cores)
    ]
    if experiment.name.startswith(("peers", "width")):
        like = [point for point in points if point["matrix"] == "uniform"]
        for name in users:
            matrices[name] = matrices["uniform"] | {"name": name, "seed": None, "family": "file"}
            points += [point | {"matrix": name, "seed": None} for point in like]
    return {"experiment": experiment.name, "matrices": matrices, "points": points}


def _timed(plan, rounds, topology, gflops, noise, rng):
    absent = ["mkl", "aocl"] if topology.arch == "aarch64" else []
    kernels = {point["kernel"] for point in plan["points"]}
    timed = [
        point | {"control": False, "knobs": point["knobs"] | variant}
        for point in plan["points"]
        for variant in _variants(point["kernel"])
        if point["kernel"] not in absent
    ]
    control = {"matrix": "control", "kernel": "reference", "knobs": {}, "control": True}
    matrices = plan["matrices"] | {"control": next(iter(plan["matrices"].values()))}
    points = []
    for point in [*timed, timed[0] | control]:
        flops = 2 * matrices[point["matrix"]]["nnz"] * point["n"]
        seconds = flops / gflops(point | {"experiment": plan["experiment"]}) / 1e9
        points.append(
            point
            | {"isa": "avx2", "team": point["threads"], "max_abs_error": 1e-6, "repeats": 3}
            | {"checksum": 5.0, "checksums": [5.0] * rounds, "reference_difference": 0.0}
            | {"setup_seconds": 0.01, "plan_bytes": 10**6 if point["kernel"] == "tuned" else None}
            | {"busy_cores": 1.9, "page_faults": 0, "context_switches": 1}
            | {"seconds": list(seconds * rng.lognormal(0, noise, rounds))}
        )
    notes = {"mkl": "MKL 2026; on this AMD processor it runs its generic code", "scipy": "SciPy 1"}
    peers = {name: note for name, note in notes.items() if name in kernels - set(absent)}
    return plan | {
        "matrices": matrices,
        "points": points,
        "provenance": {"topology": topology.to_dict(), "commit": "abc", "peers": peers},
        "notices": [
            {"kind": "absent", "subject": name, "reason": "it is for x86 only"}
            for name in absent
            if name in kernels
        ],
    }


def _variants(kernel):
    if kernel in KERNELS:
        return [{}]
    return [{"variant": name} for name in ["plain", "optimized"][: 2 if kernel == "mkl" else 1]]


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"format": 1} | content))
