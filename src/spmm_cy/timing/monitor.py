"""Takes measurements, and takes them again if the machine was disturbed meanwhile.

The evidence is the system's counters and the control point, never the measurement's own value:
keeping only the fast ones would flatter every result.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any, Generic, TypeVar

from .interference import Counters

Value = TypeVar("Value")

# A round is judged in windows, since a long one would never fit between two bursts.
WINDOW_SECONDS = 0.2
RETAKE_BUDGET = 1.5  # time allowed for waiting and retaking, as a multiple of the quiet time
MIN_BUDGET_SECONDS = 15  # a shorter job counts as this long, so that it too outlasts a burst
# The control point: one fixed product in every round, large enough to feel the memory system.
CONTROL_MATRIX: dict[str, Any] = {"generator": "uniform", "rows": 100_000, "per_row": 4, "seed": 0}
CONTROL_WIDTH = 64
SLOW_CONTROL = 2  # times its usual time
MAX_DISTURBED_SHARE = 0.05  # a job that is disturbed for less of its time counts as quiet

CAUSES = {
    "other_processes": "other processes used its cores",
    "run_queue": "its threads waited for a core",
    "steal": "the hypervisor took its cores",
    "control": f"the control point took over {SLOW_CONTROL} times its usual time",
}


@dataclass
class Measurement(Generic[Value]):
    value: Value
    disturbed: bool
    discarded: list[Value]  # earlier attempts


class Tally(Counter[str]):
    """Rounds, and seconds: `kept`, `lost`, and those kept though `disturbed`, also by cause.

    One disturbed ceiling spoils a calibration, however short it was: it has no other rounds.
    """

    def disturbed(self) -> bool:
        return bool(self["ceilings"]) or self["disturbed"] > MAX_DISTURBED_SHARE * self["kept"]

    def quality(self) -> dict[str, Any]:
        """Returns a row of quality.csv."""
        share = self["disturbed"] / (self["kept"] or 1)
        causes = ", ".join(words for cause, words in CAUSES.items() if self[cause])
        return {
            "disturbed": self.disturbed(),
            "reason": f"for {share:.0%} of its time {causes}" if self.disturbed() else "",
            "rounds": self["rounds"],
            "rounds_retaken": self["rounds_retaken"],
            "disturbed_share": share,
            "seconds_kept": self["kept"],
            "seconds_lost": self["lost"],
        }


@dataclass
class Monitor:
    budget: float = RETAKE_BUDGET
    usual_control: float | None = None  # seconds in earlier jobs; by default, this job's median
    tally: Tally = field(default_factory=Tally)
    _controls: list[float] = field(default_factory=list)

    def ceiling(self, task: Callable[[], Value]) -> Value:
        (taken,) = self.take([task])
        self._count(ceilings=taken.disturbed)
        return taken.value

    def take(self, tasks: Sequence[Callable[[], Value]]) -> list[Measurement[Value]]:
        taken: list[Measurement[Value]] = []
        while len(taken) < len(tasks):
            taken += self._window(tasks[len(taken) :])
        return taken

    def round(
        self, tasks: Sequence[Callable[[], Value]], control: Callable[[], float]
    ) -> list[Measurement[Value]]:
        """Takes one round. `control` times the control point, which detects what no counter shows,
        such as another guest on the host's memory bus. If it is slow, the round is retaken."""
        attempts = []
        while True:
            before = self.tally.copy()
            attempts.append(self.take(tasks))
            seconds = self.tally["kept"] - before["kept"]
            slow = self._is_slow(control)
            if not (slow and self._wait(lambda: not self._is_slow(control), seconds)):
                break
            self.tally = Tally(dict(before) | {"lost": self.tally["lost"]})
        if slow:
            counted = self.tally["disturbed"] - before["disturbed"]
            self._count(control=seconds, disturbed=seconds - counted)

        taken = []
        for *earlier, last in zip(*attempts, strict=True):
            discarded = [value for each in earlier for value in (*each.discarded, each.value)]
            taken.append(
                Measurement(last.value, last.disturbed or slow, discarded + last.discarded)
            )
        self._count(rounds=1, rounds_retaken=any(each.discarded for each in taken))
        return taken

    def _window(self, tasks: Sequence[Callable[[], Value]]) -> list[Measurement[Value]]:
        """Runs as many tasks as fill one window, and retakes them while they are disturbed."""
        before, values = Counters.read(), []
        for task in tasks:
            values.append(task())
            if time.monotonic() - before.wall > WINDOW_SECONDS:
                break
        attempts, seen = [values], Counters.read().since(before)
        while seen.causes() and self._wait(_cores_are_free, seen.seconds):
            before = Counters.read()
            attempts.append([task() for task in tasks[: len(values)]])
            seen = Counters.read().since(before)

        causes = dict.fromkeys(seen.causes(), seen.seconds)
        self._count(kept=seen.seconds, disturbed=seen.seconds * bool(causes), **causes)
        each = zip(*attempts, strict=True)
        return [Measurement(last, bool(causes), discarded) for *discarded, last in each]

    def _wait(self, quiet: Callable[[], bool], discarding: float) -> bool:
        """Waits for quiet. Returns False if the budget, less the `discarding` seconds, runs out."""
        quiet_seconds = self.tally["kept"] - self.tally["disturbed"]
        allowed = self.budget * max(quiet_seconds, MIN_BUDGET_SECONDS) - discarding
        while self.tally["lost"] < allowed:
            start = time.monotonic()
            is_quiet = quiet()
            self._count(lost=time.monotonic() - start + discarding * is_quiet)
            if is_quiet:
                return True
        return False

    def _is_slow(self, control: Callable[[], float]) -> bool:
        """Requires three slow samples in a row, since one may have met a mere stall."""
        usual = self.usual_control or (median(self._controls) if self._controls else None)
        for _ in range(3):
            seconds = control()
            if usual is None or seconds <= SLOW_CONTROL * usual:
                self._controls.append(seconds)
                return False
        return True

    def _count(self, **amounts: Any) -> None:
        self.tally.update(amounts)


def _cores_are_free() -> bool:
    before = Counters.read()
    time.sleep(WINDOW_SECONDS / 2)
    return not Counters.read().since(before).causes()
