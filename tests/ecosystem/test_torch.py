"""spmm_cy.torch, against torch.sparse and against numerical derivatives."""

import gc
import runpy
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from kernel_operands import matrix
from scipy import sparse

import spmm_cy

torch = pytest.importorskip("torch")
from spmm_cy.torch import kernels, spmm  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")

REDUCTIONS = ["sum", "mean", "max", "min"]
SMALL = matrix([3, 0, 1, 5, 2], 4, np.float64)
close = torch.testing.assert_close


def as_tensor(A, index=torch.int64):
    indptr, indices = (torch.tensor(a, dtype=index) for a in (A.indptr, A.indices))
    return torch.sparse_csr_tensor(indptr, indices, torch.tensor(A.data), A.shape)


KINDS = {
    "tensor": as_tensor,
    "int32": partial(as_tensor, index=torch.int32),
    "plan": spmm_cy.plan,
}


@pytest.fixture(params=KINDS)
def kind(request):
    return KINDS[request.param]


def noise(*shape, dtype=torch.float64):
    random = torch.Generator().manual_seed(sum(shape))
    return torch.randn(*shape, dtype=dtype, generator=random).requires_grad_()


def with_gradients(product, *operands):
    Y = product(*operands)
    return Y, *torch.autograd.grad(Y, operands, noise(*Y.shape).to(Y.dtype))


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("lengths", [[0, *range(200)], [2, 20_000, 0, 17_000]], ids=["", "long"])
def test_results_and_gradients_are_those_of_torch(kind, reduce, lengths):
    A = matrix(lengths, 30_000, np.float64)
    A.sum_duplicates()
    A.data = A.data.round()  # with X's, these make ties
    T, X = as_tensor(A).requires_grad_(), noise(A.shape[1], 19).round()
    theirs = with_gradients(partial(torch.sparse.mm, reduce=reduce), T, X)
    values = torch.tensor(A.data, requires_grad=True)
    close(with_gradients(partial(spmm, kind(A), reduce=reduce), X), theirs[::2])
    Y, of_x, of_values = with_gradients(partial(spmm, kind(A), reduce=reduce), X, values)
    close((Y, of_x), theirs[::2])
    close(of_values, theirs[1].values())


@pytest.mark.parametrize("reduce", ["mean", "amax", "amin"])
def test_nan_and_inf_are_as_in_torch(reduce):
    T, X = as_tensor(matrix([3, 0, 1, 5, 2, 1, 1], 6, np.float64)), noise(6, 3).detach()
    X[1, 0], X[4, 0], X[2, 1], X[5, 2] = torch.nan, torch.nan, torch.inf, -torch.inf
    both = partial(spmm, T, reduce=reduce), partial(torch.sparse.mm, T, reduce=reduce)
    close(*(with_gradients(product, X.requires_grad_()) for product in both), equal_nan=True)


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_gradcheck(kind, reduce):
    product, X, values = partial(spmm, kind(SMALL), reduce=reduce), noise(2, 4, 2), noise(11)
    for operands in [(X,), (X, values), (X[0, :, 0], noise(2, 11))]:
        assert torch.autograd.gradcheck(product, operands)
    if reduce in kernels.EXTREMA:
        (of_x,) = torch.autograd.grad(product(X).square().sum(), X, create_graph=True)
        with pytest.raises(NotImplementedError, match="no second derivatives"):
            of_x.sum().backward()
    else:
        assert torch.autograd.gradgradcheck(product, (X[0], values))


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@pytest.mark.parametrize("reduce", ["mean", "max"])
def test_torch_func(reduce):
    product, X, values = partial(spmm, spmm_cy.plan(SMALL), reduce=reduce), noise(4, 3), noise(11)
    expected = torch.autograd.functional.jacobian(product, (X, values))
    close(torch.func.jacrev(product, (0, 1))(X, values), expected)
    close(torch.func.vmap(product)(noise(2, 4, 3)), product(noise(2, 4, 3)))


def test_forward_mode_is_refused(kind):
    A, X, forward_ad = kind(SMALL), noise(4, 3).detach(), torch.autograd.forward_ad
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="jvp"):
        spmm(A, forward_ad.make_dual(X, X))


def test_the_last_nan_of_a_long_row_gets_the_gradient():
    T, X = as_tensor(sparse.csr_array(np.ones((1, 40_000)))), torch.ones(40_000, 1).double()
    X[[5, 30_000]] = torch.nan
    assert (
        with_gradients(partial(spmm, T, reduce="min"), X.requires_grad_())[1].nonzero()[0, 0]
        == 30_000
    )


def test_the_gradient_reaches_a_sparse_tensor():
    A = SMALL.copy()
    A.sum_duplicates()
    T, X = as_tensor(A).requires_grad_(), noise(4, 3)
    ours, theirs = (
        with_gradients(f, T, X)[1] for f in (spmm, partial(torch.sparse.mm, reduce="sum"))
    )
    close(ours.to_dense(), theirs.to_dense())


@pytest.mark.parametrize(("reduce", "planned"), [("sum", True), ("mean", False), ("max", False)])
def test_opcheck(reduce, planned):
    P, T = spmm_cy.plan(SMALL), as_tensor(SMALL)
    A = kernels.Pattern.of_plan(P) if planned else kernels.Pattern.of_tensor(T)
    values, X, Y = None if planned else noise(11), noise(4, 3), noise(5, 3)
    argmax = torch.ops.spmm_cy.spmm(*A, values, X, reduce)[1]
    torch.library.opcheck(torch.ops.spmm_cy.spmm, (*A, values, X, reduce))
    Y, X = (M.detach() if reduce == "max" else M for M in (Y, X))  # for second derivatives
    values = values.detach() if reduce == "max" else values
    torch.library.opcheck(torch.ops.spmm_cy.spmm_transposed, (*A, values, Y, reduce, argmax))
    torch.library.opcheck(torch.ops.spmm_cy.sddmm, (*A, Y, X, reduce, argmax))


@pytest.mark.parametrize("planned", [True, False])
def test_torch_compile(planned):
    """PyTorch itself breaks the graph wherever it meets a sparse tensor."""
    A, X, values = (spmm_cy.plan if planned else as_tensor)(SMALL), noise(4, 3), noise(11)

    def layer(X, values):
        return (spmm(A, 2 * X, values, "max") + spmm(A, X, reduce="mean")).sin()

    compiled = torch.compile(layer, fullgraph=planned, backend="aot_eager")
    close(with_gradients(compiled, X, values), with_gradients(layer, X, values))
    if planned:
        A.update_values(3 * SMALL.data)
        close(with_gradients(compiled, X, values), with_gradients(layer, X, values))


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16])
def test_16_bits_are_summed_in_float32(kind, reduce, half):
    A = kind(matrix([3, 0, 700, 17_000], 50, np.float32))
    for n in (1, 40):
        X, values = noise(50, n, dtype=half), noise(17_703, dtype=half)
        grad = noise(4, n, dtype=half)
        for operands in [(X,), (X, values)]:
            results = (
                spmm(A, *operands, reduce=reduce),
                spmm(A, *(M.float() for M in operands), reduce=reduce).to(half),
            )
            close(*((Y, *torch.autograd.grad(Y, operands, grad)) for Y in results))


def test_batches_broadcast():
    T, X, values = as_tensor(SMALL), noise(3, 1, 4, 6), noise(2, 11)
    expected = torch.stack([torch.stack([spmm(T, x[0], v) for v in values]) for x in X])
    close(spmm(T, X, values), expected)
    dense = torch.stack([torch.eye(5, 4), 2 * torch.eye(5, 4).flip(0)]).double()
    close(spmm(dense.to_sparse_csr(), X), dense @ X)
    assert spmm(T, X[:0]).shape == (0, 1, 5, 6) and spmm(T, X[..., :0]).shape == (3, 1, 5, 0)


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_strided_operands_and_empty_matrices(kind, reduce):
    product, X, values = partial(spmm, kind(SMALL), reduce=reduce), noise(9, 4).T, noise(22)[::2]
    close(
        *(
            with_gradients(product, *own)
            for own in [(X, values), (X.contiguous(), +values.contiguous())]
        )
    )
    close(*(torch.autograd.grad(Y.sum(), X) for Y in (product(X), product(X) * 1)))
    for A, n in [(SMALL[:0], 9), (SMALL[[1]], 9), (SMALL, 0)]:
        results = with_gradients(partial(spmm, kind(A), reduce=reduce), X[:, :n], noise(A.nnz))
        assert not any(M.any() for M in results)


def test_a_transposed_plan():
    P, X, T = spmm_cy.plan(SMALL).T, noise(5, 3), as_tensor(SMALL.T.tocsr())
    for reduce in REDUCTIONS:
        for operands in [(X,), (X, noise(11))]:
            close(*(with_gradients(partial(spmm, A, reduce=reduce), *operands) for A in (P, T)))


def test_backward_uses_the_values_that_forward_did():
    P, X = spmm_cy.plan(SMALL), noise(4, 3)
    Y = spmm(P, X)
    P.update_values(0 * SMALL.data)
    del P
    gc.collect()
    close(torch.autograd.grad(Y.sum(), X)[0][:, 0], torch.tensor(SMALL.sum(axis=0)))


def test_an_edit_in_place_is_seen():
    T, X = as_tensor(SMALL), noise(4, 3)
    before = [spmm(T, X) for _ in range(3)][-1]
    T.values().numpy()[:] *= 2  # of which PyTorch knows nothing
    close(spmm(T, X), 2 * before)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_x_is_not_copied(kind, dtype):
    A, X = kind(matrix([3, 5], 20_000, np.float32)), torch.ones(20_000, 128, dtype=dtype)[:, :64]
    spmm(A, X)
    with torch.profiler.profile(profile_memory=True) as profile:
        tracemalloc.start()
        spmm(A, X)
        by_numpy = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert max(by_numpy, *(event.cpu_memory_usage for event in profile.events())) < X.nbytes / 10


def test_it_follows_set_num_threads(monkeypatch):
    used, before, multiply = [], torch.get_num_threads(), kernels.multiply_csr
    monkeypatch.setattr(kernels, "multiply_csr", lambda *a: used.append(multiply(*a)) or 1)
    for threads in (1, 3, before):
        torch.set_num_threads(threads)
        spmm(as_tensor(matrix([50] * 2000, 100, np.float32)), torch.ones(100, 64))
    assert used[:2] == [1, 3]


def test_bad_operands():
    T, X = as_tensor(SMALL), noise(4, 3)
    broken = torch.sparse_csr_tensor([0, 1], [4], [1.0], (1, 4))
    for operands, error, words in [
        ((T, X.to("meta")), ValueError, "X is on meta, but spmm_cy runs only on the CPU"),
        ((T.to("meta"), X), ValueError, "A is on meta"),
        ((T.to_sparse_coo(), X), TypeError, r"use to_sparse_csr\(\)"),
        ((SMALL, X), TypeError, "a sparse CSR tensor or a plan, not csr_array"),
        ((spmm_cy.plan(1j * SMALL), X), TypeError, "A must be real"),
        ((T, X.detach().numpy()), TypeError, "X must be a dense tensor, not ndarray"),
        ((T, X.long()), TypeError, "not torch.int64"),
        ((T, X.T), ValueError, "A has 4 columns"),
        ((T, X, noise(10)), ValueError, "A has 11 entries"),
        ((T, X, None, "prod"), ValueError, "reduce must be one of"),
        ((torch.sparse_csr_tensor([0, 1], [0, 1], [1.0, 1.0], (1, 4)), X), ValueError, "not span"),
        ((broken, X), ValueError, "holds the index 4"),
    ]:
        with pytest.raises(error, match=words):
            spmm(*operands)


def test_the_example_learns_as_pytorch_geometric_does():
    geometric = pytest.importorskip("torch_geometric.nn")
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/graph_network.py"))
    assert example["accuracy"] > 0.9
    ours, theirs = example["first"], geometric.SAGEConv(16, 32)
    theirs.load_state_dict(ours.state_dict())
    X = example["features"].requires_grad_()
    with torch.profiler.profile() as profile:
        results = [
            with_gradients(partial(f, edge_index=example["adj_t"]), X) for f in (ours, theirs)
        ]
    close(*results)
    assert "spmm_cy" in {event.name.split("::")[0] for event in profile.events()}
