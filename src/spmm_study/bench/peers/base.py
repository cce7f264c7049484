"""What every peer offers."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from scipy.sparse import csr_array

from spmm_cy.hardware.quotas import allowed_cpus
from spmm_study.bench.bound_kernel import BoundKernel
from spmm_study.bench.verification import Array


class PeerAbsent(Exception):
    """The peer is not available here. The message says why."""


class Peer(Protocol):
    note: str  # its version and code path

    def variants(self, n: int) -> tuple[str, ...]:
        """The ways to call it. Each is timed, and the fastest stands for the peer."""

    def bind(self, A: csr_array, X: Array, Y: Array, threads: int, variant: str) -> BoundKernel: ...


def require_x86() -> None:
    if platform.machine() != "x86_64":
        raise PeerAbsent(f"it exists for x86-64 only, and this is {platform.machine()}")


def check_status(status: int, call: str) -> None:
    if status != 0:
        raise RuntimeError(f"{call} failed with status {status}")


@contextmanager
def unpinned() -> Iterator[None]:
    """Unpins this thread while another OpenMP runtime starts, or it would inherit one CPU."""
    pinned = os.sched_getaffinity(0)
    os.sched_setaffinity(0, allowed_cpus())
    try:
        yield
    finally:
        os.sched_setaffinity(0, pinned)
