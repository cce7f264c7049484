"""Training graph networks in PyTorch: the jobs of jobs.py that compare with torch.sparse."""

import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

import spmm_cy
from spmm_cy.torch import spmm

FEATURES, HIDDEN, CLASSES, EPOCHS = 64, 64, 16, 20
MAX_DENSE = 2e8  # elements of the dense gradient that torch.sparse makes of new values

Aggregate = Callable[..., Tensor]  # (X, values=None, reduce="sum"), with the graph bound

warnings.filterwarnings("ignore", "Sparse")  # that CSR is in beta


def as_tensor(A: sparse.csr_array) -> Tensor:
    indptr, indices = (torch.from_numpy(a).long() for a in (A.indptr, A.indices))
    return torch.sparse_csr_tensor(indptr, indices, torch.from_numpy(A.data), A.shape)


def by_torch(A: sparse.csr_array, via_reduce: bool = False) -> Aggregate:
    """torch.sparse.mm runs MKL for a plain sum, and a kernel of its own when given a reduction."""
    T = as_tensor(A)

    def aggregate(X: Tensor, values: Tensor | None = None, reduce: str = "sum") -> Tensor:
        indices = T.crow_indices(), T.col_indices()
        M = T if values is None else torch.sparse_csr_tensor(*indices, values, T.shape)
        return torch.sparse.mm(M, X, reduce) if via_reduce or reduce != "sum" else M @ X

    return aggregate


def on_arrays(aggregate: Aggregate, **options: str) -> Callable[[np.ndarray], np.ndarray]:
    return lambda X: aggregate(torch.from_numpy(X), **options).numpy()


def sampled_by_torch(A: sparse.csr_array) -> Callable[[np.ndarray], np.ndarray]:
    T = as_tensor(A)
    return on_arrays(lambda U: torch.sparse.sampled_addmm(T, U, U.T, beta=0).values())


def product_by_torch(A: sparse.csr_array) -> Callable[[sparse.csr_array, np.ndarray], np.ndarray]:
    """The product with a matrix that has A's pattern."""
    aggregate = by_torch(A)
    return lambda B, X: aggregate(torch.from_numpy(X), torch.from_numpy(B.data)).numpy()


class CachedTranspose(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, forward: Aggregate, backward: Aggregate, X: Tensor) -> Tensor:
        ctx.transposed = backward
        return forward(X)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, None, Tensor]:
        return None, None, ctx.transposed(grad)


def by_cached_transpose(A: sparse.csr_array, via_reduce: bool = False) -> Aggregate:
    both = by_torch(A, via_reduce), by_torch(A.T.tocsr(), via_reduce)
    return partial(CachedTranspose.apply, *both)


class Weighted(torch.autograd.Function):
    """A product whose gradient for the values is sparse. torch.sparse.mm makes a dense one."""

    @staticmethod
    def forward(ctx: Any, parts: tuple[Any, ...], X: Tensor, values: Tensor) -> Tensor:
        ctx.parts = parts
        ctx.save_for_backward(X, values)
        return parts[0](X, values)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, Tensor]:
        (X, values), (_, transposed, pattern, order) = ctx.saved_tensors, ctx.parts
        sampled = torch.sparse.sampled_addmm(pattern, grad, X.T, beta=0)
        return None, transposed(grad, values.index_select(0, order)), sampled.values()


def by_sampled_addmm(A: sparse.csr_array) -> Aggregate:
    entries = sparse.csr_array((np.arange(A.nnz), A.indices, A.indptr), A.shape).T.tocsr()
    products = by_torch(A, via_reduce=True), by_torch(entries, via_reduce=True)
    return partial(Weighted.apply, (*products, as_tensor(A), torch.from_numpy(entries.data)))


def by_tensor(A: sparse.csr_array) -> Aggregate:
    return partial(spmm, as_tensor(A))


def by_plan(A: sparse.csr_array) -> Aggregate:
    return partial(spmm, spmm_cy.plan(A))


class GCN(nn.Linear):
    def forward(self, X: Tensor, aggregate: Aggregate, edges: Tensor) -> Tensor:
        return aggregate(X @ self.weight.T) + self.bias


class SAGE(nn.Module):
    def __init__(self, inputs: int, outputs: int, reduce: str) -> None:
        super().__init__()
        self.own, self.neighbours = nn.Linear(inputs, outputs), nn.Linear(inputs, outputs, False)
        self.reduce = reduce

    def forward(self, X: Tensor, aggregate: Aggregate, edges: Tensor) -> Tensor:
        return self.own(X) + self.neighbours(aggregate(X, reduce=self.reduce))


class Attention(nn.Module):
    """One head of GAT."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear, self.score = nn.Linear(inputs, outputs), nn.Linear(outputs, 2, False)

    def forward(self, X: Tensor, aggregate: Aggregate, edges: Tensor) -> Tensor:
        H = self.linear(X)
        target, source = self.score(H).T.contiguous()
        scores = target.index_select(0, edges[0]) + source.index_select(0, edges[1])
        weights = nn.functional.leaky_relu(scores, 0.2).exp()
        totals = torch.zeros(len(X)).index_add(0, edges[0], weights)
        return aggregate(H, weights) / totals[:, None]


LAYERS: dict[str, Callable[[int, int], nn.Module]] = {
    "gcn": GCN,
    "sage_mean": partial(SAGE, reduce="mean"),
    "sage_max": partial(SAGE, reduce="max"),
    "attention": Attention,
}


@cache
def examples(vertices: int) -> tuple[Tensor, Tensor]:
    random = torch.Generator().manual_seed(0)
    features = torch.randn(vertices, FEATURES, generator=random)
    return features, torch.randint(CLASSES, (vertices,), generator=random)


def train(layer: str, bind: Callable[[Any], Aggregate], A: sparse.csr_array) -> np.ndarray:
    """Trains three layers on the whole graph with Adam, and returns each epoch's loss."""
    torch.manual_seed(0)
    widths = (FEATURES, HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, CLASSES)
    layers = nn.ModuleList([LAYERS[layer](*pair) for pair in widths])
    optimiser = torch.optim.Adam(layers.parameters(), 0.01)
    aggregate, (features, labels), losses = bind(A), examples(A.shape[0]), []
    edges = torch.from_numpy(np.array(A.tocoo().coords, np.int64)) if layer == "attention" else None
    for _ in range(EPOCHS):
        optimiser.zero_grad()
        X = features
        for each in layers[:-1]:
            X = each(X, aggregate, edges).relu()
        loss = nn.functional.cross_entropy(layers[-1](X, aggregate, edges), labels)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return np.array(losses)


def scaled(aggregate: Aggregate, X: Tensor, reduce: str) -> Tensor:
    """For a matrix whose values make its sums the wanted reduction."""
    return aggregate(X)


def contest(layer: str, matrix: Callable[[], sparse.csr_array]) -> tuple[dict[str, Any], ...]:
    """Returns torch's ways to train that network, and ours."""
    A, peers = matrix(), {"torch, reduce=": partial(by_torch, via_reduce=True)}
    if layer == "gcn":
        peers["torch, @"] = by_torch
        peers["cached transpose, @"] = by_cached_transpose
        peers["cached transpose, reduce="] = partial(by_cached_transpose, via_reduce=True)
    elif layer == "sage_mean":
        means = sparse.csr_array(A / np.diff(A.indptr)[:, None], dtype=A.dtype)
        peers["cached transpose, @"] = lambda _: partial(scaled, by_cached_transpose(means))
    elif layer == "attention":
        peers = peers if A.shape[0] ** 2 <= MAX_DENSE else {}
        peers["sampled_addmm"] = by_sampled_addmm
    ours = {"tensor": by_tensor, "plan": by_plan}
    return tuple(
        {k: partial(train, layer, way, A) for k, way in ways.items()} for ways in (peers, ours)
    )
