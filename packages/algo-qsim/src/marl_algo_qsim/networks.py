"""An embedding of each action by its effect on the next observations."""

from typing import cast

import torch
from torch import Tensor, nn

from marl_algo_common import mlp
from marl_algo_qmix import state_size
from marl_core import EnvSpec

_CHUNK = 1_024  # embeddings made at once, so that they stay in the processor's cache


class Embedding(nn.Module):
    def __init__(self, spec: EnvSpec, actions: int, width: int) -> None:
        super().__init__()
        agents, self.actions = spec.team or 1, actions
        (features,) = spec.observation.shape
        self.situation = mlp((features + state_size(spec), width, width))
        self.action = mlp((actions, width, width))
        self.merger = mlp((2 * width, width))
        self.last = mlp((width, width))
        self.decoder = mlp((agents * width, agents * width, agents * features))

    def _halves(self, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The merger's output, in two parts: [steps × agents, width] and [actions, width]."""
        both = torch.cat([features, state.repeat_interleave(len(features) // len(state), dim=0)], 1)
        choices = torch.eye(self.actions, device=state.device)
        merger = cast("nn.Linear", self.merger[0])
        first, second = merger.weight.chunk(2, dim=1)
        return (
            nn.functional.linear(self.situation(both).relu(), first, merger.bias),
            nn.functional.linear(self.action(choices).relu(), second),
        )

    def _merged(self, situation: Tensor, action: Tensor) -> Tensor:
        embedded: Tensor = self.last((situation + action).relu_())
        return embedded

    def predict(self, features: Tensor, state: Tensor, actions: Tensor) -> Tensor:
        """Every agent's next features, [rows, features], from the actions taken, [rows]."""
        situation, action = self._halves(features, state)
        embedded = self._merged(situation, action.index_select(0, actions))
        predicted: Tensor = self.decoder(embedded.view(len(state), -1))
        return predicted.view(features.shape)

    def cosines(self, features: Tensor, state: Tensor, greedy: Tensor, legal: Tensor) -> Tensor:
        """Of each legal action with the greedy one, [rows]. It has the shape of `legal`."""
        situation, action = self._halves(features, state)
        best = nn.functional.normalize(self._merged(situation, action[greedy]), dim=1)
        cosines = situation.new_zeros(legal.shape)
        for pairs in torch.split(legal.nonzero(), _CHUNK):
            rows, actions = pairs.unbind(dim=1)
            other = self._merged(situation.index_select(0, rows), action.index_select(0, actions))
            length = other.norm(dim=1).clamp(min=1e-12)
            cosines[rows, actions] = (other * best.index_select(0, rows)).sum(dim=1) / length
        return cosines.scatter_(1, greedy[:, None], 1.0)
