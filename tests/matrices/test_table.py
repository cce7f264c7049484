import threading
import tracemalloc

import numpy as np

from spmm_cy.io.assembly import from_entries
from spmm_cy.io.table import Layout, scan_blocks


def test_a_scan_that_is_abandoned_joins_no_thread(monkeypatch):
    """The garbage collector may end it anywhere, even while a starting thread holds a lock."""
    joined = []
    monkeypatch.setattr(threading.Thread, "join", lambda thread: joined.append(thread))
    scan = scan_blocks([b"1\n"] * 40, Layout("i", "a number"), first_line=1)
    assert [next(scan).first_line for _ in range(4)] == [1, 2, 3, 4]
    del scan
    assert not joined
    assert len(list(scan_blocks([b"1\n"] * 40, Layout("i", "a number"), 1))) == 40 and joined


def test_scipy_takes_the_sorted_entries_without_another_copy():
    rows, cols = np.divmod(np.arange(200_000, dtype=np.int32), 100)
    values = np.ones(200_000)
    tracemalloc.start()
    from_entries(rows, cols, values, (2000, 100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * (cols.nbytes + values.nbytes)
