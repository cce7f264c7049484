"""The choice among the instruction sets that this build has and the CPU runs."""

import os

from . import _core

ISAS = list(_core.isa_numbers)  # slowest first


def choose_isa() -> str:
    """Returns the fastest instruction set, unless SPMM_CY_ISA names another."""
    forced = os.environ.get("SPMM_CY_ISA", "").strip().lower()
    if forced and forced not in ISAS:
        raise RuntimeError(
            f"SPMM_CY_ISA is {forced!r}, which this CPU or this build lacks. "
            f"Unset it, or choose from: {', '.join(ISAS)}."
        )
    return forced or ISAS[-1]
