import itertools
import os

import numpy as np
import pytest
from paper_checks import check, ragged

from spmm_cy.core.instruction_sets import ISAS
from spmm_cy.kernels.baselines import Build
from spmm_cy.kernels.registry import PAPER_KERNELS

EMULATED = os.environ.get("SPMM_CY_TEST_EMULATED") == "1"
WIDTHS = (1, 2, 3, 4, 5, 15, 16, 17, 33, 63, 64, 65, 130) if EMULATED else range(1, 131)

BUILD = Build.load()
A = ragged()


@pytest.fixture(
    params=[
        (name, isa)
        for name, entry in PAPER_KERNELS.items()
        for isa in (ISAS if entry.uses_simd else [""])
    ],
    ids="-".join,
)
def kernel(request, monkeypatch):
    """Each kernel, on each instruction set that it has."""
    name, isa = request.param
    if isa:
        monkeypatch.setenv("SPMM_CY_ISA", isa)
        assert BUILD.isa_of(name) == isa
    return name


def test_every_width(kernel):
    for n in WIDTHS:
        check(BUILD, kernel, A, n, threads=1 + n % 2)


def test_every_knob(kernel):
    knobs = PAPER_KERNELS[kernel].knobs
    grid = [knob.choices or (knob.minimum, 7, 2**30) for knob in knobs.values()]
    for values in itertools.product(*grid):
        check(BUILD, kernel, A, 37, threads=2, **dict(zip(knobs, values, strict=True)))


@pytest.mark.parametrize("isa", ISAS)
def test_every_count_of_accumulators(isa, monkeypatch):
    monkeypatch.setenv("SPMM_CY_ISA", isa)
    for lanes, vectors in itertools.product((1, 4, 8, 16, 64), range(1, 11)):
        tile = lanes * vectors
        check(BUILD, "tiled_prefetch", A, 2 * tile - 1, tile=tile)


@pytest.mark.parametrize(
    ("lengths", "cols", "n"), [((), 4, 3), ((0, 0), 4, 3), ((0, 0), 0, 3), ((2, 1), 4, 0)]
)
def test_nothing_to_do(kernel, lengths, cols, n):
    check(BUILD, kernel, ragged(lengths, cols), n, threads=2)


def test_more_threads_than_rows(kernel):
    check(BUILD, kernel, ragged((3, 1)), 20, threads=5)


def test_an_instruction_set_that_the_cpu_lacks(monkeypatch):
    monkeypatch.setenv("SPMM_CY_ISA", "altivec")
    with pytest.raises(RuntimeError, match="altivec"):
        check(BUILD, "tiled_prefetch", A, 4)


X, Y = np.ones((23, 4), np.float32), np.ones((10, 4), np.float32)


@pytest.mark.parametrize(
    ("changed", "complaint"),
    [
        ({"kernel": "tuned"}, "none of the papers'"),
        ({"X": X.astype(np.float64)}, "X as contiguous float32"),
        ({"X": np.asfortranarray(X)}, "X as contiguous"),
        ({"A": A.tocsc()}, "csr_array"),
        ({"X": X[1:]}, "shapes"),
        ({"Y": Y[1:]}, "shapes"),
        ({"Y": X[:10]}, "overlap"),
        ({"threads": 0}, "at least 1"),
        ({"tile": 8}, "no knob"),
    ],
)
def test_wrong_arguments(changed, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        BUILD.bind(**{"kernel": "reference", "A": A, "X": X, "Y": Y, "threads": 1} | changed)


@pytest.mark.parametrize(
    ("array", "place", "value"),
    [("indices", 0, -1), ("indices", 3, 23), ("indptr", 2, 60), ("indptr", -1, 99)],
)
def test_a_broken_matrix(array, place, value):
    broken = ragged()
    getattr(broken, array)[place] = value
    with pytest.raises(ValueError, match="A is broken"):
        BUILD.bind("reference", broken, X, Y, 1)
