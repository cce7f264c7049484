import pytest
from scipy.sparse import _coo, _sparsetools

from spmm_cy.api import accelerated


def pytest_configure(config):
    for marker in ("slow", "fail_slow", "thread_unsafe"):
        config.addinivalue_line("markers", f"{marker}: used by SciPy's own tests")


@pytest.fixture
def products(monkeypatch):
    """The shapes of the sparse operands of the products that have reached `spmm`."""
    shapes, spmm = [], accelerated.spmm

    def counted(A, X):
        shapes.append(A.shape)
        return spmm(A, X)

    monkeypatch.setattr(accelerated, "spmm", counted)
    return shapes


@pytest.fixture
def scipy_products(monkeypatch):
    """The names of SciPy's own kernels for dense products, once for each call."""
    names = []

    def spy(module, name):
        kernel = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a: names.append(name) or kernel(*a))

    for name in ("csr_matvec", "csr_matvecs", "csc_matvec", "csc_matvecs"):
        spy(_sparsetools, name)
    for name in {"coo_matvec", "coo_matmat_dense"} & set(dir(_coo)):
        spy(_coo, name)
    return names
