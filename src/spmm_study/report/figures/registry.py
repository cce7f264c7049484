"""Every figure by name. A new one is a function, an entry here, and workflow/report/<name>.rst.

The Snakefile makes a target fig_<name> of each. Functions are named and not imported, so that
reading it loads neither matplotlib nor pandas.
"""

from collections.abc import Sequence
from typing import NamedTuple


class FigureSpec(NamedTuple):
    function: str  # module:name in this package. It takes one platform's Plot
    needs: Sequence[str] = ()  # it is drawn if the study has one of these experiments
    also: Sequence[str] = ()  # experiments that it shows too, if the study has them
    reads: Sequence[str] = ()  # beside their samples: machines, forecasts, claims

    @property
    def experiments(self) -> list[str]:
        return [*self.needs, *self.also]


FIGURES = {
    "peers": FigureSpec("heatmap:peers", ["peers"], also=["peers_float64"]),
    "width": FigureSpec("stratum_roofline:width", ["width"], reads=["machines"]),
    "scaling": FigureSpec("stratum_roofline:scaling", ["threads"]),
    "roofline": FigureSpec(
        "stratum_roofline:roofline", ["width"], ["strata", "simd"], reads=["machines", "claims"]
    ),
    "kblocked": FigureSpec("stoch_loopline:kblocked", ["kblocked"], reads=["claims"]),
    "operating_points": FigureSpec(
        "stoch_loopline:peaks", ["root"], ["kblocked", "validation", "packing"], reads=["claims"]
    ),
    "prefetch": FigureSpec("stoch_loopline:prefetch", ["prefetch_ablation"], reads=["claims"]),
    "tile": FigureSpec("ablations:tile", ["tile"]),
    "prefetch_distance": FigureSpec("ablations:prefetch_distance", ["prefetch_distance"]),
    "simd": FigureSpec("ablations:bars", ["simd"]),
    "strata": FigureSpec("ablations:strata", ["strata"], reads=["machines"]),
    "placement": FigureSpec("ablations:bars", ["placement"]),
    "planner": FigureSpec("model_plots:planner", ["planner"]),
    "reordering": FigureSpec("techniques:formats", ["reordering"], reads=["machines", "forecasts"]),
    "formats": FigureSpec("techniques:formats", ["formats"], reads=["machines", "forecasts"]),
    "precision": FigureSpec("techniques:precision", ["precision"], reads=["machines", "forecasts"]),
    "calibration": FigureSpec("calibration:probes", reads=["machines"]),
    "model_error": FigureSpec(
        "model_plots:model_error", ["accuracy", "width"], reads=["machines", "forecasts"]
    ),
    "collapse": FigureSpec("model_plots:collapse", ["collapse"], reads=["machines", "forecasts"]),
}
