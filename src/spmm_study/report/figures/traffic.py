"""The bytes that each level supplies: as counted, against the time model's."""

from spmm_study.report.figures.labels import axis_label, printable
from spmm_study.report.figures.model_plots import scatter
from spmm_study.report.figures.plot import SMALL, Plot
from spmm_study.report.figures.scales import swept_axis
from spmm_study.report.figures.style import HOLLOW
from spmm_study.report.results import listed
from spmm_study.report.traffic import LEVELS, traffic_table

MAX_MATRICES = 4  # that get panels of their own


def traffic(plot: Plot) -> None:
    table = traffic_table(plot.results).dropna(subset="model_bytes")
    if table.empty:
        return plot.note("The model covers no point on this platform.")
    if counted := table.measured_bytes.notna().any():
        table = table.dropna(subset="measured_bytes")
    else:
        reasons = listed(plot.points.counters_reason.dropna().unique())
        why = printable(reasons, 400).rstrip(".") or "no counter of traffic was chosen"
        plot.note(f"No traffic was measured ({why}), so this is the model's alone.")
    apart = not counted and table.matrix.nunique() <= MAX_MATRICES
    table["place"] = table.level.map(LEVELS.index)
    for _, own in table.groupby(["matrix", "place"] if apart else "place"):
        level = own.level.iloc[0] + f", {printable(own.matrix.iloc[0])}" * apart
        rows = own[(own.model_bytes > 0) & (own.measured_bytes != 0)]
        if len(rows) < len(own):
            plot.note(f"{level}: {len(own) - len(rows)} of {len(own)} points are 0, off the axes.")
        if rows.empty:
            continue
        ax = plot.panel(f"from {level}", SMALL)
        if counted:
            ax.set_title(f"from {level}: median ratio {rows.ratio.median():.2f}")
            scatter(plot, ax, rows.kernel, rows.model_bytes, rows.measured_bytes)
            ax.set(xlabel="the model's bytes", ylabel="measured bytes")
            continue
        for kernel, each in rows.groupby("kernel", sort=False):
            ax.plot(each.n, each.model_bytes, label=kernel, **plot.looks.dot(kernel) | HOLLOW)
        ax.set(ylabel="the model's bytes", yscale="log")
        swept_axis(ax, rows.n, axis_label("n"))
