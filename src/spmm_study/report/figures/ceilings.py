"""What calibration found."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spmm_cy.hardware.machine import Machine
from spmm_cy.perfmodel.queueing import Queue
from spmm_study.report.figures.style import DASHES, GREY, INK, decades, doubling_axis, platform_rows
from spmm_study.report.points import PROBE_PARAMETERS
from spmm_study.report.results import Results, count
from spmm_study.report.tables import calibration as calibration_table

PANELS = {
    "memory": {"bandwidth": "o-", "read_bandwidth": "s--", "triad": "x"},
    "in-register FMA, FP32": {"fma_peak": "o-"},
    "loads from L1": {"l1_load": "o-"},
}


def calibration(figure: Figure, results: Results) -> None:
    table = calibration_table(results)
    on_curve = table[PROBE_PARAMETERS].notna().any(axis="columns")
    lines = 1 + int(on_curve.any())
    for row in platform_rows(figure, results, inches=2.9 * lines):
        here = table.platform == row.platform
        axes = row.figure.subplots(lines, len(PANELS), squeeze=False)
        _by_threads(list(axes[0]), table[here & ~on_curve].sort_values("threads"))
        if here.any():
            row.figure.legend(
                *axes[0, 0].get_legend_handles_labels(), loc="outside lower left", ncols=5
            )
        if (here & on_curve).any():
            _by_working_set(axes[1, 0], axes[1, 1], table[here & on_curve])
            _by_load(axes[1, 2], table[here], results.machines[row.platform])
        for ax in axes[1:].flat:
            if not ax.has_data():
                ax.remove()


def _by_threads(axes: list[Axes], probes: pd.DataFrame) -> None:
    if probes.domain.nunique() == 1:  # the only domain is the whole node again
        probes = probes[probes.domain.isna()]
    for ax, (title, looks) in zip(axes, PANELS.items(), strict=True):
        shown = probes[probes.probe.isin(looks)]
        for probe, node in shown[shown.domain.isna()].groupby("probe"):
            ax.plot(node.threads, node.value, looks[probe], color=INK, label=probe)
            ax.vlines(node.threads, node.value_min, node.value_max, color=INK, linewidth=0.9)
        for probe, domains in shown[shown.domain.notna()].groupby("probe"):
            label, marker = f"{probe}, one NUMA domain", looks[probe][0]
            ax.plot(domains.threads, domains.value, marker, c=GREY, mfc="none", label=label)
        ax.set(title=title, ylabel=", ".join(shown.unit.unique()), ylim=(0, None))
        doubling_axis(ax, shown.threads, "threads")


def _by_working_set(reads: Axes, waits: Axes, probes: pd.DataFrame) -> None:
    for ax, probe, by in (reads, "read_bandwidth", "threads"), (waits, "latency", "huge_pages"):
        shown = probes[probes.probe == probe]
        for dashes, (value, curve) in zip(DASHES, shown.groupby(by), strict=False):
            label = count(value, "thread") if ax is reads else f"{('small', 'huge')[value]} pages"
            mib = curve.working_set_bytes.to_numpy(float) / 2**20
            ax.plot(mib, curve.value, dashes, marker=".", color=INK, label=label)
        if len(shown):
            ax.set(title=probe, xlabel="working set (MiB)", ylabel=shown.unit.iloc[0])
            ax.set(xscale="log", ylim=(0, None))
            decades(ax.xaxis)
            ax.legend()


def _by_load(ax: Axes, probes: pd.DataFrame, machine: Machine) -> None:
    loaded = probes[probes.probe == "loaded_latency"].sort_values("load_mb_per_s")
    if loaded.empty:
        return
    load, queue = loaded.load_mb_per_s.to_numpy(float) / 1e3, Queue.of(machine)
    ax.plot(load, loaded.value, "o", color=INK, label="measured")
    ax.vlines(load, loaded.value_min, loaded.value_max, color=INK, linewidth=0.9)
    fitted = [loaded.value.iloc[0] * queue.stretch(1e9 * each) for each in load]
    ax.plot(load, fitted, color=GREY, label=f"a queue with q = {queue.q:.2f}")
    ax.set(title="loaded_latency", xlabel="the other threads' GB/s", ylabel="ns", ylim=(0, None))
    ax.legend(loc="lower right")
