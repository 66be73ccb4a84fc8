"""The networks that QSIM's forms learn beside the learner's own."""

from typing import cast

import torch
from torch import Tensor, nn

from marl_algo_common import mlp
from marl_algo_qmix import state_size
from marl_core import EnvSpec

_CHUNK = 1_024  # embeddings made at once, so that they stay in the processor's cache


class JointNetwork(nn.Module):
    """From a state and some joint actions to a few numbers for each."""

    def __init__(
        self, state: int, spec: EnvSpec, width: int, outputs: int, gain: float = 1.0
    ) -> None:
        super().__init__()
        self.actions = spec.choice_counts[0]
        self.from_state = mlp((state, width))
        self.from_actions = mlp(((spec.team or 1) * self.actions, width))
        self.last = mlp((width, outputs), gain=gain)

    def forward(self, state: Tensor, candidates: Tensor, free: Tensor) -> Tensor:
        """[steps, K, outputs], from [steps, features], [steps, K, agents] and [steps, agents]."""
        choices = torch.arange(self.actions, device=state.device)
        one_hot = ((candidates[..., None] == choices) & free[:, None, :, None]).flatten(2).float()
        hidden = self.from_state(state)[:, None] + self.from_actions(one_hot)
        output: Tensor = self.last(hidden.relu_())
        return output


class Embedding(nn.Module):
    """Of each action, by its effect on the next observations."""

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

    def directions(self, features: Tensor, state: Tensor, candidates: Tensor) -> Tensor:
        """Unit embeddings, [steps, K, agents, width], of joint actions [steps, K, agents]."""
        situation, action = self._halves(features, state)
        by_agent = situation.view(len(candidates), 1, candidates.shape[2], -1)
        return nn.functional.normalize(self._merged(by_agent, action[candidates]), dim=3)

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
