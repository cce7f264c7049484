"""The pointer chase, and the queue that is fitted to it."""

import os
from dataclasses import replace

import numpy as np
import pytest

from spmm_cy.calibration.ceilings import measure_ceilings
from spmm_cy.calibration.latency import PAUSES, Chain
from spmm_cy.hardware import pages
from spmm_cy.hardware.machine import Machine, Probe
from spmm_cy.hardware.topology import detect
from spmm_cy.perfmodel.queueing import Queue
from spmm_cy.timing.monitor import Monitor


@pytest.mark.parametrize("line_bytes", [64, 256])
def test_a_chain_is_one_cycle_through_every_line_with_no_steady_stride(line_bytes):
    chain = Chain(2**16, replace(detect(), line_bytes=line_bytes), huge_pages=False)
    visited = [0]
    for _ in range(2**16 // line_bytes):
        visited.append(int(chain.next[visited[-1]]))
    assert sorted(visited[1:]) == list(range(0, 2**14, line_bytes // 4))
    assert np.mean(np.diff(visited, 2) == 0) < 0.05


def test_calibration_has_curves_by_working_set_page_size_and_load():
    affinity, two_cores = os.sched_getaffinity(0), replace(detect(), cores=min(2, detect().cores))
    machine = measure_ceilings("tiny", two_cores, Monitor(budget=0))
    assert os.sched_getaffinity(0) == affinity
    for size in 2**15, 2**22:
        assert machine.value("read_bandwidth", 1, working_set_bytes=size) > 0
        for huge in 0, 1:
            assert machine.value("latency", working_set_bytes=size, huge_pages=huge) > 0
    loads = [p.parameters["load_mb_per_s"] for p in machine.probes if p.probe == "loaded_latency"]
    assert loads[:1] == [0] * (detect().cores > 1)
    assert len(loads) == (1 + len(PAUSES)) * (detect().cores > 1)
    assert 1 <= Queue.of(machine).stretch(1e10) < np.inf


def loaded(waits):
    """A machine that reads 20 GB/s, with these nanoseconds at these loads in GB/s."""
    probes = [Probe("read_bandwidth", 4, None, 20.0, "GB/s", ())] + [
        Probe("loaded_latency", 4, None, wait, "ns", (), {"load_mb_per_s": 1000 * load})
        for load, wait in waits.items()
    ]
    return Machine("made up", detect(), "scalar", {}, tuple(probes))


def test_the_fit_finds_the_queue_and_goes_no_further_than_was_measured():
    queue = Queue.of(loaded({0: 100, 4: 107.5, 10: 130, 15: 190}))
    assert queue.q == pytest.approx(0.3)
    stretches = [queue.stretch(rate) for rate in (0, 10e9, 15e9, 20e9, np.inf)]
    assert stretches == pytest.approx([1, 1.3, 1.9, 1.9, 1.9])


@pytest.mark.parametrize("waits", [{}, {0: 100}, {0: 100, 10: 90}])
def test_without_a_rise_there_is_no_stretch(waits):
    assert Queue.of(loaded(waits)).stretch(1e10) == 1


def test_a_load_above_the_read_bandwidth_keeps_the_stretch_finite():
    assert Queue.of(loaded({0: 100, 25: 300})).stretch(1e12) == pytest.approx(3)


def test_huge_pages_are_of_the_systems_size(tmp_path, monkeypatch):
    (tmp_path / "hpage_pmd_size").write_text("536870912\n")
    (tmp_path / "enabled").write_text("always [madvise] never\n")
    (tmp_path / "numa_balancing").write_text("1\n")
    monkeypatch.setattr(pages, "HUGE_PAGES", tmp_path)
    monkeypatch.setattr(pages, "NUMA_BALANCING", tmp_path / "numa_balancing")
    assert Chain(2**16, detect(), huge_pages=True).next.ctypes.data % 2**29 == 0
    assert list(pages.policy().values()) == ["madvise", 2**29, 1]
