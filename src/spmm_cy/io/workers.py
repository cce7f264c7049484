"""The threads that read a large file."""

import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


def workers(threads: int) -> Executor:
    """Starts every thread at once. If the system refuses one, tasks run in the caller instead."""
    pool, all_started = ThreadPoolExecutor(threads), threading.Event()
    try:
        for _ in range(threads):
            pool.submit(all_started.wait)
    except RuntimeError:
        pool.shutdown(wait=False)
        return InCaller()
    finally:
        all_started.set()
    return pool


class InCaller(Executor):
    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        done: Future[Result] = Future()
        done.set_result(fn(*args, **kwargs))
        return done
