"""The size of a product, and what is known of its matrix."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from .profile import SAMPLED_ENTRIES, Profile
from .reuse import BLOCK

FLOAT32 = np.dtype(np.float32)
HALF_TYPES = "float16", "bfloat16"
MAX_WIDENED = 4  # columns; a narrower X of 16 bits is converted, since only float32 is gathered


@dataclass(frozen=True)
class Problem:
    """Y = A @ X, for an A of `rows` x `cols` with `nnz` entries, and an X of `n` columns.

    A complex product counts as a real one of twice the width."""

    rows: int
    cols: int
    nnz: int
    n: int = 1
    dtype: np.dtype[Any] = FLOAT32
    strided: bool = False  # the rows of X are not contiguous, so it has to be packed
    profile: Profile | None = None  # None for a one-shot product, which has no time to analyse A
    analyses: Mapping[str, Any] = field(default_factory=dict)  # see Format.analyse
    half: bool = False  # X, and perhaps Y, is stored in 16 bits
    needs_csr_kernel: bool = False  # A is complex, or the reduction is not a sum

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def x_itemsize(self) -> int:
        return 2 if self.half else self.dtype.itemsize

    @property
    def row_bytes(self) -> int:
        return self.n * self.x_itemsize

    @property
    def flops(self) -> int:
        """Counts useful work only, never padding."""
        return 2 * self.nnz * self.n

    def with_operands(self, n: int, dtype: str) -> Self:
        """Sets the width, and the type of X and Y by its name."""
        half = dtype in HALF_TYPES
        sums = FLOAT32 if half else np.dtype(dtype)
        return replace(self, n=n, dtype=sums, half=half and n > MAX_WIDENED)

    def matrix_record(self) -> dict[str, Any]:
        """Returns what is known of the matrix, as JSON data."""
        size = {"rows": self.rows, "cols": self.cols, "nnz": self.nnz}
        return size | {"profile": self.profile and asdict(self.profile), "analyses": self.analyses}

    @classmethod
    def from_record(cls, saved: dict[str, Any]) -> Self:
        saved = saved if "profile" in saved else _migrated(saved)
        profile = saved["profile"] and Profile.from_dict(saved["profile"])
        size = saved["rows"], saved["cols"], saved["nnz"]
        return cls(*size, profile=profile, analyses=saved["analyses"])


def _migrated(saved: dict[str, Any]) -> dict[str, Any]:
    """Converts an earlier release's record, which counted entries in strata with fixed bounds."""

    def locality(record: dict[str, Any]) -> dict[str, Any]:
        return {"rows": record["reuse"]["1"], "blocks": record["reuse"][str(BLOCK)]}

    counts = np.array(saved["stratum_entries"]) * SAMPLED_ENTRIES / max(saved["nnz"], 1)
    profile = saved | {
        "length_changes": saved["length_changes"] / max(saved["rows"], 1),
        "lengths": np.repeat([4, 16, 64, 256], counts.round().astype(int)).tolist(),
        "locality": locality(saved),
    }
    reordered = saved.get("reordered") or saved.get("sorted")
    return {key: saved[key] for key in ("rows", "cols", "nnz")} | {
        "profile": profile,
        "analyses": {"reordered_locality": locality(reordered)} if reordered else {},
    }
