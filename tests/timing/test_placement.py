import errno
import mmap
import resource
from dataclasses import replace

import numpy as np
import pytest
from paper_checks import ragged
from scipy.sparse import csr_array

from spmm_cy.hardware.topology import detect
from spmm_cy.timing import placement
from spmm_cy.timing.placement import PLACEMENTS, place


@pytest.mark.parametrize("how", PLACEMENTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("lengths", [(), (0, 0), (3, 0, 5000, 1)])
def test_the_copies_are_equal_and_separate(how, dtype, lengths):
    A = csr_array(ragged(lengths), dtype=dtype)
    X = np.asfortranarray(np.arange(23 * 300, dtype=dtype).reshape(23, 300))
    B, Z, Y = place(A, X, how, threads=3)
    for new, old in [(B.indptr, A.indptr), (B.indices, A.indices), (B.data, A.data), (Z, X)]:
        np.testing.assert_array_equal(new, old, strict=True)
        assert new.flags.c_contiguous and not np.shares_memory(new, old)
    np.testing.assert_array_equal(Y, np.zeros((len(lengths), 300), dtype), strict=True)


@pytest.mark.parametrize(("how", "share"), [("serial", 1), ("first_touch", 1 / 4)])
def test_who_touches_the_pages_first(how, share):
    """A first touch is a page fault, which Linux charges to the thread that made it."""
    rows = 2**18  # a MiB an array: too small for huge pages, and small enough for malloc to reuse
    ones, steps = np.ones(rows, np.float32), np.arange(rows + 1, dtype=np.int32)
    A = csr_array((ones, steps[:-1], steps))

    def faults():
        return np.array(
            [
                resource.getrusage(w).ru_minflt
                for w in (resource.RUSAGE_THREAD, resource.RUSAGE_SELF)
            ]
        )

    for _ in range(3):  # the last time on used memory, which has to be touched anew
        before = faults()
        place(A, ones[:, None], how, threads=4)
        mine, everyones = faults() - before
    pages = 5 * ones.nbytes / mmap.PAGESIZE
    assert (everyones - mine) / pages == pytest.approx(1 - share, abs=0.1)
    assert mine / pages > share - 0.1


def test_forbidden_interleaving_is_an_error_only_where_it_matters(monkeypatch):
    monkeypatch.setattr(placement._baselines, "interleave", lambda *_: errno.EPERM)
    X = np.ones((23, 2), np.float32)
    monkeypatch.setattr(placement, "detect", lambda: replace(detect(), numa=((0, 1),)))
    assert not place(ragged(), X, "interleave", 1)[2].any()
    monkeypatch.setattr(placement, "detect", lambda: replace(detect(), numa=((0,), (1,))))
    with pytest.raises(OSError, match="cannot be interleaved"):
        place(ragged(), X, "interleave", 1)


def test_an_unknown_placement():
    with pytest.raises(ValueError, match="first_touch, serial, interleave"):
        place(ragged(), np.ones((23, 2)), "spread", 1)
