"""Loads the builds and peers of a sweep, and binds each point to its arrays."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from spmm_cy import plan, spmm
from spmm_cy.api.plans import schedule_of
from spmm_cy.core import _core
from spmm_cy.hardware.machine import Machine
from spmm_cy.kernels.baselines import PACKAGE, Build, row_cuts
from spmm_cy.planner.explanation import in_brief
from spmm_study.bench import peers
from spmm_study.bench.bound_kernel import BoundKernel
from spmm_study.bench.points import PEER, PLANNED, Point
from spmm_study.bench.vectorisation import tracer_of
from spmm_study.bench.verification import Array


class KernelLoader:
    def __init__(self, build_folders: Mapping[str, Path], machine: Machine | None = None) -> None:
        self._machine = machine  # the calibration that plans are made by
        self._builds = {name: Build.load(folder) for name, folder in build_folders.items()}
        self._builds[PACKAGE] = Build.load()
        self._tracer = cache(lambda build: tracer_of(self._builds[build]))
        self._isa = self._builds[PACKAGE].simd_isa()  # the library's own choice
        self.peers: dict[str, peers.Peer] = {}
        self.absent: dict[str, str] = {}  # the reason for each absent peer

    def expand(self, point: Point) -> list[Point]:
        """Expands a peer's point into one per variant, or none if it is absent. Others stay."""
        name = point.kernel
        if point.build != PEER:
            return [point]
        if name not in self.peers and name not in self.absent:
            try:
                self.peers[name] = peers.load(name)
            except peers.PeerAbsent as absence:
                self.absent[name] = str(absence)
        variants = self.peers[name].variants(point.case.n) if name in self.peers else ()
        return [replace(point, knobs=(("variant", variant),)) for variant in variants]

    def bind(self, point: Point, A: csr_array, X: Array, Y: Array) -> BoundKernel:
        n, threads, knobs = point.case.n, point.case.threads, dict(point.knobs)
        if point.build == PEER:
            return self.peers[point.kernel].bind(A, X, Y, threads, knobs["variant"])
        if point.kernel in PLANNED:
            return self._bind_plan(A, X, Y, threads, tune=point.kernel == "autotuned")
        if point.kernel == "tuned_oneshot":
            return BoundKernel(partial(spmm, A, X, threads=threads), lambda Y: Y, isa=self._isa)
        build = self._builds[point.build]
        kernel = build.bind(point.kernel, A, X, Y, threads, **knobs)
        entries = np.diff(A.indptr[row_cuts(A, threads, knobs.get("split"))])
        return BoundKernel(
            kernel,
            lambda _: Y,
            lambda threads: threads,
            build.isa_of(point.kernel),
            imbalance=float(entries.max() / entries.mean()) if A.nnz else 1.0,
            finishing_times=kernel.finishing_times if threads > 1 else None,
            arithmetic=lambda: self._tracer(point.build).arithmetic(point.kernel, n, **knobs),
        )

    def _bind_plan(self, A: csr_array, X: Array, Y: Array, threads: int, tune: bool) -> BoundKernel:
        """Plans as a process with that many threads would: they place its pages, and tune it."""
        n, ceiling = X.shape[1], _core.set_thread_ceiling(threads)
        try:
            P = plan(A, n, tune=tune, machine=self._machine)
        finally:
            _core.set_thread_ceiling(ceiling)
        run, schedule = partial(P.matmul, X, out=Y, threads=threads), in_brief(schedule_of(P, n))
        return BoundKernel(
            run, lambda _: Y, lambda _: P.team(n, threads), self._isa, P.nbytes, schedule
        )
