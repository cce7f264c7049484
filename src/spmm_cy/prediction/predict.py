"""The public function `predict`."""

import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..analysis.problem import HALF_TYPES, Problem
from ..api.conversion import checked_csr
from ..core._core import CsrStorage
from ..hardware.machine import Machine, as_machine
from ..kernels.registry import LARGEST, PAPER_KERNELS
from ..planner.choice import analyse, analysed_for_width, for_machine
from .forecast import Prediction, forecast

TYPES = "float32", "float64", *HALF_TYPES


def predict(
    A: Any,
    n: int,
    threads: int | None = None,
    machine: Machine | str | os.PathLike[str] | None = None,
    *,
    kernel: str = "tuned",
    dtype: DTypeLike | None = None,
) -> Prediction:
    """The time of A @ X on a calibrated machine, for an X of `n` columns. Nothing is run.

    `machine` is what `calibrate` gave, or its file, and `threads` defaults to all its cores.
    `kernel` is "tuned", which is the product of `plan(A, machine=machine)`, or one of the papers'.
    `dtype` is the product's: by default that of A with a float32 X, and always float32 for the
    papers' kernels. With "float16" or "bfloat16", X and Y have that type and A has float32.
    """
    machine = as_machine(machine)
    if kernel != "tuned" and kernel not in PAPER_KERNELS:
        raise ValueError(f"The model covers tuned and the papers' kernels, not {kernel!r}.")
    n, threads = whole_number("n", n), threads_on(machine, threads)
    problem_for = analyser(A, machine, for_formats=kernel == "tuned")
    types = TYPES[:1] if kernel in PAPER_KERNELS else TYPES
    if dtype is None:
        dtype = np.float32 if kernel in PAPER_KERNELS else np.result_type(A.dtype, np.float32)
    name = "bfloat16" if str(dtype) == "bfloat16" else np.dtype(dtype).name
    if name not in types:
        raise TypeError(f"{kernel} is predicted in {' or '.join(types)}, not in {name}")
    warn_if_disturbed(machine)
    return forecast(problem_for(n, name), machine, threads, kernel)


def problem_of(A: Any, machine: Machine, for_formats: bool = True) -> Problem:
    """Checks and analyses a SciPy matrix, as a plan does before it knows a width."""
    return analyse(_storage_of(A, machine), for_formats)


def analyser(A: Any, machine: Machine, for_formats: bool = True) -> Callable[[int, str], Problem]:
    """Like `problem_of`. The result takes a width and one of TYPES, and finishes the analysis."""
    csr = _storage_of(A, machine)
    known = analyse(csr, for_formats)

    def problem_for(n: int, dtype: str) -> Problem:
        nonlocal known
        known = known.with_operands(n, dtype)
        known = analysed_for_width(known, machine, lambda: csr) if for_formats else known
        return known

    return problem_for


def _storage_of(A: Any, machine: Machine) -> CsrStorage:
    return for_machine(CsrStorage(*checked_csr(A)), machine)


def warn_if_disturbed(machine: Machine) -> None:
    if machine.disturbance:
        warnings.warn(
            f"The calibration was disturbed: {machine.disturbance}. Its predictions may be far "
            "off. Calibrate again while the machine is idle.",
            RuntimeWarning,
            stacklevel=3,
        )


def threads_on(machine: Machine, threads: int | None) -> int:
    cores = machine.topology.cores
    threads = cores if threads is None else whole_number("threads", threads)
    if threads > cores:
        raise ValueError(f"threads is {threads}, but the machine was calibrated on at most {cores}")
    return threads


def whole_number(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not 1 <= int(value) <= LARGEST:
        raise ValueError(f"{name} must be from 1 to {LARGEST}, not {value}")
    return int(value)
