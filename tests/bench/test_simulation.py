"""The replay of a plan's tasks on 48 simulated cores. These are counts, and not timings."""

import numpy as np
import pytest
from scipy import sparse

from spmm_cy.core import _core
from spmm_cy.generators import generate
from spmm_study.bench.simulation import simulate


def with_hubs():
    A = generate("uniform", rows=500_000, per_row=16, seed=0)
    hubs = sparse.csr_array(np.tile(np.arange(500_000) % 5 == 0, (3, 1)), dtype=np.float32)
    return sparse.vstack([A[:50_000], hubs, A[50_000:]], format="csr")


MATRICES = {
    "power_law": lambda: generate("power_law", rows=100_000, per_row=32, seed=0),
    "clustered": lambda: generate("clustered", rows=200_000, per_row=16, seed=0),
    "hubs": with_hubs,
}


def on_all_cores(A, widths=(1, 64)):
    return [row for row in simulate(sparse.csr_array(A), widths) if row["threads"] == 48]


@pytest.mark.parametrize("matrix", MATRICES)
def test_work_is_even_and_local_and_parallel(matrix):
    rows = on_all_cores(MATRICES[matrix]())
    assert len(rows) == 4 and {(row["source"], row["team"]) for row in rows} == {("simulated", 48)}
    for row in rows:
        assert row["busiest_over_mean"] <= 1.1, row
        assert row["a_y_local_share"] >= 0.95, row
        assert row["serial_share"] < 0.02, row


def test_it_would_show_tasks_in_the_wrong_domain_and_threads_that_never_help(monkeypatch):
    A, loops_of = MATRICES["power_law"](), _core.loops_of
    monkeypatch.setattr(_core, "loops_of", lambda *given: [t[::-1] for t in loops_of(*given)])
    assert max(row["a_y_local_share"] for row in on_all_cores(A, [1])) < 0.5

    def lopsided(*given):
        ((*tasks,),) = loops_of(*given)
        return [[(0, 0, tasks[-1][2])] + [(0, 0, 0)] * (len(tasks) - 1)]

    monkeypatch.setattr(_core, "loops_of", lopsided)
    with np.errstate(all="ignore"):
        assert min(row["busiest_over_mean"] for row in on_all_cores(A, [1])) > 10
