"""What making a plan costs, and what `spmm` spends on checking A. `advise` weighs these."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import scipy
from scipy.sparse import csr_array

from ..api.conversion import checked_csr
from ..api.plans import plan
from ..hardware.machine import Machine
from ..planner.choice import choose
from ..prediction.predict import problem_of
from ..timing.timer import hand_over, seconds_per_call

Sample = tuple[str, int, int, float]  # what was timed, rows, entries, seconds


def timer(A: csr_array, machine: Machine) -> Callable[[], list[Sample]]:
    """Times the check, and plans for a narrow and a wide product, by the key of their format."""
    problem = problem_of(A, machine)
    calls: dict[str, Callable[[], object]] = {"check": partial(checked_csr, A)}
    for n in (1, 64):
        calls[choose(replace(problem, n=n), machine).format.key] = partial(
            plan, A, n, machine=machine
        )

    def samples() -> list[Sample]:
        hand_over("tuned")
        return [(name, A.shape[0], A.nnz, seconds_per_call(call)) for name, call in calls.items()]

    return samples


def fit(samples: Iterable[list[Sample]]) -> dict[str, list[float]]:
    """Returns the seconds for each call, row and entry, with the least relative error."""
    equations = defaultdict(list)
    for name, rows, entries, seconds in (sample for each in samples for sample in each):
        for key in [name] if name == "check" else [name, "plan"]:
            equations[key].append(np.array([1, rows, entries]) / seconds)
    return {
        name: scipy.optimize.nnls(table, np.ones(len(table)))[0].tolist()
        for name, table in equations.items()
        if len(table) >= 6 or name in ("check", "plan")
    }
