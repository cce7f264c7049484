"""Any experiment, drawn from its axes and keys, and runs side by side."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from report.legibility import faults, legend_of, rows_of, title_of, words_of
from report.synthetic import LAPTOP

from spmm_study.report.figures.comparison import draw_comparison
from spmm_study.report.figures.registry import figures_of
from spmm_study.report.figures.render import draw_figure
from spmm_study.report.figures.style import COLOURS, KNOWN, Looks
from spmm_study.report.quality import mixed_sources
from spmm_study.report.results import Results

COLUMN = 85 / 25.4
USUAL = {
    "matrix": "a", "seed": 1, "dtype": "float32", "n": 8, "threads": 2, "kernel": "mine",
    "build": "native", "placement": "first_touch", "binding": "close",
}  # fmt: skip

pytestmark = [pytest.mark.report, pytest.mark.filterwarnings("error")]


def sweep(*grids, platform="x", slowed=None):
    """An experiment over each grid's lists, in which no two points take the same time."""
    points = []
    for grid in grids:
        for values in itertools.product(*grid.values()):
            given = dict(zip(grid, values, strict=True))
            knobs = {name: value for name, value in given.items() if name not in USUAL}
            point = USUAL | given | {"knobs": knobs, "control": False, "checksum": 1.0}
            seconds = 1e-4 * (1 + len(points) / 50) * (2 if point["kernel"] == slowed else 1)
            rounds = np.linspace(0.99, 1.01, 5) * (1.001 if slowed else 1)
            points.append(point | {"seconds": list(seconds * rounds)})
    size = {"rows": 100, "cols": 100, "nnz": 1000}
    matrices = {
        f"{p['matrix']}@{p['seed']}": size | {"name": p["matrix"], "seed": p["seed"]}
        for p in points
    }
    about = {
        "platform": platform,
        "experiment": "mine",
        "provenance": {"topology": LAPTOP.to_dict()},
    }
    return about | {"points": points, "matrices": matrices}


def results_of(*sweeps):
    return replace(Results.load(), sweeps=list(sweeps))


def draw(results, width=COLUMN, **keys):
    return draw_figure(figures_of(["mine"], {"mine": keys})["mine"], results, [], width)


TWO = {"kernel": ["mine", "yours"]}


@pytest.mark.parametrize(
    ("grids", "keys", "x", "titles", "series"),
    [
        ([{"n": [1, 3], "threads": [1, 2]}], {}, "dense", ["1 thread", "2 threads"], ["mine"]),
        ([{"threads": [1, 2], "by": [0, 4]}], {}, "threads", [""], ["mine, by 0", "mine, by 4"]),
        ([{"ahead": [0, 4, 6]}, {"kernel": ["tuned"]}], {}, "ahead", [""], ["mine", "tuned"]),
        ([{"mode": ["on", "off"], "seed": [1, 2]}], {}, "GFLOP/s", ["seed 1", "seed 2"], []),
        (
            [{"threads": [1, 2]}, {"threads": [1, 2], "kernel": ["yours"], "n": [4]}],
            {}, "threads", [""], ["mine, n = 8", "yours, n = 4"],
        ),
        (
            [{"n": [1, 3], "threads": [1, 2]}],
            {"series": ["n"]}, "threads", [""], ["mine, n = 1", "mine, n = 3"],
        ),
        (
            [TWO | {"n": [1, 3], "matrix": ["a", "b"]}],
            {"panels": ["kernel"], "y": "seconds"}, "dense", ["mine", "yours"],
            ["mine, a", "mine, b", "yours, a", "yours, b"],
        ),
        ([TWO | {"matrix": ["a", "b"]}], {"x": "matrix"}, "GFLOP/s", [""], ["mine", "yours"]),
    ],
)  # fmt: skip
def test_axes_become_x_panels_and_series_and_no_point_is_lost(grids, keys, x, titles, series):
    results = results_of(sweep(*grids))
    figure = draw(results, **keys)
    assert all(ax.get_xlabel().startswith(x) for ax in figure.axes)
    assert (list(map(title_of, figure.axes)), legend_of(figure)) == (titles, series)
    marked = [line for ax in figure.axes for line in ax.lines if line.get_marker() != "None"]
    shown = {value for line in marked for value in line.get_xydata().ravel()}
    assert set(results.points[keys.get("y", "gflops")]) <= shown
    assert faults(figure) == []


def test_a_large_grid_wraps_and_its_ticks_are_thinned():
    grid = {"n": list(range(1, 30)), "matrix": [f"{'a_long_name' * 3}{i}" for i in range(5)]}
    figure = draw(results_of(sweep(grid)))
    assert len({ax.get_position().y0 for ax in figure.axes}) == 3
    assert faults(figure) == []


def test_a_counter_may_be_zero_or_missing():
    timed = sweep({"n": [1, 2, 4]})
    for point, count in zip(timed["points"], [0, 5e6, None], strict=True):
        point |= {"counters": {"cycles": count, "stalls": None}, "counters_reason": "no PMU"}
    some, none = (draw(results_of(timed), y=name) for name in ("cycles", "stalls"))
    assert list(some.axes[0].lines[0].get_ydata()) == [0, 5e6] and some.axes[0].get_ylim()[0] == 0
    assert words_of(some) == "1 of 3 points have no cycles: no PMU"
    assert words_of(none) == "3 of 3 points have no stalls: no PMU" and not none.axes


def test_the_title_says_if_the_points_come_from_several_jobs():
    timed = sweep({"n": [1, 2]})
    for point, started in zip(timed["points"], ["Monday", "Tuesday"], strict=True):
        point["started"] = started
    assert words_of(draw(results_of(timed), None)).endswith("timed in more than one job: mine")


def test_other_kernels_get_looks_of_their_own_whatever_else_a_figure_shows():
    names = [f"kernel_{i}" for i in range(len(COLOURS))]
    looks = [Looks(names).of(name) for name in names]
    assert len({look["color"] for look in looks} - {c for c, _ in KNOWN.values()}) == len(names)
    assert len({look["marker"].vertices.tobytes() for look in looks}) == len(names)
    assert [Looks([*reversed(names), "tuned"]).of(n)["color"] for n in names] == [
        look["color"] for look in looks
    ]
    assert len({*KNOWN.values()}) == len({colour for colour, _ in KNOWN.values()}) == len(KNOWN)


@pytest.mark.parametrize("width", [None, COLUMN])
@pytest.mark.parametrize(
    ("widths", "slowed"), [([1, 8], ["v1, n = 1", "v1, n = 8"]), (range(1, 30), ["v1"])]
)
def test_a_comparison_shades_and_names_the_slowed_kernel(widths, slowed, width):
    grid = {"kernel": ["reference", "v1", "tuned"], "n": widths}
    runs = sweep(grid, platform="before"), sweep(grid, platform="after", slowed="v1")
    figure = draw_comparison(results_of(*runs), [], width)
    ratios = figure.axes[1]
    assert [rows_of(ratios)[round(shade.get_y() + 0.5)] for shade in ratios.patches] == slowed
    assert sum(text.get_text().startswith("0.50") for text in ratios.texts) == len(slowed)
    assert "95% CI, slower" in legend_of(figure) and faults(figure) == []


def test_an_experiment_that_only_has_a_figures_name_still_shows_its_points():
    results = results_of(sweep(TWO | {"n": [8, 16]}) | {"experiment": "peers"})
    figure = draw_figure(figures_of(["peers"], {})["peers"], results, [])
    assert legend_of(figure) == ["mine", "yours"]


def test_a_redraw_says_that_a_key_names_nothing():
    assert any(
        "entires" in text.get_text() for text in draw(results_of(sweep(TWO)), x="entires").texts
    )


def test_a_kernel_of_two_versions_is_warned_of():
    def warnings(*digests):
        build = {"variant": "native", "own": {"name": "mine"}}
        builds = [
            build | {"platform": p, "recipe": {"kernel": d}}
            for p, d in zip("xy", digests, strict=True)
        ]
        results = results_of(*(sweep(TWO, platform=name) for name in "xy"))
        return list(mixed_sources(replace(results, builds=builds)))

    assert (warnings("a", "a"), warnings("a", "b")) == (
        [],
        ["The kernel mine is not the same code on x, y."],
    )
