"""Pickles plans into a .tar.xz. Run it with the release whose pickles are to be kept.

    python write_plans.py stored/plans-6e729e1.tar.xz

stored/plans-a998a50.tar.xz has the second format of pickle, which adds `max_bytes`.
"""

import inspect
import io
import itertools
import pickle
import sys
import tarfile
from unittest import mock

import numpy as np
from scipy import sparse

import spmm_cy

WIDTHS = 1, 8, 12
CANDIDATES = 12


def matrix(dtype=np.float32):
    """Small whole numbers, so that products are exact. Its rows come in a scattered order."""
    rows, cols, per_row = 1024, 4099, 4
    columns = np.arange(rows)[:, None] * 1531 % (cols - per_row) + np.arange(per_row)
    values = (np.arange(columns.size) % 7 - 3).astype(dtype)
    starts = np.arange(rows + 1) * per_row
    return sparse.csr_array((values, columns.ravel(), starts), shape=(rows, cols))


def tuned():
    P = spmm_cy.plan(matrix(), n=8, tune=True)
    for operator, n in itertools.product([P, P.T], WIDTHS):
        operator @ np.ones((operator.shape[1], n), np.float32)
    return P


def tuned_to(place):
    """As on a machine where the candidate at that place is the fastest."""

    def fastest(trials, *_):
        return list(trials)[place % len(trials)]

    with mock.patch("spmm_cy.product.prepared.fastest", fastest):
        return tuned()


def plans():
    yield "untuned", spmm_cy.plan(matrix(), n=8)
    yield "no_width", spmm_cy.plan(matrix(np.float64))
    yield "transpose", spmm_cy.plan(matrix(), n=8).T
    yield "integers", spmm_cy.plan(matrix(np.int16), n=8)
    yield "from_coo", spmm_cy.plan(matrix().tocoo(), n=8)
    yield "tuned", tuned()
    for place in range(CANDIDATES):
        yield f"tuned_to_{place}", tuned_to(place)
    if "max_bytes" in inspect.signature(spmm_cy.plan).parameters:
        yield "max_bytes", spmm_cy.plan(matrix(), n=8, max_bytes=50_000)


if __name__ == "__main__":
    with tarfile.open(sys.argv[1], "w:xz") as archive:
        for name, plan in plans():
            content, member = pickle.dumps(plan), tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
