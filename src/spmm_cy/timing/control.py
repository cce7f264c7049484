"""The control: one fixed product in every round, which shows how the machine drifts."""

from typing import Any

# Large enough to feel the memory system.
CONTROL_MATRIX: dict[str, Any] = {"generator": "uniform", "rows": 100_000, "per_row": 4, "seed": 0}
CONTROL_WIDTH = 64
