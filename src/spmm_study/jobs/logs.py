"""What a job tells its log and the terminal."""

import contextlib
import sys
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from spmm_cy.timing.pinned import end_with_parent

PROGRESS_SECONDS = 15


@contextlib.contextmanager
def job(log: str) -> Iterator[Path]:
    """Wraps a job. If it fails, the terminal gets the message and the log gets the traceback."""
    end_with_parent()
    path = Path(log)
    path.write_text("")
    try:
        yield path
    except (ValueError, RuntimeError, OSError, MemoryError) as error:
        with path.open("a") as stream:
            traceback.print_exc(file=stream)
        sys.exit(f"\nError: {error}\n")


def write(log: Path, line: str, *, echo: bool = True) -> None:
    with log.open("a") as stream:
        print(line, file=stream)
    if echo:
        print(line, file=sys.stderr, flush=True)


@dataclass
class Progress:
    """Called with the steps done and their total; prints every few seconds."""

    log: Path
    label: str
    started: float = field(default_factory=time.monotonic)
    printed: float = 0.0  # seconds after the start

    def __call__(self, done: int, total: int) -> None:
        elapsed = time.monotonic() - self.started
        due = elapsed - self.printed >= PROGRESS_SECONDS
        if due or done in (1, total):
            line = f"{self.label}: {done / total:.0%} ({done} of {total} steps) in {elapsed:.0f} s"
            write(self.log, line, echo=due)
            self.printed = elapsed
