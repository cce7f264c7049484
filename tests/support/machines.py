"""Machines that we lack, and made-up coefficients."""

import numpy as np

from spmm_cy.hardware import topology
from spmm_cy.hardware.machine import Machine
from spmm_cy.hardware.topology import KIB, Cache, Topology
from spmm_cy.perfmodel.coefficients import Setting, table_of
from spmm_cy.perfmodel.defaults import uncalibrated
from spmm_cy.perfmodel.features import TERMS

_CACHES = Cache(1, 32 * KIB, 1), Cache(2, 512 * KIB, 1), Cache(3, 32768 * KIB, 2)
_GROUPS = tuple(tuple(range(first, first + 12)) for first in range(0, 48, 12))
_SMALL_CACHES = Cache(1, 8 * KIB, 1), Cache(2, 64 * KIB, 1), Cache(3, 1024 * KIB, 2)

ZEN = Topology("x86", "x86_64", 2, 64, 4096, _CACHES, ((0, 1),), 1 << 34, "AuthenticAMD-25-1")
SMALL = Topology("small", "x86_64", 2, 64, 4096, _SMALL_CACHES, ((0, 1),), 1 << 34)
FX700 = Topology(
    "A64FX", "aarch64", 48, 256, 65536, topology.A64FX[1], _GROUPS, 1 << 35, topology.A64FX_ID
)
DESKTOP, A64FX = uncalibrated(ZEN, "avx2", 32), uncalibrated(FX700, "sve", 64)


def machine_with(costs, on=SMALL):
    """`costs` maps each setting to its nanoseconds by term. Any other term is free."""
    settings = [
        table_of(setting, [1], [64], {"float32": np.array([[[ns.get(t, 0) for t in TERMS]]])})
        for setting, ns in costs.items()
    ]
    kernels = {"vector_bytes": 32, "log_spread": 0.1, "settings": settings}
    return Machine("made up", on, "avx2", {}, (), kernels)


def loop(layout, prefetch=0, aligned=0):
    knobs = {"layout": layout, "prefetch": prefetch, "aligned": aligned}
    return Setting.of("tuned", "package", knobs)
