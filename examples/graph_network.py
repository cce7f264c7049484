"""Trains a PyTorch Geometric network whose layers aggregate with spmm_cy."""

import torch
from torch_geometric.nn import SAGEConv
from torch_geometric.utils import stochastic_blockmodel_graph, to_torch_csr_tensor

from spmm_cy.torch import spmm


class FastSAGEConv(SAGEConv):
    """PyTorch Geometric calls this method when the graph is a sparse matrix."""

    def message_and_aggregate(
        self, adj_t: torch.Tensor, x: tuple[torch.Tensor, ...]
    ) -> torch.Tensor:
        return spmm(adj_t, x[0], reduce=self.aggr)


# Two communities, which a vertex's own features barely tell apart.
torch.manual_seed(0)
edges = stochastic_blockmodel_graph([500, 500], [[0.04, 0.002], [0.002, 0.04]])
adj_t = to_torch_csr_tensor(edges.flip(0), size=1000)  # a row for each target
labels = torch.arange(1000) // 500
features = torch.randn(1000, 16) + 0.2 * labels[:, None]

first, second = FastSAGEConv(16, 32, aggr="mean"), FastSAGEConv(32, 2, aggr="max")
optimiser = torch.optim.Adam([*first.parameters(), *second.parameters()], lr=0.02)
for _ in range(30):
    optimiser.zero_grad()
    scores = second(first(features, adj_t).relu(), adj_t)
    torch.nn.functional.cross_entropy(scores[::2], labels[::2]).backward()
    optimiser.step()

accuracy = (scores.argmax(dim=1) == labels)[1::2].float().mean()
print(f"accuracy on the held-out vertices: {accuracy:.0%}")
