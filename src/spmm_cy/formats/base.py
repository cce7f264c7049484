"""The interface that every storage format implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

from ..analysis.problem import Problem
from ..core._core import CsrStorage, Packing, Schedule, Storage
from ..hardware.machine import Machine
from ..perfmodel.features import AccessPattern


class Format(ABC):
    """A storage format. To keep results bit-identical, no method may depend on the thread count."""

    name: str  # for people
    key: str  # for pickles and machine files, so it never changes
    summary: str  # why it is fast, as `explain` prints it
    supersedes: tuple[type["Format"], ...] = ()  # formats that are not considered where it applies
    calibrated_as: str | None = None  # the key of a format whose costs serve where it has none
    takes_halves = False  # its kernel reads an X of float16 or bfloat16
    runs_csr_kernel = False  # which alone takes complex values, and reductions other than a sum

    def analyse(self, A: CsrStorage) -> dict[str, Any]:
        """Looks at A once, for all widths. It returns JSON data, which joins `problem.analyses`."""
        return {}

    def analyse_further(
        self, A: Callable[[], CsrStorage], problem: Problem, machine: Machine
    ) -> dict[str, Any]:
        """Like `analyse`, for a look at A that only some widths repay. It is asked for each."""
        return {}

    @abstractmethod
    def applies(self, problem: Problem, machine: Machine, panel: int) -> bool:
        """Says whether the format is a candidate, with `panel` columns of X in each pass."""

    def schedules(self, plain: Schedule, problem: Problem, machine: Machine) -> Iterator[Schedule]:
        """Yields the ways to run it with the panel and packing of `plain`, the plainest first."""
        yield plain

    @abstractmethod
    def build(self, A: CsrStorage) -> Storage:
        """Converts checked CSR with 32-bit indices. It may keep `A.indptr`, but no other array."""

    def access_pattern(self, of_csr: AccessPattern, problem: Problem) -> AccessPattern:
        """Tells the time model how its kernel goes through the product differently from CSR's."""
        return of_csr

    def extra_setup(self, problem: Problem) -> float:
        """Returns the seconds that `build` takes, if that is far more than a copy of A."""
        return 0

    def margin(self, problem: Problem) -> float:
        """Returns the factor by which it has to beat the others, where the model flatters it."""
        return 1

    def cost(self, schedule: Schedule, problem: Problem, machine: Machine) -> float | None:
        """A format that the time model cannot describe returns its cycles, summed over all cores.
        Plans may then use it, but `predict` refuses it."""
        return None


def copies_only_if_needed(schedule: Schedule, problem: Problem) -> bool:
    """For a format that gains nothing from a packed X."""
    return schedule.packing is (Packing.SHARED if problem.strided else Packing.DIRECT)
