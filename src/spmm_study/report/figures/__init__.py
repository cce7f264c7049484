"""Every figure by name. workflow/rules/figures.smk says which experiments each one needs."""

from collections.abc import Callable
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from spmm_study.report.figures import (
    ablations,
    ceilings,
    model_plots,
    peer_map,
    stoch_loopline,
    stratum_roofline,
)
from spmm_study.report.figures.style import STYLE
from spmm_study.report.results import Paths, Results

FIGURES: dict[str, Callable[[Figure, Results], None]] = {
    "peers": peer_map.peers,
    "width": stratum_roofline.width,
    "scaling": stratum_roofline.scaling,
    "roofline": stratum_roofline.roofline,
    "kblocked": stoch_loopline.kblocked,
    "operating_points": stoch_loopline.operating_points,
    "prefetch": stoch_loopline.prefetch,
    "tile": ablations.tile,
    "prefetch_distance": ablations.prefetch_distance,
    "simd": ablations.simd,
    "strata": ablations.strata,
    "placement": ablations.placement,
    "calibration": ceilings.calibration,
    "model_error": model_plots.model_error,
    "collapse": model_plots.collapse,
}

# No date in a PDF: the same samples give the same bytes.
METADATA = {".pdf": {"CreationDate": None}}


def draw_figure(name: str, results: Results, paths: Paths) -> Figure:
    """Draws a figure once and saves it to each path, in the format of its suffix."""
    with matplotlib.rc_context(STYLE):
        layout = ConstrainedLayoutEngine()
        figure = Figure(layout=layout)
        FIGURES[name](figure, results)
        layout.execute(figure)
        figure.set_layout_engine(None)  # or each format would lay it out again
        for path in map(Path, paths):
            figure.savefig(path, metadata=METADATA.get(path.suffix))
    return figure
