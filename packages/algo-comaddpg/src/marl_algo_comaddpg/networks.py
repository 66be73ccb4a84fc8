"""Each agent has an actor and a critic of its own. Both see actions in [−1, 1]."""

from collections.abc import Sequence

import torch
from gymnasium.spaces import Discrete
from torch import Tensor, nn

from marl_algo_comaddpg.config import DdpgSettings, DqnSettings
from marl_algo_common import Mlp, relu_mlp
from marl_core import EnvSpec


def _mlp(inputs: int, hidden: Sequence[int], outputs: int, generator: torch.Generator) -> Mlp:
    return relu_mlp((inputs, *hidden, outputs), generator, last_gain=0.01)


class Scaled(nn.Module):
    """A network whose features are standardised once, by a sample of the warm-up.

    Each is also divided by √(Σ r²) over its correlations r, so that many features which say one
    thing weigh as much as one. Otherwise they drown out the few that say something else.
    """

    centre: Tensor
    gain: Tensor

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__()
        shape = (spec.team or 1, *spec.observation.shape)
        self.register_buffer("centre", torch.zeros(shape))
        self.register_buffer("gain", torch.ones(shape))

    def scaled(self, features: Tensor) -> Tensor:
        """[rows, features] gives [steps, agents, features]."""
        return (features.view(-1, *self.centre.shape) - self.centre) * self.gain

    def fit(self, features: Tensor) -> None:
        """A feature that doesn't vary is only centred."""
        # On the CPU, because Apple's GPUs have no float64.
        x = features.cpu().view(-1, *self.centre.shape).double().transpose(0, 1)
        std, mean = torch.std_mean(x, dim=1, correction=0)
        std = torch.where(std > 1e-6 * mean.abs() + 1e-12, std, 1.0)
        z = (x - mean[:, None]) / std[:, None]
        repeats = (z.mT @ z / x.shape[1]).square().sum(dim=2).clamp(min=1)
        self.centre.copy_(mean.float())
        self.gain.copy_((1 / (std * repeats.sqrt())).float())


class QNetwork(Scaled):
    def __init__(self, settings: DqnSettings, spec: EnvSpec, seed: int) -> None:
        super().__init__(spec)
        assert isinstance(spec.action, Discrete)
        generator = torch.Generator().manual_seed(seed)
        self.mlp = _mlp(spec.observation.shape[0], settings.hidden, int(spec.action.n), generator)

    def forward(self, features: Tensor) -> Tensor:
        """[steps, features], as observed, gives [steps, actions]."""
        q: Tensor = self.mlp(self.scaled(features)[:, 0])
        return q


class Team(Scaled):
    """Features are as `scaled` gives them; actions are a list of each agent's [steps, size].

    An agent whose action has no size has no networks.
    """

    def __init__(self, settings: DdpgSettings, spec: EnvSpec, seed: int, joint: bool) -> None:
        super().__init__(spec)
        generator, team = torch.Generator().manual_seed(seed), spec.team or 1
        (features,), (self.width,) = spec.observation.shape, spec.action.shape or (1,)
        self.sizes, self._joint = spec.action_sizes or (self.width,) * team, joint
        self.learners = [agent for agent, size in enumerate(self.sizes) if size]
        self.actors, self.critics = nn.ModuleDict(), nn.ModuleDict()
        for agent in self.learners:
            size = self.sizes[agent]
            seen = team * features + sum(self.sizes) if joint else features + size
            self.actors[str(agent)] = _mlp(features, settings.actor_hidden, size, generator)
            self.critics[str(agent)] = _mlp(seen, settings.critic_hidden, 1, generator)

    def parameters_of(self, agent: int) -> tuple[list[Tensor], list[Tensor]]:
        """Its actor's, and its critic's."""
        return [*self.actors[str(agent)].parameters()], [*self.critics[str(agent)].parameters()]

    def intent(self, agent: int, features: Tensor) -> Tensor:
        """Its action before the tanh."""
        if not self.sizes[agent]:
            return features[:, agent, :0]
        output: Tensor = self.actors[str(agent)](features[:, agent])
        return output

    def padded_actions(self, features: Tensor) -> Tensor:
        """[steps, agents, width]."""
        padded = [
            nn.functional.pad(self.intent(agent, features).tanh(), (0, self.width - size))
            for agent, size in enumerate(self.sizes)
        ]
        return torch.stack(padded, dim=1)

    def value(
        self, agent: int, features: Tensor, actions: list[Tensor], frozen: bool = False
    ) -> Tensor:
        """[steps]. When `frozen`, gradients reach the actions but not the critic."""
        seen = (
            [features.flatten(1), *actions] if self._joint else [features[:, agent], actions[agent]]
        )
        output: Tensor = self.critics[str(agent)](torch.cat(seen, dim=1), frozen=frozen)
        return output[:, 0]
