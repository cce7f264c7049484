"""The public functions `calibrate` and `predict`."""

import os
import warnings
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..api.conversion import checked_csr
from ..hardware.machine import Machine
from ..hardware.topology import detect
from ..kernels.registry import LARGEST, PAPER_KERNELS
from .profile import Profile
from .time_model import Prediction, forecast

EFFORTS = ("full", "quick", "tiny")


def calibrate(*, effort: str = "full") -> Machine:
    """Measures this machine on synthetic probes, for `predict`. Keep it idle meanwhile.

    The effort "full" takes over a minute, "quick" half a minute, and "tiny" is for tests. The
    probes run in a child process, so the caller's threads and affinity stay as they are.
    What other work disturbs is taken again. If too much of it stays disturbed, this warns.
    """
    from ..timing import monitor  # imported late, to keep `import spmm_cy` fast
    from .calibration.machine import measure_machine

    if effort not in EFFORTS:
        raise ValueError(f"The effort {effort!r} is none of: {', '.join(EFFORTS)}.")
    budget = 0 if effort == "tiny" else monitor.RETAKE_BUDGET
    machine = measure_machine("local", detect(), effort, {}, budget)
    warn_if_disturbed(machine)
    return machine


def warn_if_disturbed(machine: Machine) -> None:
    if machine.disturbance:
        warnings.warn(
            f"The calibration was disturbed: {machine.disturbance}. Its predictions may be far "
            "off. Calibrate again while the machine is idle.",
            RuntimeWarning,
            stacklevel=3,
        )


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
    `kernel` is "tuned", which is a plan's product, or one of the papers'. `dtype` is the
    product's: by default that of A with a float32 X, and always float32 for the papers' kernels.
    """
    if isinstance(machine, str | os.PathLike):
        machine = Machine.load(os.fspath(machine))
    if not isinstance(machine, Machine):
        raise TypeError("machine must be what spmm_cy.calibrate() gave, or the path of its file")
    n, threads = whole_number("n", n), threads_on(machine, threads)
    csr = checked_csr(A)
    types = ["float32"] if kernel in PAPER_KERNELS else ["float32", "float64"]
    if dtype is None:
        dtype = np.float32 if kernel in PAPER_KERNELS else np.result_type(A.dtype, np.float32)
    if np.dtype(dtype).name not in types:
        raise TypeError(f"{kernel} is predicted in {' or '.join(types)}, not in {np.dtype(dtype)}")
    warn_if_disturbed(machine)
    profile = Profile.of(csr.to_scipy())
    return forecast(profile, machine, n=n, threads=threads, kernel=kernel, dtype=dtype)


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
