"""SciPy's own tests of products, from the installed SciPy, with our classes in place of its own."""

import re

import pytest

from spmm_cy import accelerate

theirs = pytest.importorskip("scipy.sparse.tests.test_base", reason="this SciPy has no tests")

pytestmark = pytest.mark.filterwarnings(
    "ignore::PendingDeprecationWarning", "ignore::scipy.sparse.SparseEfficiencyWarning"
)

SUITES = re.compile(r"Test(CSR|CSC|COO)(NonCanonical)?(Matrix)?")
PRODUCTS = re.compile(
    r"test_([ri]?mul_|mat(mul|vec|mat)|rmatvec|dot|mu$|pow|small_mul|size_zero|empty_ar|inplace"
    r"|binop_custom)"
)


def with_our_classes(suite):
    class Suite(suite):
        @classmethod
        def spcreator(cls, *args, **kwargs):
            return accelerate(suite().spcreator(*args, **kwargs))

    for name in dir(suite):
        if name.startswith("test") and not PRODUCTS.match(name):
            setattr(Suite, name, None)
    Suite.init_class()
    return Suite


OURS = {
    name: with_our_classes(getattr(theirs, name)) for name in filter(SUITES.fullmatch, dir(theirs))
}
globals().update(OURS)


@pytest.mark.parametrize("name", ["TestCSR", "TestCSC", "TestCOO"])
def test_scipys_tests_reach_our_kernels(name, products):
    OURS[name]().test_matvec()
    assert products
