"""What a storage format has to say about itself."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from ..analysis.problem import AccessPattern, Problem
from ..analysis.reuse import Reuse
from ..core._core import CsrStorage, Packing, Schedule, Storage
from ..hardware.machine import Machine


class Format(ABC):
    """No answer may depend on the thread count, or the bits of a result would."""

    name: str  # for people
    key: str  # for pickles and machine files, so it never changes
    summary: str  # why it is fast, as `explain` prints it
    supersedes: tuple[type["Format"], ...] = ()  # these are no candidates where it applies
    calibrated_as: str | None = None  # the key of a format whose measured costs it borrows

    def analyse(self, A: CsrStorage) -> dict[str, Any]:
        """What it needs to know of A, once for all widths: JSON data for `problem.analyses`."""
        return {}

    @abstractmethod
    def applies(self, problem: Problem, machine: Machine, panel: int) -> bool:
        """Whether it is a candidate, with `panel` columns of X in each pass."""

    def schedules(
        self, problem: Problem, machine: Machine, panel: int, packing: Packing
    ) -> Iterator[Schedule]:
        """The ways to run it, the plainest first."""
        yield Schedule(self, panel, packing)

    @abstractmethod
    def build(self, A: CsrStorage) -> Storage:
        """From checked CSR with 32-bit indices. It may keep `A.indptr`, but no other array."""

    @abstractmethod
    def cost(self, schedule: Schedule, problem: Problem, machine: Machine) -> float:
        """Cycles, summed over all cores. The cheapest candidate is chosen."""

    def reuse(self, problem: Problem) -> Reuse | None:
        """Of the rows of X, in the order that its kernel loads them; or None."""
        return problem.reuse

    def access_pattern(self, of_csr: AccessPattern) -> AccessPattern:
        """For `predict`: how its kernel goes through the matrix."""
        return of_csr

    def __repr__(self) -> str:
        return f"<format {self.name}>"
