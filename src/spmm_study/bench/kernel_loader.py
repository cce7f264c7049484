"""Loads the builds and peers of a sweep, and binds each point to its arrays."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from spmm_cy import plan, spmm
from spmm_cy.api.conversion import checked_csr
from spmm_cy.api.plans import prepare
from spmm_cy.core import _core
from spmm_cy.formats import CSR
from spmm_cy.hardware.machine import Machine
from spmm_cy.kernels.baselines import PACKAGE, Build, row_cuts
from spmm_cy.kernels.registry import KERNELS
from spmm_cy.perfmodel.defaults import this_machine
from spmm_cy.planner.choice import choose_within, for_machine
from spmm_cy.planner.explanation import in_brief
from spmm_cy.prediction.predict import analyser
from spmm_study.bench import build_records, peers
from spmm_study.bench.bound_kernel import BoundKernel
from spmm_study.bench.own_kernels import build_name
from spmm_study.bench.points import PEER, PLANNED, Point
from spmm_study.bench.vectorisation import tracer_of
from spmm_study.bench.verification import Array


class KernelLoader:
    def __init__(self, build_folders: Mapping[str, Path], machine: Machine | None = None) -> None:
        self._machine = machine  # the calibration that plans are made by
        self._builds = {name: build_records.load(folder) for name, folder in build_folders.items()}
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

    def bind(self, point: Point, A: csr_array, X: Array, Y: Array) -> BoundKernel | None:
        """Returns None if the point's storage format does not apply to this product."""
        n, threads, knobs = point.case.n, point.case.threads, dict(point.knobs)
        if point.build == PEER:
            return self.peers[point.kernel].bind(A, X, Y, threads, knobs["variant"])
        if point.kernel in PLANNED:
            # Plan as a process with that many threads would: they place its pages, and tune it.
            ceiling = _core.set_thread_ceiling(threads)
            try:
                if point.kernel == "fixed_format":
                    return self._bind_format(knobs.get("format", CSR.name), A, X, Y, threads)
                return self._bind_plan(A, X, Y, threads, tune=point.kernel == "autotuned")
            finally:
                _core.set_thread_ceiling(ceiling)
        if point.kernel == "tuned_oneshot":
            return BoundKernel(partial(spmm, A, X, threads=threads), lambda Y: Y, isa=self._isa)
        name = point.build if point.kernel in KERNELS else build_name(point.build, point.kernel)
        build = self._builds[name]
        kernel = build.bind(point.kernel, A, X, Y, threads, **knobs)
        entries = np.diff(A.indptr[row_cuts(A, threads, knobs.get("split"))])
        return BoundKernel(
            kernel,
            lambda _: Y,
            lambda threads: threads,
            build.isa_of(point.kernel),
            imbalance=float(entries.max() / entries.mean()) if A.nnz else 1.0,
            finishing_times=kernel.finishing_times if threads > 1 else None,
            arithmetic=lambda: self._tracer(name).arithmetic(point.kernel, n, **knobs),
        )

    def _bind_plan(self, A: csr_array, X: Array, Y: Array, threads: int, tune: bool) -> BoundKernel:
        n = X.shape[1]
        P = plan(A, None if X.itemsize == 2 else n, tune=tune, machine=self._machine)
        run, schedule = partial(P.matmul, X, out=Y, threads=threads), in_brief(prepare(P, X))
        return BoundKernel(
            run, lambda _: Y, lambda _: P.team(n, threads), self._isa, P.nbytes, schedule
        )

    def _bind_format(
        self, name: str, A: csr_array, X: Array, Y: Array, threads: int
    ) -> BoundKernel | None:
        machine = this_machine(self._machine)
        problem = analyser(A, machine)(X.shape[1], X.dtype.name)
        schedule = choose_within(name, problem, machine)
        if schedule is None or problem.x_itemsize != X.itemsize:
            return None
        source = for_machine(_core.CsrStorage(*checked_csr(A).copy()), machine)
        storage = schedule.format.build(source)
        run = partial(storage.multiply, X, Y, 1.0, 0.0, threads, schedule)
        return BoundKernel(
            run, lambda _: Y, lambda used: used, self._isa, storage.nbytes, in_brief(schedule)
        )
