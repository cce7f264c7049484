"""The interface that every storage format implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from ..analysis.problem import AccessPattern, Problem
from ..analysis.reuse import Reuse
from ..core._core import CsrStorage, Schedule, Storage
from ..hardware.machine import Machine


class Format(ABC):
    """A storage format. To keep results bit-identical, no method may depend on the thread count."""

    name: str  # for people
    key: str  # for pickles and machine files, so it never changes
    summary: str  # why it is fast, as `explain` prints it
    supersedes: tuple[type["Format"], ...] = ()  # formats that are not considered where it applies
    calibrated_as: str | None = None  # the key of a format whose measured costs it borrows

    def analyse(self, A: CsrStorage) -> dict[str, Any]:
        """Looks at A once, for all widths. It returns JSON data, which joins `problem.analyses`."""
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

    @abstractmethod
    def cost(self, schedule: Schedule, problem: Problem, machine: Machine) -> float:
        """Estimates the cycles of a product, summed over all cores. The cheapest is chosen."""

    def reuse(self, problem: Problem) -> Reuse | None:
        """Gives the reuse distances of the rows of X, in the order that its kernel loads them."""
        return problem.reuse

    def access_pattern(self, of_csr: AccessPattern) -> AccessPattern:
        """Tells `predict` how this format's kernel accesses memory differently from CSR's."""
        return of_csr
