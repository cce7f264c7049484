"""Draws a figure of the registry: a titled subfigure for each platform."""

import textwrap
from pathlib import Path
from pkgutil import resolve_name

import matplotlib
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from spmm_study.report.figures.plot import LINE_INCHES, Plot
from spmm_study.report.figures.registry import FIGURES
from spmm_study.report.figures.style import RED, STYLE, printable, shared_settings
from spmm_study.report.quality import quality_table
from spmm_study.report.results import Paths, Results

# No date in a PDF: the same samples give the same bytes.
METADATA = {".pdf": {"CreationDate": None}}


def draw_figure(name: str, results: Results, paths: Paths) -> Figure:
    """Draws a figure once, and saves it to each path in the format of its suffix."""
    draw = resolve_name(f"{__package__}.{FIGURES[name].function}")
    with matplotlib.rc_context(STYLE):
        layout = ConstrainedLayoutEngine()
        figure = Figure(layout=layout)
        parts = figure.subfigures(len(results.platforms), 1, squeeze=False)[:, 0]
        plots = list(map(Plot, results.platforms, parts))
        for plot in plots:
            if results.sweeps and plot.points.empty:
                plot.message("not measured on this platform")
            else:
                draw(plot)
            _add_title(plot)
        width, height = max(plot.width for plot in plots), max(plot.height for plot in plots)
        figure.set_size_inches(width, height * len(plots))
        layout.execute(figure)
        figure.set_layout_engine(None)  # or each format would lay it out again
        for path in map(Path, paths):
            figure.savefig(path, metadata=METADATA.get(path.suffix))
    return figure


def _add_title(plot: Plot) -> None:
    parts = printable(plot.results.title, 70), shared_settings(plot.points)
    title = plot.figure.suptitle(" — ".join(filter(None, parts)), x=0.005, ha="left", size=9.5)
    jobs = quality_table(plot.results)
    if disturbed := ", ".join(map(printable, jobs.job[jobs.disturbed])):
        warning = f"DISTURBED, so do not quote these results: {disturbed} (see quality.csv)"
        lines = textwrap.wrap(warning, 110)
        title.set(text="\n".join([title.get_text(), *lines]), color=RED, weight="bold")
        plot.height += LINE_INCHES * len(lines)
