"""The actor and the twin critics. Both see actions in [−1, 1]."""

import math

import torch
from torch import Tensor, nn

from marl_algo_ace.config import SacSettings
from marl_algo_common import Activation, Mlp
from marl_core import EnvSpec

LOG_STD_RANGE = (-20.0, 2.0)


def _mlp(settings: SacSettings, inputs: int, outputs: int, generator: torch.Generator) -> Mlp:
    later: list[Activation] = ["relu"] * (len(settings.hidden) - 1)
    return Mlp((inputs, *settings.hidden, outputs), [settings.first_activation, *later], generator)


def sizes(spec: EnvSpec) -> tuple[int, int]:
    """The numbers of features and of action dimensions."""
    return spec.observation.shape[0], math.prod(spec.action.shape or ())


class Actor(nn.Module):
    """Its last layer is two heads: the first half gives μ, and the second log σ."""

    def __init__(self, settings: SacSettings, spec: EnvSpec, generator: torch.Generator) -> None:
        super().__init__()
        features, dimensions = sizes(spec)
        self.mlp = _mlp(settings, features, 2 * dimensions, generator)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """[rows, features] gives μ and log σ, each [rows, dimensions]."""
        mean, log_std = self.mlp(features).chunk(2, dim=1)
        return mean, log_std.clamp(*LOG_STD_RANGE)


class TwinCritic(nn.Module):
    def __init__(self, settings: SacSettings, spec: EnvSpec, generator: torch.Generator) -> None:
        super().__init__()
        self.first = _mlp(settings, sum(sizes(spec)), 1, generator)
        self.second = _mlp(settings, sum(sizes(spec)), 1, generator)

    def forward(self, features: Tensor, actions: Tensor, *, frozen: bool = False) -> Tensor:
        """Both critics' values, [rows, 2]."""
        x = torch.cat([features, actions], dim=1)
        return torch.cat([self.first(x, frozen=frozen), self.second(x, frozen=frozen)], dim=1)


class Networks(nn.Module):
    """What a policy file holds. Acting needs only the actor; fine-tuning needs the rest."""

    entropy_weights: Tensor

    def __init__(self, settings: SacSettings, spec: EnvSpec, seed: int) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        self.first_activation = settings.first_activation
        self.actor = Actor(settings, spec, generator)
        self.critic = TwinCritic(settings, spec, generator)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(settings.temperature)))
        self.register_buffer("entropy_weights", torch.ones(sizes(spec)[1]))
