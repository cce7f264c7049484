"""The machine's ceilings and latencies, as calibration measured them."""

import pandas as pd

from spmm_cy.hardware.machine import Machine
from spmm_cy.perfmodel.queueing import Queue
from spmm_study.report.figures.curves import draw_spans, floats
from spmm_study.report.figures.plot import Plot
from spmm_study.report.figures.scales import swept_axis
from spmm_study.report.figures.style import BLACK, GREY
from spmm_study.report.points import PROBE_PARAMETERS
from spmm_study.report.tables import calibration

WIDTH = 17  # of a panel, so that the six wrap into lines of three or of two
BY_THREADS = {
    "memory (GB/s)": {"bandwidth": "o-", "read_bandwidth": "s--", "triad": "x"},
    "FP32 FMA (GFLOP/s)": {"fma_peak": "^-"},
    "loads from L1 (GB/s)": {"l1_load": "v-"},
}
# A probe's axis, the parameter that splits it, and its lines where that is low and high.
BY_WORKING_SET = {
    "read_bandwidth": ("reads (GB/s)", "threads", {"one thread": ":", "all threads": "--"}),
    "latency": ("latency (ns)", "huge_pages", {"small pages": "-.", "huge pages": "-"}),
}


def probes(plot: Plot) -> None:
    """Plots the ceilings against threads, and then the working-set and load curves."""
    if (machine := plot.results.machine) is None:
        return plot.note("No calibration of this platform.")
    table = calibration(plot.results)
    on_curve = table[PROBE_PARAMETERS].notna().any(axis="columns")
    _by_threads(plot, table[~on_curve].sort_values("threads"))
    _by_working_set(plot, table[on_curve])
    _by_load(plot, table, machine)


def _by_threads(plot: Plot, table: pd.DataFrame) -> None:
    if table.domain.nunique() == 1:  # the only domain is the whole node again
        table = table[table.domain.isna()]
    for label, formats in BY_THREADS.items():
        ax, shown = plot.panel(width=WIDTH), table[table.probe.isin(formats)]
        for probe, node in shown[shown.domain.isna()].groupby("probe"):
            ax.plot(node.threads, node.value, formats[probe], color=BLACK, label=probe)
            draw_spans(ax, (node.threads,) * 2, (node.value_min, node.value_max), BLACK)
        for probe, domains in shown[shown.domain.notna()].groupby("probe"):
            name, marker = f"{probe}, one NUMA domain", formats[probe][0]
            ax.plot(domains.threads, domains.value, marker, c=GREY, mfc="none", label=name)
        ax.set(ylabel=label, yscale="log")
        swept_axis(ax, shown.threads, "threads")


def _by_working_set(plot: Plot, table: pd.DataFrame) -> None:
    for probe, (label, by, lines) in BY_WORKING_SET.items():
        if len(shown := table[table.probe == probe]):
            ax = plot.panel(width=WIDTH)
            for value, curve in shown.groupby(by):
                name = list(lines)[int(value > (by == "threads"))]
                mib = floats(curve.working_set_bytes) / 2**20
                ax.plot(mib, curve.value, lines[name], color=BLACK, label=name)
            ax.set(xscale="log", yscale="log", xlabel="working set (MiB)", ylabel=label)


def _by_load(plot: Plot, table: pd.DataFrame, machine: Machine) -> None:
    loaded = table[table.probe == "loaded_latency"].sort_values("load_mb_per_s")
    if loaded.empty:
        return
    load, queue = floats(loaded.load_mb_per_s) / 1e3, Queue.of(machine)
    ax = plot.panel(f"q = {queue.q:.2f}", WIDTH)
    ax.plot(load, loaded.value, "D", color=BLACK, label="loaded_latency", clip_on=False)
    draw_spans(ax, (load, load), (loaded.value_min, loaded.value_max), BLACK)
    fitted = [loaded.value.iloc[0] * queue.stretch(1e9 * each) for each in load]
    ax.plot(load, fitted, color=GREY, label="a queue with that q")
    ax.set(xlabel="the other threads' GB/s", ylabel="loaded latency (ns)")
