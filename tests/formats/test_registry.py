"""A format from outside the library, the manual's own example, joins through the registry alone."""

import pickle
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from machines import DESKTOP
from numpy.testing import assert_allclose
from scipy import sparse

import spmm_cy
from spmm_cy import formats
from spmm_cy.core._core import CsrStorage

MANUAL = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
A = sparse.csr_array(sparse.diags(np.arange(1.0, 30_001)))
X = np.random.default_rng(0).random((30_000, 8))


@pytest.fixture
def example(request):
    """The names that the example defines. Its format is registered meanwhile."""
    built_in, names = formats.FORMATS.copy(), {}
    request.addfinalizer(lambda: formats.FORMATS.__setitem__(slice(None), built_in))
    exec(re.search(r"storage format\n.*?```python\n(.*?)```", MANUAL, re.DOTALL)[1], names)
    return names


def test_a_plan_stores_the_matrix_in_it_and_multiplies_with_it(example, monkeypatch):
    P = spmm_cy.plan(A, 8)
    assert P.nbytes == A.data.nbytes and P.team(8) == 1
    for operand in (X, X, X[:, 0], np.asfortranarray(X)):
        assert_allclose(P @ operand, A @ operand)
    assert_allclose(P.matmul(X, out=X.copy(), alpha=2.0, beta=-1.0), 2 * (A @ X) - X)

    P.update_values(-A.data)
    assert_allclose(P.T @ X, -A @ X)
    assert (P.tocsr() != -A).nnz == 0
    monkeypatch.setattr(example["DiagonalStorage"], "run", lambda self, X, Y, *_: Y.fill(7))
    assert (P @ X == 7).all()


def test_other_matrices_and_one_shot_products_keep_their_formats(example, monkeypatch):
    monkeypatch.delattr(example["DiagonalStorage"], "run")
    assert "diagonal" not in spmm_cy.plan(A[::-1], 8).explain()
    assert_allclose(spmm_cy.spmm(A, X), A @ X)


def test_a_pickle_keeps_it_as_a_tuned_choice_and_loads_without_it(example, monkeypatch):
    with monkeypatch.context() as patch:  # so that it wins, whatever the timings
        patch.setattr(example["Diagonal"], "supersedes", tuple(map(type, formats.FORMATS[:-1])))
        pickled = pickle.dumps(spmm_cy.plan(A, 8, tune=True))
    assert "format: diagonal" in pickle.loads(pickled).explain()
    formats.FORMATS.pop()
    assert_allclose(pickle.loads(pickled) @ X, A @ X)


def test_a_format_that_multiplies_long_rows_itself_gets_them_once(example, monkeypatch):
    class SciPyStorage(formats.Storage):
        def __init__(self, source):
            super().__init__(source)
            self.A = sparse.csr_array(source.arrays()[::-1], (self.rows, self.cols), copy=True)

        def run(self, X, Y, alpha, beta):
            Y[...] = self.A @ X

    monkeypatch.setattr(example["Diagonal"], "applies", lambda *_: True)
    monkeypatch.setattr(example["Diagonal"], "build", lambda self, source: SciPyStorage(source))
    dense_rows = sparse.csr_array(X.T)
    P = spmm_cy.plan(dense_rows, 8)
    assert "format: diagonal" in P.explain()
    assert_allclose(P @ X, X.T @ X)


def test_it_is_never_predicted_with_the_costs_of_another(example):
    machine = replace(DESKTOP, kernels=DESKTOP.kernels | {"log_spread": 0.1})
    with pytest.raises(ValueError, match=r"format diagonal.* has no costs"):
        spmm_cy.predict(A, 8, machine=machine)


def test_a_key_is_taken_once(example):
    with pytest.raises(ValueError, match="'diagonal' already"):
        formats.register(example["Diagonal"]())


def test_its_arrays_may_come_back_in_wider_types(example, monkeypatch):
    def arrays(self):
        return np.arange(self.rows + 1), np.arange(self.rows), self.values

    monkeypatch.setattr(example["DiagonalStorage"], "arrays", arrays)
    monkeypatch.setattr(example["Diagonal"], "applies", lambda self, problem, *_: problem.n == 8)
    P = spmm_cy.plan(A, 8)
    assert_allclose(P @ X[:, 0], A @ X[:, 0])
    assert "format: diagonal" in P.explain(8) and "format: diagonal" not in P.explain(1)


@pytest.mark.parametrize("build", [lambda A: A, lambda A: CsrStorage(*A.arrays(), A.cols)])
def test_a_format_that_runs_the_kernel_of_csr_owns_its_arrays(example, monkeypatch, build):
    monkeypatch.setattr(example["Diagonal"], "applies", lambda *_: True)
    monkeypatch.setattr(example["Diagonal"], "build", staticmethod(build))
    long_rows = sparse.csr_array(X.T)
    P = spmm_cy.plan(long_rows, 8)
    long_rows.data[:] = 0
    assert "format: diagonal" in P.explain()
    assert_allclose(P @ X, X.T @ X)
