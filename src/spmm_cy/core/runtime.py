"""What this process runs on: its instruction set and its threads."""

import os
import warnings
from importlib.metadata import version
from typing import Any

from ..hardware.pages import huge_page_bytes
from ..hardware.quotas import cpu_quota, restore_affinity
from ..hardware.topology import detect
from . import _core
from .instruction_sets import ISAS, choose_isa

restore_affinity()
_core.use_isa(choose_isa())
if _core.sve_left_out:
    warnings.warn(
        "This CPU has SVE, but spmm_cy was built by a compiler without arm_sve.h, so it runs on "
        "NEON, far slower. Set CC to GCC 10 or later, or to clang, and install it again.",
        RuntimeWarning,
        stacklevel=1,
    )
if not os.environ.get("OMP_NUM_THREADS"):
    _core.set_thread_ceiling(cpu_quota() or os.cpu_count() or 1)
if len(detect().numa) > 1:
    _confine = os.environ.get("OMP_PROC_BIND", "").strip().lower() != "false"
    _core.set_domains(detect().numa, huge_page_bytes(), _confine)


def info() -> dict[str, Any]:
    """Describe what a product would run on now.

    `isa` is the instruction set in use, and `isas` lists those that both the CPU and this build
    have. `threads` is the default for a large product, and `flags` are the kernels' compiler
    flags."""
    return {
        "version": version("spmm_cy"),
        "isa": _core.current_isa(),
        "isas": list(ISAS),
        "vector_bits": 8 * _core.vector_bytes(),
        "threads": _core.default_threads(),
        "cpu": detect().cpu,
        "compiler": _core.compiler,
        "flags": _core.isa_flags[_core.current_isa()],
    }
