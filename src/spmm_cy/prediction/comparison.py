"""A plan against what a user might do instead: SciPy, a dense product, or `spmm` with no plan."""

import contextlib
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..analysis.problem import Problem
from ..api.plans import plan
from ..hardware.machine import Machine
from ..perfmodel.time_model import Work, model_of
from ..planner.choice import choose
from ..planner.costs import access_of, seconds_of
from .forecast import SCIPY, row_loop


def compare(A: csr_array, problem: Problem, machine: Machine, threads: int) -> dict[str, Any]:
    """Returns fields of the advice. A value is None if the calibration cannot give it."""
    schedule, one_shot = (choose(p, machine) for p in (problem, replace(problem, profile=None)))
    planned, unplanned = seconds_of([schedule, one_shot], problem, machine, threads)
    setting, access = row_loop(problem, SCIPY, 1)
    scipy = model_of(machine).seconds(Work.of(problem, access, machine.topology), setting)
    dense = _dense_seconds(problem, machine, threads)

    planning, pays = None, dict[str, int | None](scipy=None, spmm=None)
    if setup := machine.kernels.get("setup"):
        size = 1, problem.rows, problem.nnz
        planning = float(np.dot(setup.get(schedule.format.key, setup["plan"]), size))
        others = {"scipy": scipy, "spmm": unplanned + float(np.dot(setup["check"], size))}
        pays |= {k: ceil(planning / (t - planned)) for k, t in others.items() if t > planned}

    access = access_of(schedule, problem, machine, threads)
    copies = ceil(access.threads / access.readers) if access.packings else 0
    return {
        "speedup": {"scipy": scipy / planned, "dense": dense and dense / planned},
        "bytes": {
            "plan": plan(A.astype(problem.dtype, copy=False), problem.n, machine=machine).nbytes,
            "x_and_y": (problem.cols + problem.rows) * problem.row_bytes,
            "scratch": copies * problem.cols * schedule.panel * problem.itemsize,
            "dense": problem.rows * problem.cols * problem.itemsize,
        },
        "plan_seconds": planning,
        "plan_pays_after": pays,
    }


def _dense_seconds(problem: Problem, machine: Machine, threads: int) -> float | None:
    """The roofline, which no BLAS beats: the FMA peak, or reading A from wherever it fits."""
    size = problem.rows * problem.cols * problem.itemsize
    with contextlib.suppress(KeyError):
        rates = [machine.value("read_bandwidth", threads)] + [
            machine.value(probe.probe, threads, **probe.parameters)
            for probe in machine.probes
            if probe.probe == "read_bandwidth"
            and probe.parameters.get("working_set_bytes", 0) >= size
        ]
        peak = machine.value("fma_peak", threads) * 4 / problem.itemsize
        return 1e-9 * max(2 * problem.rows * problem.cols * problem.n / peak, size / max(rates))
    return None
