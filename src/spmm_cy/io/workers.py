"""The threads that read a large file."""

import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


def workers(threads: int) -> Executor:
    """All are started now. If the system refuses one, the caller does the work itself."""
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
