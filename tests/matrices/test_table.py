import threading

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
