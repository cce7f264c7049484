"""What calibration found."""

from matplotlib.figure import Figure

from spmm_cy.report.figures.style import GREY, INK, doubling_axis, platform_rows
from spmm_cy.report.results import Results
from spmm_cy.report.tables import calibration as calibration_table

PANELS = {
    "memory": {"bandwidth": "o-", "read_bandwidth": "s--", "triad": "x"},
    "in-register FMA, FP32": {"fma_peak": "o-"},
    "loads from L1": {"l1_load": "o-"},
}


def calibration(figure: Figure, results: Results) -> None:
    table = calibration_table(results)
    for row in platform_rows(figure, results, inches=2.9):
        probes = table[table.platform == row.platform].sort_values("threads")
        for ax, (title, looks) in zip(row.panels(len(PANELS)), PANELS.items(), strict=True):
            shown = probes[probes.probe.isin(looks)]
            for probe, node in shown[shown.domain.isna()].groupby("probe"):
                ax.plot(node.threads, node.value, looks[probe], color=INK, label=probe)
                ax.vlines(node.threads, node.value_min, node.value_max, color=INK, linewidth=0.9)
            domains = shown[shown.domain.notna()]
            if len(domains):
                label = "one NUMA domain"
                ax.plot(domains.threads, domains.value, "D", color=GREY, mfc="none", label=label)
            ax.set(title=title, ylabel=", ".join(shown.unit.unique()), ylim=(0, None))
            doubling_axis(ax, shown.threads, "threads")
        if len(probes):
            row.figure.legend(
                *row.figure.axes[0].get_legend_handles_labels(), loc="outside lower left", ncols=4
            )
