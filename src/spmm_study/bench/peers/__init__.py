"""The libraries that `tuned` is measured against, each called in the ways that suit it best."""

from collections.abc import Callable
from functools import cache

from spmm_study.bench.peers.aocl import Aocl
from spmm_study.bench.peers.base import Peer, PeerAbsent
from spmm_study.bench.peers.graphblas import GraphBlas
from spmm_study.bench.peers.mkl import Mkl
from spmm_study.bench.peers.scipy import Scipy

__all__ = ["PEERS", "Peer", "PeerAbsent", "load"]

PEERS: dict[str, Callable[[], Peer]] = {
    "scipy": Scipy,
    "mkl": Mkl,
    "aocl": Aocl,
    "graphblas": GraphBlas,
}


@cache
def load(name: str) -> Peer:
    """Loads the peer of that name, or raises PeerAbsent with the reason."""
    try:
        return PEERS[name]()
    except (OSError, AttributeError) as error:  # what ctypes raises for a library or a symbol
        raise PeerAbsent(f"it is installed but does not load: {error}") from error
