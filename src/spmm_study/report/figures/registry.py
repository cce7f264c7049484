"""Every figure by name. A new one is a function, an entry here, and workflow/report/<name>.rst.

The Snakefile makes a target fig_<name> of each. Functions are named and not imported, so that
reading it loads neither matplotlib nor pandas.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

GRID = "experiment:grid"  # draws any experiment from its axes
MODEL = ["machines", "forecasts"]
BARS = {"panels": ["matrix", "n", "threads"]}


class FigureSpec(NamedTuple):
    function: str  # module:name in this package. It takes a Plot
    needs: Sequence[str] = ()  # it is drawn if the study has one of these experiments
    also: Sequence[str] = ()  # experiments that it shows too, if the study has them
    reads: Sequence[str] = ("claims",)  # beside their samples: machines, forecasts, claims
    keys: Mapping[str, Any] = {}  # as under an experiment's `figure`
    together: bool = False  # the platforms share its panels
    caption: str = ""  # in workflow/report, if not under the figure's own name
    or_grid: bool = False  # the experiment's own figure stands in, if this one has nothing to show

    @property
    def experiments(self) -> list[str]:
        return [*self.needs, *self.also]


FIGURES = {
    "peers": FigureSpec("heatmap:peers", ["peers"], ["peers_float64"], reads=[]),
    "width": FigureSpec("stratum_roofline:width", ["width"], reads=["machines", "claims"]),
    "scaling": FigureSpec("stratum_roofline:scaling", ["threads"], together=True),
    "roofline": FigureSpec("roofline:roofline", ["width"], ["strata", "simd"], [*MODEL, "claims"]),
    "kblocked": FigureSpec("stoch_loopline:kblocked", ["kblocked"]),
    "operating_points": FigureSpec(
        "stoch_loopline:peaks", ["root"], ["kblocked", "validation", "packing"]
    ),
    "prefetch": FigureSpec("stoch_loopline:prefetch", ["prefetch_ablation"]),
    "tile": FigureSpec(GRID, ["tile"], keys={"x": "tile"}),
    "prefetch_distance": FigureSpec(
        "stratum_roofline:prefetch_distance", ["prefetch_distance"], keys={"x": "distance"}
    ),
    "simd": FigureSpec(GRID, ["simd"], keys=BARS),
    "strata": FigureSpec("stratum_roofline:strata", ["strata"], reads=["machines", "claims"]),
    "placement": FigureSpec(GRID, ["placement"], keys=BARS),
    "planner": FigureSpec("model_plots:planner", ["planner"], reads=[]),
    "reordering": FigureSpec("techniques:formats", ["reordering"], reads=MODEL),
    "formats": FigureSpec("techniques:formats", ["formats"], reads=MODEL),
    "precision": FigureSpec("techniques:precision", ["precision"], reads=MODEL),
    "calibration": FigureSpec("calibration:probes", reads=["machines"]),
    "model_error": FigureSpec("model_plots:model_error", ["accuracy", "width"], reads=MODEL),
    "collapse": FigureSpec("model_plots:collapse", ["collapse"], reads=MODEL),
}
COMPARE = "compare"  # has a rule of its own


def figures_of(
    experiments: Sequence[str],
    keys: Mapping[str, Mapping[str, Any]],
    counts_events: bool = False,
    own_kernels: bool = False,
) -> dict[str, FigureSpec]:
    """A study's figures: those above that it has the experiments for, and one for each other."""
    figures = {k: v for k, v in FIGURES.items() if not v.needs or {*v.needs} & {*experiments}}
    if own_kernels and "roofline" not in [*figures, *experiments]:
        figures["roofline"] = FIGURES["roofline"]._replace(needs=experiments, also=())
    if counts_events:
        figures["traffic"] = FigureSpec("traffic:traffic", experiments, reads=["forecasts"])
    others = {COMPARE, "traffic"} if counts_events else {COMPARE}
    others |= {name for name, figure in figures.items() if name not in figure.needs}
    for experiment in experiments:
        name = experiment
        while name in others or (name != experiment and name in experiments):
            name += "_experiment"
        if name not in figures or experiment in keys:
            own = keys.get(experiment, {})
            figures[name] = FigureSpec(GRID, [experiment], keys=own, caption="experiment")
        else:
            figures[name] = figures[name]._replace(or_grid=figures[name].function != GRID)
    return figures
