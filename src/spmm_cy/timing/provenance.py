"""Where, when and from what a measurement was made."""

import os
import platform
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from ..hardware import pages
from ..hardware.topology import Topology

# Only these are recorded: results get passed around, and an environment holds secrets.
VARIABLES = (
    "CC",
    "GOMP_SPINCOUNT",
    "KMP_BLOCKTIME",
    "LOADEDMODULES",
    "MKL_ENABLE_INSTRUCTIONS",
    "MKL_THREADING_LAYER",
    "OMP_NUM_THREADS",
    "OMP_PLACES",
    "OMP_PROC_BIND",
    "OMP_WAIT_POLICY",
    "SPMM_CY_ISA",
)


def collect(topology: Topology) -> dict[str, Any]:
    return {
        "topology": topology.to_dict(),
        "pages": pages.policy(),
        "commit": _commit(),
        "started": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "binding": os.environ.get("OMP_PROC_BIND"),
        "environment": {name: os.environ[name] for name in VARIABLES if name in os.environ},
        "slurm_job": os.environ.get("SLURM_JOB_ID"),
        "software": {
            "python": platform.python_version(),
            "numpy": np.__version__,
            "scipy": scipy.__version__,
            "prefix": Path(sys.prefix).name,
        },
    }


def _commit() -> str | None:
    """Returns the commit, marked if it has been edited, or None without git or a checkout."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    try:
        done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    except OSError:
        return None
    return done.stdout.strip() or None
