"""Binds a point to its arrays: a paper's kernel, the library and a peer all look alike after."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from spmm_cy import info, plan, spmm
from spmm_cy.kernels.baselines import Build, row_cuts
from spmm_study.bench import peers
from spmm_study.bench.points import PACKAGE, PEER, Point
from spmm_study.bench.vectorisation import Tracer, tracer_of
from spmm_study.bench.verification import Array


@dataclass(frozen=True)
class Contender:
    run: Callable[[], object]
    result: Callable[[object], Array]  # of the latest run, given what that returned
    team: Callable[[object], int | None]  # likewise; None if only watching its threads can tell
    isa: str | None = None
    plan_bytes: int | None = None
    close: Callable[[], object] = lambda: None
    resume: Callable[[], object] = lambda: None  # before it runs, if others have run since
    # Of the papers' kernels, whose threads each have one fixed share.
    imbalance: float | None = None  # the busiest thread's entries over the mean
    finishing_times: Callable[[], list[float]] | None = None  # on several threads
    # The class of instructions, such as scalar or sve, that does most of its work. The first call
    # disassembles the build, so it belongs outside anything that is timed.
    arithmetic: Callable[[], str | None] = lambda: None


class Roster:
    """The builds and peers of one sweep."""

    def __init__(self, build_folders: Mapping[str, Path]) -> None:
        self._builds = {name: Build.load(folder) for name, folder in build_folders.items()}
        self._builds[PACKAGE] = Build.load(None)
        self._tracers: dict[str, Tracer] = {}
        self.peers: dict[str, peers.Peer] = {}
        self.absent: dict[str, str] = {}  # and why

    def entrants(self, point: Point) -> list[Point]:
        """The point itself; for a peer, one for each way to call it, or none if it is absent."""
        name = point.kernel
        if point.build != PEER:
            return [point]
        if name not in self.peers and name not in self.absent:
            try:
                self.peers[name] = peers.load(name)
            except peers.PeerAbsent as absence:
                self.absent[name] = str(absence)
        variants = self.peers[name].variants(point.cell.n) if name in self.peers else ()
        return [replace(point, knobs=(("variant", variant),)) for variant in variants]

    def bind(self, point: Point, A: csr_array, X: Array, Y: Array) -> Contender:
        n, threads, knobs = point.cell.n, point.cell.threads, dict(point.knobs)
        if point.build == PEER:
            bound = self.peers[point.kernel].bind(A, X, Y, threads, knobs["variant"])
            return Contender(
                bound.run,
                lambda _: bound.result(),
                lambda _: None,
                close=bound.close,
                resume=bound.resume,
            )
        if point.kernel == "tuned":
            P = plan(A, n=n)
            run = partial(P.matmul, X, out=Y, threads=threads)
            return Contender(run, lambda _: Y, lambda _: P.team(n, threads), _isa(), P.nbytes)
        if point.kernel == "tuned_oneshot":
            return Contender(partial(spmm, A, X, threads=threads), _itself, lambda _: None, _isa())
        build = self._builds[point.build]
        kernel = build.bind(point.kernel, A, X, Y, threads, **knobs)
        entries = np.diff(A.indptr[row_cuts(A, threads, knobs.get("split"))])
        return Contender(
            kernel,
            lambda _: Y,
            _itself,
            build.isa_of(point.kernel),
            imbalance=float(entries.max() / entries.mean()) if A.nnz else 1.0,
            finishing_times=kernel.finishing_times if threads > 1 else None,
            arithmetic=partial(self._arithmetic, point),
        )

    def _arithmetic(self, point: Point) -> str | None:
        if point.build not in self._tracers:
            self._tracers[point.build] = tracer_of(self._builds[point.build])
        return self._tracers[point.build].arithmetic(
            point.kernel, point.cell.n, **dict(point.knobs)
        )


def _isa() -> str:
    return str(info()["isa"])


def _itself(returned: Any) -> Any:
    return returned
