"""Prints the CPUs to which each named peer's two threads are pinned, in a timing process."""

import json
import os
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

import spmm_cy
from spmm_cy.generators import generate
from spmm_cy.timing import pinned
from spmm_study.bench import peers


def cpu_ticks():
    """Of each thread, in user mode."""
    tasks = Path("/proc/self/task").iterdir()
    return Counter(
        {int(t.name): int((t / "stat").read_text().rpartition(")")[2].split()[11]) for t in tasks}
    )


def affinities(names):
    A, X = generate("uniform", rows=20_000, per_row=50, seed=0), np.ones((20_000, 64), np.float32)
    spmm_cy.spmm(A, X, threads=2)  # so that our own OpenMP has pinned this thread
    found = {}
    for name in names:
        peer = peers.load(name)
        bound = peer.bind(A, X, np.empty_like(X), 2, peer.variants(64)[-1])
        before = cpu_ticks()
        while (cpu_ticks() - before).total() < 30:
            bound.run()
        busiest = (cpu_ticks() - before).most_common(2)
        found[name] = [sorted(os.sched_getaffinity(thread)) for thread, _ in busiest]
    return found


if __name__ == "__main__":
    import peer_threads  # the name under which the timing process finds it

    print(json.dumps(pinned.call(partial(peer_threads.affinities, sys.argv[1:]), "close", 2)))
