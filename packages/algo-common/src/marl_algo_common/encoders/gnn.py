"""The encoder `gnn`: message passing in plain torch."""

from typing import Any

import torch
from attrs import frozen
from attrs.validators import ge, le, lt
from torch import Tensor, nn
from torch.nn.functional import leaky_relu_

from marl_algo_common.encoders.inputs import Inputs, InputSpec
from marl_algo_common.layers.linear import Linear
from marl_algo_common.memory_estimates import require_weights
from marl_core import Needs, setting


class Gnn(nn.Module):
    """The encoder `gnn`, a message-passing network for agents with edges between them.

    Each row is a node, whose embedding depends on those within `rounds` edges of it.
    """

    needs = Needs(edges=True)
    check_settings: tuple[dict[str, Any], ...] = ({"width": 8}, {"width": 8, "edge_dropout": 0.2})

    @frozen(kw_only=True)
    class Settings:
        width: int | None = setting(
            None,
            "Width of the nodes' and edges' embeddings; unset means the learner's `width`, or 32.",
            ge(1),
            le(4096),
        )
        rounds: int | None = setting(
            None,
            "Number of message-passing rounds; unset means the learner's `rounds`, or 2.",
            ge(0),
            le(64),
        )
        edge_dropout: float | None = setting(
            None,
            "Fraction of the edges that an update leaves out; unset means the learner's, or 0.",
            ge(0),
            lt(1),
        )

    def __init__(self, settings: Settings, spec: InputSpec) -> None:
        super().__init__()
        width, rounds = settings.width or 32, 2 if settings.rounds is None else settings.rounds
        require_weights(7 * rounds * width**2, "learner.width or learner.rounds")
        self.edge_dropout = settings.edge_dropout
        self.embed_nodes = Linear(spec.size, width)
        self.embed_edges = Linear(spec.edge_features or 0, width)
        self.rounds = nn.ModuleList(MessagePassing(width) for _ in range(rounds))

    def forward(self, inputs: Inputs) -> Tensor:
        pairs, features = inputs.edges, inputs.edge_features
        assert pairs is not None
        assert features is not None
        if self.training and self.edge_dropout:
            kept = (torch.rand(len(pairs)) >= self.edge_dropout).to(pairs.device)
            pairs, features = pairs[kept], features[kept]
        senders, receivers = pairs.T.contiguous()
        nodes: Tensor = self.embed_nodes(inputs.flat)
        edges = self.embed_edges(features)
        degree = torch.bincount(receivers, minlength=len(nodes)).clamp(min=1)[:, None]
        for layer in self.rounds:
            nodes, edges = layer(nodes, edges, senders, receivers, degree)
        return nodes


class MessagePassing(nn.Module):
    """Edges learn from (sender, receiver, edge), then nodes from (node, mean of incoming edges).

    Each update is a two-layer MLP, added to its input and normalised. The edge MLP's first
    layer is split by input, so its node parts are computed once a node, not once an edge.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_sender, self.from_receiver, self.from_edge, self.edge_out, self.node_out = (
            Linear(width, width) for _ in range(5)
        )
        self.node_in = Linear(2 * width, width)
        self.edge_norm, self.node_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(
        self, nodes: Tensor, edges: Tensor, senders: Tensor, receivers: Tensor, degree: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Nodes are [rows, width], edges [edges, width], and degree [rows, 1]."""
        hidden = self.from_sender(nodes).index_select(0, senders)
        hidden += self.from_receiver(nodes).index_select(0, receivers)
        hidden += self.from_edge(edges)
        edges = self.edge_norm(edges + self.edge_out(leaky_relu_(hidden)))
        incoming = torch.zeros_like(nodes).index_add_(0, receivers, edges) / degree
        hidden = leaky_relu_(self.node_in(torch.cat([nodes, incoming], dim=1)))
        return self.node_norm(nodes + self.node_out(hidden)), edges
