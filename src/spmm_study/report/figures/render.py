"""Draws a figure of the registry: a section for each platform, and one legend."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from spmm_study.report.figures.experiment import grid
from spmm_study.report.figures.labels import printable, shared_settings
from spmm_study.report.figures.layout import Layout, em_inches
from spmm_study.report.figures.plot import Plot
from spmm_study.report.figures.published import PUBLISHED
from spmm_study.report.figures.registry import FIGURES, FigureSpec
from spmm_study.report.figures.scales import share_limits
from spmm_study.report.figures.style import PAGE_INCHES, RED, Looks, rc_params
from spmm_study.report.quality import quality_table
from spmm_study.report.results import Paths, Results, listed

OPTIONS: dict[str, dict[str, Any]] = {
    ".pdf": {"metadata": {"CreationDate": None}},  # the same samples give the same bytes
    ".png": {"pil_kwargs": {"compress_level": 3}},
}
MAX_PIXELS = 30_000  # of a side. Hundreds of panels get a lower resolution


def draw_figure(
    which: str | FigureSpec,
    results: Results,
    paths: Paths,
    width: float | None = None,
    kernels: Iterable[str] = (),
) -> Figure:
    """Draws a figure once, and saves it to each path in the format of its suffix.

    With a `width` in inches, it is for print. `kernels` are the study's own, which must not look
    alike in any of its figures.
    """
    spec = FIGURES[which] if isinstance(which, str) else which
    draw = resolve_name(f"{__package__}.{spec.function}")
    with matplotlib.rc_context(rc_params(printed=bool(width))):
        figure = Figure((width or PAGE_INCHES, 1))
        FigureCanvasAgg(figure)  # which keeps one renderer for all that is measured
        timed = (point["kernel"] for sweep in results.sweeps for point in sweep["points"])
        ems, looks = figure.get_figwidth() / em_inches(), Looks([*kernels, *timed])
        study = results.platforms[0] if len(results.platforms) == 1 else results  # tabulated once
        sections = [results.platforms] if spec.together else [[p] for p in results.platforms]
        plots = [Plot(figure, ems, looks, study, each, spec.keys) for each in sections]
        for plot in plots:
            missing = [p.name for p in plot.platforms if spec.experiments and p.points.empty]
            if missing:
                plot.note(f"Not measured on {listed(map(printable, missing))}.")
            if len(missing) < len(plot.platforms):
                draw(plot)
                if not plot.drawn and spec.or_grid and plot.points.experiment.nunique() == 1:
                    grid(plot)
        _lay_out(Layout(figure, ems), plots, titled=not width)
        dpi = min(figure.dpi, MAX_PIXELS / figure.get_figheight())
        for path in map(Path, paths):
            figure.savefig(path, dpi=dpi, **OPTIONS.get(path.suffix, {}))
    return figure


def _lay_out(layout: Layout, plots: Sequence[Plot], titled: bool) -> None:
    share_limits(axis for ax in layout.figure.axes for axis in (ax.xaxis, ax.yaxis))
    # What holds for every platform is said once, at the end.
    common = [note for note in plots[0].notes if all(note in plot.notes for plot in plots)]
    for plot in plots:
        if titled or len(plots) > 1:
            layout.title(_title(plot, titled))
        for platform in plot.platforms:
            jobs = quality_table(platform)
            if disturbed := listed(map(printable, jobs.job[jobs.disturbed].unique())):
                where = f" on {printable(platform.name)}" * (len(plot.platforms) > 1)
                warning = f"DISTURBED{where}, so do not quote these results: {disturbed}"
                layout.text(f"{warning} (see quality.csv)", color=RED, weight="bold")
        layout.panels(plot.drawn)
        for note in plot.notes:
            if note not in common:
                layout.text(note)
    entries = _legend_entries(layout.figure)
    for theirs in False, True:
        if part := {k: v for k, v in entries.items() if k.startswith(PUBLISHED) == theirs}:
            layout.legend(part)
    for note in common:
        layout.text(note)
    layout.finish()


def _title(plot: Plot, in_full: bool) -> str:
    parts = ["; ".join(printable(platform.title, 90) for platform in plot.platforms)]
    if in_full:
        parts.append(shared_settings(plot.points, ["matrix", "nnz", "n", "threads"]))
        jobs = plot.points.groupby(["platform", "experiment"]).started.nunique()
        if several := listed(jobs[jobs > 1].index.unique("experiment")):
            parts.append(f"timed in more than one job: {several}")
    return " — ".join(filter(None, parts))


def _legend_entries(figure: Figure) -> dict[str, Any]:
    """What a panel draws under one label is one entry, such as a marker in its ring."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        own = defaultdict(list)
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            own[label].append(handle)
        entries |= {label: tuple(each) for label, each in own.items() if label not in entries}
    return entries
