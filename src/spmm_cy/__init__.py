"""Fast sparse x dense products on CPUs."""

# This import comes first: it records the affinity mask, which loading OpenMP may narrow.
from .hardware import quotas as _threads  # noqa: F401

# isort: split
from .api.accelerated import accelerate
from .api.oneshot import spmm
from .api.plans import Plan, plan
from .api.sddmm import sddmm
from .calibration import calibrate
from .core.runtime import info
from .hardware.machine import Machine
from .io import read_matrix
from .prediction.predict import predict

__all__ = [
    "Machine",
    "Plan",
    "accelerate",
    "calibrate",
    "info",
    "plan",
    "predict",
    "read_matrix",
    "sddmm",
    "spmm",
]
