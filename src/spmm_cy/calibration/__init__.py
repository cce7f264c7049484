"""Measures a machine on synthetic probes: its ceilings, and the time model's coefficients."""

from ..hardware.machine import Machine
from ..hardware.topology import detect
from ..prediction.predict import warn_if_disturbed

EFFORTS = ("full", "quick", "tiny")


def calibrate(*, effort: str = "full") -> Machine:
    """Measures this machine on synthetic probes, for `predict` and `plan`. Keep it idle.

    The effort "full" takes over a minute, "quick" half a minute, and "tiny" is for tests. The
    probes run in a child process, so the caller's threads and affinity stay as they are.
    What other work disturbs is taken again. If too much of it stays disturbed, this warns.
    """
    from ..timing import monitor  # imported late, to keep `import spmm_cy` fast
    from .machine import measure_machine

    if effort not in EFFORTS:
        raise ValueError(f"The effort {effort!r} is none of: {', '.join(EFFORTS)}.")
    budget = 0 if effort == "tiny" else monitor.RETAKE_BUDGET
    machine = measure_machine("local", detect(), effort, {}, budget)
    warn_if_disturbed(machine)
    return machine
