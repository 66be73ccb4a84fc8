"""Each agent has an actor and a critic of its own. Both see actions in [−1, 1]."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from marl_algo_comaddpg.config import DdpgSettings
from marl_algo_common import Activation, Mlp
from marl_core import EnvSpec


def relu_mlp(inputs: int, hidden: Sequence[int], outputs: int, generator: torch.Generator) -> Mlp:
    """Its outputs start near zero."""
    relu: list[Activation] = ["relu"] * len(hidden)
    mlp = Mlp((inputs, *hidden, outputs), relu, generator)
    mlp.layers[-1][0].data.mul_(0.01)
    return mlp


class Team(nn.Module):
    """Features are [steps, agents, features]; actions are a list of each agent's [steps, size].

    An agent whose action has no size has no networks.
    """

    def __init__(self, settings: DdpgSettings, spec: EnvSpec, seed: int, joint: bool) -> None:
        super().__init__()
        generator, team = torch.Generator().manual_seed(seed), spec.team or 1
        (features,), (self.width,) = spec.observation.shape, spec.action.shape or (1,)
        self.sizes, self._joint = spec.action_sizes or (self.width,) * team, joint
        self.learners = [agent for agent, size in enumerate(self.sizes) if size]
        self.actors, self.critics = nn.ModuleDict(), nn.ModuleDict()
        for agent in self.learners:
            size = self.sizes[agent]
            seen = team * features + sum(self.sizes) if joint else features + size
            self.actors[str(agent)] = relu_mlp(features, settings.actor_hidden, size, generator)
            self.critics[str(agent)] = relu_mlp(seen, settings.critic_hidden, 1, generator)

    def parameters_of(self, agent: int) -> tuple[list[Tensor], list[Tensor]]:
        """Its actor's, and its critic's."""
        return [*self.actors[str(agent)].parameters()], [*self.critics[str(agent)].parameters()]

    def intent(self, agent: int, features: Tensor) -> Tensor:
        """Its action before the tanh."""
        if not self.sizes[agent]:
            return features[:, agent, :0]
        output: Tensor = self.actors[str(agent)](features[:, agent])
        return output

    def actions(self, features: Tensor) -> list[Tensor]:
        return [self.intent(agent, features).tanh() for agent in range(len(self.sizes))]

    def value(
        self, agent: int, features: Tensor, actions: list[Tensor], frozen: bool = False
    ) -> Tensor:
        """[steps]. When `frozen`, gradients reach the actions but not the critic."""
        seen = (
            [features.flatten(1), *actions] if self._joint else [features[:, agent], actions[agent]]
        )
        output: Tensor = self.critics[str(agent)](torch.cat(seen, dim=1), frozen=frozen)
        return output[:, 0]
