"""Writes the time model's default coefficients into src/spmm_cy/perfmodel/data/.

python tools/write_coefficients.py measure   for this CPU: seven idle minutes on synthetic matrices
python tools/write_coefficients.py derive    for Intel's CPUs, from the Zen 4's
python tools/write_coefficients.py arm       for the A64FX and a generic Arm, without either
"""

import argparse
import json
import os
import sys
from pathlib import Path

import chips
import numpy as np

from spmm_cy import info
from spmm_cy.calibration.fitting import DTYPES, ROW_BYTES
from spmm_cy.calibration.kernel_costs import Effort, measure_costs
from spmm_cy.calibration.probe_products import ProbeFactory
from spmm_cy.core import _core
from spmm_cy.files import write_json
from spmm_cy.hardware.machine import Machine
from spmm_cy.hardware.topology import detect
from spmm_cy.perfmodel.coefficients import Coefficients, Setting, table_of
from spmm_cy.perfmodel.features import READS, TERMS, WRITES
from spmm_cy.timing.monitor import Monitor

DATA = Path(__file__).parents[1] / "src/spmm_cy/perfmodel/data"
THOROUGH = Effort(matrices=200, seconds=400, seconds_each=1.5, cases_each=8, scale=1.5, steps=400)


def measure() -> None:
    topology, here, monitor = detect(), info(), Monitor()
    guess = chips.coefficients(chips.SERVER, chips.guessed_loops(here["vector_bits"] // 8))
    guess["vector_bytes"] = here["vector_bits"] // 8
    prior = Machine("local", topology, here["isa"], {}, (), guess)
    if not os.environ.get("OMP_PROC_BIND"):  # OpenMP has read it already, so start again
        pinned = {"OMP_PROC_BIND": "close", "OMP_PLACES": "cores", "OPENBLAS_NUM_THREADS": "1"}
        os.execve(sys.executable, sys.orig_argv, os.environ | pinned)
    _core.pin_caller()
    kernels = measure_costs(prior, ProbeFactory({}, prior, papers=False), THOROUGH, monitor)
    if monitor.tally.disturbed():
        sys.exit(f"The machine was not idle: {monitor.tally.quality()['reason']}.")
    source = f"measured on {topology.cores} cores of an {topology.cpu} with {here['isa']}"
    kept = {key: kernels[key] for key in ("terms", "settings")}
    head = {"source": source, "measured_on": [topology.cpu_id, here["isa"]]}
    head["domain_bandwidth"] = chips.SERVER.domain_bandwidth
    write_json(DATA / topology.arch / f"{topology.cpu_id}.json", head | kept)


def derive() -> None:
    """Applies what timing a Skylake has shown: its cores write faster through their caches than
    around them, a copy costs more than on a Zen, prefetches into L2 lose 10% to L1's, and a
    narrow kernel has to prefetch A."""
    kernels = json.loads((DATA / "x86_64/AuthenticAMD-25-17.json").read_text())
    del kernels["measured_on"]
    zen, tables = Coefficients(kernels), []
    term = {name: np.isin(TERMS, name) for name in ("copy", "non_temporal", READS, WRITES)}
    for setting in zen.settings:
        knobs, threads = dict(setting.knobs), kernels["settings"][0]["threads"]
        like = Setting.of(*setting[:2], knobs | {"prefetch": min(knobs["prefetch"], 1)})
        ns = {}
        for dtype in DTYPES:
            costs = np.array([[zen.lookup(like, dtype, b, t) for b in ROW_BYTES] for t in threads])
            costs *= 1e9 * np.where(term["copy"], 1.5, 1) * (1 if like == setting else 1.1)
            if knobs["layout"] in chips.PREFETCH_ONLY_A and not knobs["prefetch"]:
                costs *= np.where(term[READS], 2, 1)
            through_caches = (costs @ term[WRITES])[..., None]
            ns[dtype] = np.maximum(costs, 1.3 * through_caches * term["non_temporal"])
        tables.append(table_of(setting, threads, ROW_BYTES, ns))
    source = "not measured: a Zen 4's, with a Skylake's dearer copies, stores and L2 prefetches"
    derived = kernels | {"source": source, "settings": tables}
    write_json(DATA / "x86_64/GenuineIntel-6-85.json", derived)


def arm() -> None:
    import traced_loops  # which needs the cross compiler, qemu and llvm-mca of the emulated tests

    for name, chip in chips.ARM.items():
        source = f"not measured: estimated from {chip.manual} and llvm-mca's {chip.mca}"
        kernels = chips.coefficients(chip, traced_loops.cycles(chip))
        write_json(DATA / f"aarch64/{name}.json", {"source": source} | kernels)


if __name__ == "__main__":
    commands = {command.__name__: command for command in (measure, derive, arm)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("command", choices=commands)
    commands[parser.parse_args().command]()
