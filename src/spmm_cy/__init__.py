"""Fast sparse x dense products on CPUs."""

# First: it notes the affinity mask, which loading OpenMP may narrow.
from .machine import threads as _threads  # noqa: F401

# isort: split
from .advice.prediction import calibrate, predict
from .machine.record import Machine
from .matrices.reading import read_matrix
from .product.oneshot import spmm
from .product.plans import Plan, plan
from .product.runtime import info

__all__ = ["Machine", "Plan", "calibrate", "info", "plan", "predict", "read_matrix", "spmm"]
