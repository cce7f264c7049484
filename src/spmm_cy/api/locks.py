"""A lock that a forked child finds free, though another thread of its parent held it."""

import os
import threading
from weakref import WeakSet


class Lock:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        _alive.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


def _free_all() -> None:
    for lock in _alive:
        lock._lock = threading.RLock()


_alive: WeakSet[Lock] = WeakSet()
os.register_at_fork(after_in_child=_free_all)
