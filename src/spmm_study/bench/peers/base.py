"""What every peer offers."""

import os
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray
from scipy.sparse import csr_array

from spmm_cy.hardware.quotas import allowed_cpus

Dense = NDArray[Any]


class PeerAbsent(Exception):
    """The peer cannot be had here; the message says why."""


@dataclass(frozen=True)
class Bound:
    """One product, set up: `run` does nothing but multiply."""

    run: Callable[[], object]
    result: Callable[[], Dense]
    close: Callable[[], object] = lambda: None
    # A peer has one thread count for the whole process. This sets it to this product's again.
    resume: Callable[[], object] = lambda: None


class Peer(Protocol):
    note: str  # its version and code path
    threaded: bool

    def variants(self, n: int) -> tuple[str, ...]:
        """The ways to call it. Each is timed, and the fastest stands for the peer."""

    def bind(self, A: csr_array, X: Dense, Y: Dense, threads: int, variant: str) -> Bound: ...


def require_x86() -> None:
    if platform.machine() != "x86_64":
        raise PeerAbsent(f"it exists for x86-64 only, and this is {platform.machine()}")


def succeed(status: int, call: str) -> None:
    if status != 0:
        raise RuntimeError(f"{call} failed with status {status}")


@contextmanager
def unpinned() -> Iterator[None]:
    """For starting another OpenMP runtime, which would inherit our one pinned CPU."""
    pinned = os.sched_getaffinity(0)
    os.sched_setaffinity(0, allowed_cpus())
    try:
        yield
    finally:
        os.sched_setaffinity(0, pinned)
