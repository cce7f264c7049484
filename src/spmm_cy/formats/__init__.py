"""The storage formats that a plan can choose from. No module outside this folder names any of them
except CSR, which every matrix arrives in."""

from ..core._core import Storage
from .base import Format
from .blocked_sell import BlockedSell
from .csr import CsrFormat
from .register_tiles import RegisterTiles
from .reordered_csr import ReorderedCsr
from .row_band_coo import RowBandCoo
from .sell import Sell, SellGathers

__all__ = ["CSR", "FORMATS", "Format", "Storage", "register"]

CSR = CsrFormat()

# The registry. Of two that cost the same, the planner takes the earlier.
FORMATS: list[Format] = [
    *(SellGathers(), Sell(), CSR),
    *(ReorderedCsr(), RowBandCoo(), RegisterTiles(), BlockedSell()),
]


def register(format: Format) -> None:
    """Adds a format, which plans made from now on will consider."""
    if any(format.key == other.key for other in FORMATS):
        raise ValueError(f"There is a storage format with the key {format.key!r} already.")
    FORMATS.append(format)
