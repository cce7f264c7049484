"""The choice among the instruction sets that a build has and the CPU runs."""

import os
from collections.abc import Sequence


def choose_isa(available: Sequence[str]) -> str:
    """The last of `available`, which is the fastest, unless SPMM_CY_ISA names another."""
    forced = os.environ.get("SPMM_CY_ISA", "").strip().lower()
    if forced and forced not in available:
        raise RuntimeError(
            f"SPMM_CY_ISA is {forced!r}, which this CPU or this build lacks. "
            f"Unset it, or choose from: {', '.join(available)}."
        )
    return forced or available[-1]
