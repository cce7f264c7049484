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
        if probes.domain.nunique() == 1:  # the only domain is the whole node again
            probes = probes[probes.domain.isna()]
        for ax, (title, looks) in zip(row.panels(len(PANELS)), PANELS.items(), strict=True):
            shown = probes[probes.probe.isin(looks)]
            for probe, node in shown[shown.domain.isna()].groupby("probe"):
                ax.plot(node.threads, node.value, looks[probe], color=INK, label=probe)
                ax.vlines(node.threads, node.value_min, node.value_max, color=INK, linewidth=0.9)
            for probe, domains in shown[shown.domain.notna()].groupby("probe"):
                label, marker = f"{probe}, one NUMA domain", looks[probe][0]
                ax.plot(domains.threads, domains.value, marker, c=GREY, mfc="none", label=label)
            ax.set(title=title, ylabel=", ".join(shown.unit.unique()), ylim=(0, None))
            doubling_axis(ax, shown.threads, "threads")
        if len(probes):
            row.figure.legend(
                *row.figure.axes[0].get_legend_handles_labels(), loc="outside lower left", ncols=5
            )
