"""Message passing in plain torch."""

import attrs
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu_

from marl_algo_asmr.config import AsmrSettings
from marl_algo_asmr.losses import squashed, unsquashed
from marl_algo_common import Activation, Mlp, require_weights
from marl_algo_ppo import Inputs, Model
from marl_core import EnvSpec

_MAX_RELATIVE = 5.0


def _linear(inputs: int, outputs: int, generator: torch.Generator) -> Mlp:
    return Mlp((inputs, outputs), [], generator)


def head(width: int, hidden: tuple[int, ...], outputs: int, generator: torch.Generator) -> Mlp:
    tanh: list[Activation] = ["tanh"] * len(hidden)
    return Mlp((width, *hidden, outputs), tanh, generator, last_gain=0.01)


def drop_edges(inputs: Inputs, share: float, rng: np.random.Generator) -> Inputs:
    if not share or inputs.edges is None or inputs.edge_features is None:
        return inputs
    kept = torch.from_numpy(rng.random(len(inputs.edges)) >= share).to(inputs.edges.device)
    return attrs.evolve(inputs, edges=inputs.edges[kept], edge_features=inputs.edge_features[kept])


class Round(nn.Module):
    """Edges learn from (sender, receiver, edge), then nodes from (node, mean of incoming edges).

    Each update is a two-layer MLP, added to its input and normalised. The edge MLP's first
    layer is split by input, so its node parts are computed once a node, not once an edge.
    """

    def __init__(self, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.from_sender, self.from_receiver, self.from_edge, self.edge_out, self.node_out = (
            _linear(width, width, generator) for _ in range(5)
        )
        self.node_in = _linear(2 * width, width, generator)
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


class MessagePassing(nn.Module):
    def __init__(self, spec: EnvSpec, width: int, rounds: int, generator: torch.Generator) -> None:
        super().__init__()
        require_weights(7 * rounds * width**2, "learner.width or learner.rounds")
        self.embed_nodes = _linear(spec.observation.shape[0], width, generator)
        self.embed_edges = _linear(spec.edge_features or 0, width, generator)
        self.rounds = nn.ModuleList(Round(width, generator) for _ in range(rounds))

    def forward(self, inputs: Inputs) -> Tensor:
        """[rows, width]"""
        assert inputs.edges is not None
        senders, receivers = inputs.edges.T.long().contiguous()
        nodes: Tensor = self.embed_nodes(inputs.features)
        edges = self.embed_edges(inputs.edge_features)
        degree = torch.bincount(receivers, minlength=len(nodes)).clamp(min=1)[:, None]
        for layer in self.rounds:
            nodes, edges = layer(nodes, edges, senders, receivers, degree)
        return nodes


class GraphModel(Model):
    def __init__(self, settings: AsmrSettings, spec: EnvSpec, generator: torch.Generator) -> None:
        super().__init__(settings, spec, edges=True)
        self._dropout, self._resolution = settings.edge_dropout, settings.value_resolution
        self.bodies = nn.ModuleList(
            MessagePassing(spec, settings.width, settings.rounds, generator)
            for _ in range(1 if settings.shared else 2)
        )
        self.actor = head(settings.width, settings.hidden, self.outputs, generator)
        self.critic = head(settings.width, settings.hidden, 1, generator)
        self.actor.layers[-1][1].data[1:] = settings.action_bias

    def actor_output(self, inputs: Inputs) -> Tensor:
        output: Tensor = self.actor(self.bodies[0](inputs))
        return output

    def both_outputs(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        hidden = [body(inputs) for body in self.bodies]
        return self.actor(hidden[0]), self.critic(hidden[-1])[:, 0]

    # Returns span five orders of magnitude, from a coarse element at a load to a fine one far
    # from it. In plain units, the few large ones drown out the many close decisions.

    def to_critic(self, values: Tensor) -> Tensor:
        if not self._resolution:
            return super().to_critic(values)
        return squashed(values, self._resolution)

    def from_critic(self, output: Tensor) -> Tensor:
        if not self._resolution:
            return super().from_critic(output)
        return unsquashed(output, self._resolution)

    def weighed(self, advantage: Tensor, value: Tensor) -> Tensor:
        """A positive factor that depends only on the state leaves the best action the same."""
        if not self._resolution:
            return advantage
        return (advantage / (value.abs() + self._resolution)).clamp(-_MAX_RELATIVE, _MAX_RELATIVE)

    def thinned(self, inputs: Inputs, rng: np.random.Generator) -> Inputs:
        return drop_edges(inputs, self._dropout, rng)
