"""What the steps of a product cost a core, in cycles.

They only have to rank one product's candidates, so they are fixed and need no calibration.
`benchmarks/planner.py` shows what they lose on a machine, and `plan(A, tune=True)` puts
measurements in their place.
"""

from typing import NamedTuple

from ..hardware.topology import Topology


class Prices(NamedTuple):
    """As they rank well on a Zen 4 and a Zen 5."""

    entry_in_rows: float = 0.65
    row_in_rows: float = 17.0
    entry_in_slices: float = 0.3  # for each pair of vectors in the panel
    row_in_slices: float = 10.0  # likewise
    vector_in_rows: float = 0.3  # loaded and multiplied
    vector_in_slices: float = 0.45
    split_vector: float = 0.33  # more, if it lies across two lines
    prefetch: float = 0.16  # a line
    far_prefetch: float = 0.3  # instead, into the second cache

    near_line: float = 0.4  # brought from a core's own outer cache
    shared_line: float = 1.2  # from the last cache
    memory_line: float = 6.8
    far_memory_line: float = 5.0  # instead, after a far prefetch
    crowded_line: float = 0.3  # more without one, while A, X and Y stream from memory
    unfetched_line: float = 1.3  # more, from beyond a core's own caches, if no prefetch asked
    unfetched_in_slices: float = 0.3  # instead, from the last cache: eight rows wait together
    unfetched_row: float = 5.0  # and more again for the first line of a row in memory
    y_line_in_slices: float = 6.8  # beyond a core's own caches, and out of order within a window

    entry_in_sweeps: float = 1.5  # a column; more than in another layout whose X is in L1
    gather_past_first: float = 1.5  # of a row of X that is a small part of its line
    gather_past_own: float = 3.3  # more

    packed_line: float = 3.6
    shared_panel_line: float = 8.3  # more, to pass it from core to core
    shared_panel_wait: float = 45_000  # for the slowest core, at each panel

    # What X keeps of a cache: A and Y stream through them all, and other cores through the last.
    own_cache_share: float = 0.75
    last_cache_share: float = 0.33
    streaming_pays: bool = True  # for a Y that would evict X


# Fitted on a Skylake, to the times of all candidates for synthetic matrices.
XEON = Prices(
    entry_in_rows=1.5,
    row_in_rows=20.0,
    entry_in_slices=0.87,
    row_in_slices=9.3,
    vector_in_rows=0.05,
    vector_in_slices=0.73,
    split_vector=0.43,
    prefetch=0.55,
    far_prefetch=0.7,
    near_line=1.1,
    shared_line=1.5,
    memory_line=5.5,
    far_memory_line=5.5,  # a far prefetch is unmeasured here, so it is left to tuning
    crowded_line=0.0,
    unfetched_line=0.71,
    unfetched_in_slices=0.58,
    unfetched_row=14.0,
    y_line_in_slices=4.8,
    packed_line=7.6,
    shared_panel_line=7.7,
    shared_panel_wait=12_000,
    last_cache_share=0.19,
    streaming_pays=False,  # its cores write faster through their caches, which fetch ahead
)


def prices_of(topology: Topology) -> Prices:
    return XEON if "Xeon" in topology.cpu else Prices()
