"""Plans that earlier releases pickled. write_plans.py made them."""

import io
import itertools
import pickle
import platform

import numpy as np
import pytest
from compatibility.write_plans import CANDIDATES, WIDTHS, matrix
from numpy.testing import assert_array_equal

import spmm_cy


@pytest.fixture(scope="module", params=["6e729e1", "a998a50"])
def pickles(stored, request):
    return stored(f"plans-{request.param}")


def assert_multiplies_as(P, A):
    assert isinstance(P, spmm_cy.Plan) and (P.shape, P.dtype) == (A.shape, A.dtype)
    for n in (*WIDTHS, 20):
        for ours, theirs in ((P, A), (P.T, A.T)):
            X = np.random.default_rng(n).integers(-9, 9, (theirs.shape[1], n)).astype(A.dtype)
            assert_array_equal(ours @ X, theirs @ X, strict=True)


def test_each_multiplies_and_can_be_pickled_again(pickles):
    others = {"no_width": matrix(np.float64), "transpose": matrix().T, "integers": matrix(np.int16)}
    for name, content in pickles.items():
        P, A = pickle.loads(content), others.get(name, matrix())
        assert_multiplies_as(P, A)
        assert_multiplies_as(pickle.loads(pickle.dumps(P)), A)


def test_new_values_come_as_an_array_only_if_the_matrix_was_csr(pickles):
    A, P = 2 * matrix(), pickle.loads(pickles["tuned"])
    P.update_values(A.data)
    assert_multiplies_as(P, A)

    P = pickle.loads(pickles["from_coo"])
    with pytest.raises(ValueError):
        P.update_values(A.data)
    P.update_values(A.tocoo())
    assert_multiplies_as(P, A)


def test_the_width_is_kept(pickles):
    assert pickle.loads(pickles["untuned"]).explain() == spmm_cy.plan(matrix(), n=8).explain()
    assert pickle.loads(pickles["no_width"]).explain() == spmm_cy.plan(matrix(np.float64)).explain()


def test_max_bytes_is_kept(stored):
    pickles = stored("plans-a998a50")
    bounded, free = (pickle.loads(pickles[name]) for name in ("max_bytes", "untuned"))
    for P in (bounded, free):
        assert_multiplies_as(P, matrix())
    assert bounded.nbytes <= 50_000 < free.nbytes


class StateReader(pickle.Unpickler):
    """Gives the arguments that a pickle passes to spmm_cy, without calling it."""

    def find_class(self, module, name):
        if module.startswith("spmm_cy"):
            return lambda *arguments: arguments
        return super().find_class(module, name)


def stored_choice(content, transposed, n):
    (*_, choices, _), _ = StateReader(io.BytesIO(content)).load()
    return choices[np.dtype(np.float32), transposed][n, False]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="another CPU has other candidates")
@pytest.mark.parametrize(("transposed", "n"), list(itertools.product([False, True], WIDTHS)))
def test_tuned_choices_are_kept(pickles, transposed, n):
    """Two plans explain themselves alike just if they stored the same choice."""
    pairs = set()
    for place in range(CANDIDATES):
        content = pickles[f"tuned_to_{place}"]
        P = pickle.loads(content)
        pairs.add((stored_choice(content, transposed, n), (P.T if transposed else P).explain(n)))
    choices, explanations = map(set, zip(*pairs, strict=True))
    assert len(pairs) == len(choices) == len(explanations) > 2
