"""The machine's ceilings and latencies, as calibration measured them."""

import pandas as pd
from matplotlib.axes import Axes

from spmm_cy.hardware.machine import Machine
from spmm_cy.perfmodel.queueing import Queue
from spmm_study.report.figures.plot import Plot
from spmm_study.report.figures.style import BLACK, DASHES, GREY, decimal_ticks, log2_axis
from spmm_study.report.points import PROBE_PARAMETERS
from spmm_study.report.results import plural
from spmm_study.report.tables import calibration

PANELS = {
    "memory": {"bandwidth": "o-", "read_bandwidth": "s--", "triad": "x"},
    "in-register FMA, FP32": {"fma_peak": "o-"},
    "loads from L1": {"l1_load": "o-"},
}


def probes(plot: Plot) -> None:
    """Plots the ceilings against threads above, and the working-set and load curves below."""
    if (machine := plot.results.machine) is None:
        return plot.message("no calibration of this platform")
    table = calibration(plot.results)
    on_curve = table[PROBE_PARAMETERS].notna().any(axis="columns")
    axes = plot.figure.subplots(2 if on_curve.any() else 1, len(PANELS), squeeze=False)
    plot.height = 2.9 * len(axes)
    _by_threads(list(axes[0]), table[~on_curve].sort_values("threads"))
    plot.figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower left", ncols=5)
    if on_curve.any():
        _by_working_set(axes[1, 0], axes[1, 1], table[on_curve])
        _by_load(axes[1, 2], table, machine)
    for ax in axes[1:].flat:
        if not ax.has_data():
            ax.remove()


def _by_threads(axes: list[Axes], table: pd.DataFrame) -> None:
    if table.domain.nunique() == 1:  # the only domain is the whole node again
        table = table[table.domain.isna()]
    for ax, (title, formats) in zip(axes, PANELS.items(), strict=True):
        shown = table[table.probe.isin(formats)]
        for probe, node in shown[shown.domain.isna()].groupby("probe"):
            ax.plot(node.threads, node.value, formats[probe], color=BLACK, label=probe)
            ax.vlines(node.threads, node.value_min, node.value_max, color=BLACK, linewidth=0.9)
        for probe, domains in shown[shown.domain.notna()].groupby("probe"):
            label, marker = f"{probe}, one NUMA domain", formats[probe][0]
            ax.plot(domains.threads, domains.value, marker, c=GREY, mfc="none", label=label)
        ax.set(title=title, ylabel=", ".join(shown.unit.unique()), ylim=(0, None))
        log2_axis(ax, shown.threads, "threads")


def _by_working_set(left: Axes, right: Axes, table: pd.DataFrame) -> None:
    for ax, probe, by in (left, "read_bandwidth", "threads"), (right, "latency", "huge_pages"):
        shown = table[table.probe == probe]
        for dashes, (value, curve) in zip(DASHES, shown.groupby(by), strict=False):
            label = plural(value, "thread") if ax is left else f"{('small', 'huge')[value]} pages"
            mib = curve.working_set_bytes.to_numpy(float) / 2**20
            ax.plot(mib, curve.value, dashes, marker=".", color=BLACK, label=label)
        if len(shown):
            ax.set(title=probe, xlabel="working set (MiB)", ylabel=shown.unit.iloc[0])
            ax.set(xscale="log", ylim=(0, None))
            decimal_ticks(ax.xaxis)
            ax.legend()


def _by_load(ax: Axes, table: pd.DataFrame, machine: Machine) -> None:
    loaded = table[table.probe == "loaded_latency"].sort_values("load_mb_per_s")
    if loaded.empty:
        return
    load, queue = loaded.load_mb_per_s.to_numpy(float) / 1e3, Queue.of(machine)
    ax.plot(load, loaded.value, "o", color=BLACK, label="measured")
    ax.vlines(load, loaded.value_min, loaded.value_max, color=BLACK, linewidth=0.9)
    fitted = [loaded.value.iloc[0] * queue.stretch(1e9 * each) for each in load]
    ax.plot(load, fitted, color=GREY, label=f"a queue with q = {queue.q:.2f}")
    ax.set(title="loaded_latency", xlabel="the other threads' GB/s", ylabel="ns", ylim=(0, None))
    ax.legend(loc="lower right")
