import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from spmm_cy.calibration import ceilings
from spmm_cy.calibration.ceilings import PROBES, measure_ceilings
from spmm_cy.core.instruction_sets import ISAS
from spmm_cy.hardware.machine import Machine, Probe
from spmm_cy.hardware.topology import detect
from spmm_cy.timing.monitor import Monitor

TWO_CORES = replace(detect(), cores=min(2, detect().cores))


@pytest.fixture(scope="module")
def machine():
    return measure_ceilings("tiny", TWO_CORES, Monitor(budget=0))


@pytest.mark.parametrize("isa", ISAS)
def test_every_probe_on_every_instruction_set(isa, monkeypatch):
    monkeypatch.setenv("SPMM_CY_ISA", isa)
    affinity = os.sched_getaffinity(0)
    machine = measure_ceilings("tiny", TWO_CORES, Monitor(budget=0))
    assert machine.isa == isa
    assert {probe.probe for probe in machine.probes} >= set(PROBES)
    for probe in (probe for probe in machine.probes if probe.probe in PROBES):
        assert 0 < min(probe.samples) <= max(probe.samples) == probe.value < float("inf")
    assert os.sched_getaffinity(0) == affinity


def test_an_a64fx_is_probed_by_powers_of_two_and_by_domain():
    groups = tuple(tuple(range(first, first + 12)) for first in (12, 24, 36, 48))
    a64fx = replace(detect(), cores=48, numa=groups)
    steps = list(ceilings.schedule(list(range(12, 60)), a64fx))
    bandwidth = [(domain, team) for name, domain, team in steps if name == "bandwidth"]
    whole_node = [len(team) for domain, team in bandwidth if domain is None]
    assert whole_node == [1, 2, 4, 8, 16, 32, 48]
    assert [(d, tuple(team)) for d, team in bandwidth if d is not None] == list(enumerate(groups))


def test_hardware_threads_come_after_cores(tmp_path, monkeypatch):
    for cpu, siblings in enumerate(["0-1", "0-1", "2-3", "2-3"]):
        (tmp_path / f"cpu/cpu{cpu}/topology").mkdir(parents=True)
        (tmp_path / f"cpu/cpu{cpu}/topology/thread_siblings_list").write_text(siblings + "\n")
    monkeypatch.setattr(ceilings, "SYSTEM", tmp_path)
    assert ceilings.cores_first(range(4), replace(detect(), numa=((0, 1, 2, 3),))) == [
        0,
        2,
        1,
        3,
    ]


def test_all_cores_are_found_when_openmp_has_pinned_the_caller():
    script = (
        "from spmm_cy.calibration.ceilings import Monitor, measure_ceilings;"
        "from spmm_cy.hardware.topology import detect;"
        "print(len(set(measure_ceilings('tiny', detect(), Monitor(budget=0)).provenance['cpus'])))"
    )
    bound = os.environ | {"OMP_PROC_BIND": "close", "OMP_PLACES": "cores"}
    assert int(subprocess.check_output([sys.executable, "-c", script], env=bound)) == detect().cores


def test_the_file_keeps_everything(machine, tmp_path):
    machine.save(tmp_path / "machine.json")
    assert Machine.load(tmp_path / "machine.json") == machine


def test_a_newer_or_broken_file_is_refused(machine, tmp_path):
    path = tmp_path / "machine.json"
    machine.save(path)
    text = path.read_text()
    for content, complaint in [
        (json.dumps(json.loads(text) | {"format": 3}), "Upgrade"),
        (text[:100], "not a machine file"),
        ('{"format": 1}', "not a machine file"),
        ("[]", "not a machine file"),
    ]:
        path.write_text(content)
        with pytest.raises(ValueError, match=complaint):
            Machine.load(path)


def test_values_between_thread_counts(machine):
    points = [(1, None, 10.0), (4, None, 40.0), (8, None, 48.0), (4, 0, 7.0)]
    curve = replace(machine, probes=tuple(Probe("bandwidth", *p, "GB/s", ()) for p in points))
    assert [curve.value("bandwidth", threads) for threads in (1, 6, None)] == [10, 44, 48]
    assert curve.value("bandwidth", domain=0) == 7
    with pytest.raises(KeyError, match="latency"):
        curve.value("latency")
