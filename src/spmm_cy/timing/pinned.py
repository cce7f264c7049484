"""Calls a function in a new process whose OpenMP threads are pinned.

OpenMP reads its binding once, as it loads, and importing this package loads it. So each binding
takes a process of its own.
"""

import ctypes
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ..core import _core
from ..hardware.quotas import allowed_cpus

Result = TypeVar("Result")

PR_SET_PDEATHSIG = 1
# Each of these would overrule the binding or the thread count that the results state.
OVERRULING = ("GOMP_CPU_AFFINITY", "KMP_AFFINITY", "OMP_DYNAMIC", "OMP_THREAD_LIMIT")


class EndedEarly(RuntimeError):
    """The process crashed, or was killed."""


def call(function: Callable[[], Result], binding: str, cores: int) -> Result:
    """Returns function(), or raises its exception. The function and its outcome must pickle."""
    environment = {name: value for name, value in os.environ.items() if name not in OVERRULING}
    environment.setdefault("KMP_BLOCKTIME", "5")  # LLVM's and Intel's threads spin 200 ms otherwise
    environment |= {
        "OMP_PROC_BIND": binding,
        "OMP_PLACES": "cores",
        "OMP_NUM_THREADS": str(cores),
        "OPENBLAS_NUM_THREADS": "1",
    }
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder, "call.pickle")
        exchange.write_bytes(pickle.dumps(function))
        # This thread may be pinned to one CPU, and the child would inherit that.
        serve = f"import os; os.sched_setaffinity(0, {allowed_cpus()}); "
        serve += f"import {__name__} as pinned; pinned.serve()"
        status = subprocess.call([sys.executable, "-c", serve, exchange], env=environment)
        if status:
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            hint = ", which mostly means that memory ran out" if status == -signal.SIGKILL else ""
            raise EndedEarly(f"The timing process ended early: {how}{hint}")
        result: Result = pickle.loads(exchange.read_bytes())
    if isinstance(result, Exception):
        raise result
    return result


def serve() -> None:
    """Runs the pickled function in the child process that `call` starts."""
    end_with_parent()
    _core.pin_caller()  # as thread 0, which importing the package leaves unpinned
    exchange = Path(sys.argv[1])
    try:
        result = pickle.loads(exchange.read_bytes())()
    except Exception as error:
        error.add_note(traceback.format_exc())
        result = error
    exchange.write_bytes(pickle.dumps(result))


def end_with_parent() -> None:
    """Has Linux kill this process with its parent, or an orphan would disturb the next run."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
