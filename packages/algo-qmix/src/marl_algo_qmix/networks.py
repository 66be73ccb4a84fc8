"""The agents' shared network, and the mixers of their utilities."""

from collections.abc import Callable

import torch
from gymnasium.spaces import Discrete
from torch import Tensor, nn

from marl_algo_common import relu_mlp
from marl_algo_qmix import losses
from marl_algo_qmix.config import QmixSettings, ValueSettings
from marl_algo_qmix.recurrence import gru_episodes, gru_step
from marl_core import EnvSpec

Mix = Callable[[Tensor], Tensor]
"""Utilities [steps, candidates, agents] give values [steps, candidates, outputs]."""


def _uniform(generator: torch.Generator, inputs: int, *shape: int) -> nn.Parameter:
    bound = inputs**-0.5
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound, generator=generator))


class Agents(nn.Module):
    """An agent sees its features, which agent it is, and its last action.

    Its memory is the GRU's hidden state, then that action as a one-hot vector.
    """

    def __init__(self, settings: ValueSettings, spec: EnvSpec, generator: torch.Generator) -> None:
        super().__init__()
        assert isinstance(spec.action, Discrete)
        self.actions, width = int(spec.action.n), settings.hidden
        self.hidden_size = width * settings.recurrent
        self.recalled = self.actions * settings.last_action
        self.team = spec.team or 1
        inputs = spec.observation.shape[0] + self.team + self.recalled
        drives = 3 * self.hidden_size or width
        self.body = relu_mlp(
            (inputs, width, drives), generator
        )  # its last layer is the GRU's input
        self.last = relu_mlp((width, self.actions), generator, last_gain=0.1)
        if settings.recurrent:
            self.gru_weight = _uniform(generator, width, drives, width)
            self.gru_bias = _uniform(generator, width, drives)

    def step(self, features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Utilities [rows, actions], and the next hidden state."""
        hidden, recalled = memory[:, : self.hidden_size], memory[:, self.hidden_size :]
        identity = torch.eye(self.team, device=memory.device).repeat(
            memory.shape[0] // self.team, 1
        )
        drive = self.body(torch.cat([features, identity, recalled], dim=1))
        if not self.hidden_size:
            return self.last(drive.relu()), hidden
        hidden = gru_step(drive, hidden, self.gru_weight, self.gru_bias)
        return self.last(hidden), hidden

    def remember(self, hidden: Tensor, actions: Tensor) -> Tensor:
        choices = torch.arange(self.recalled, device=hidden.device)
        return torch.cat([hidden, (actions[:, None] == choices).to(hidden.dtype)], dim=1)

    def unroll(self, inputs: Tensor, sizes: list[int]) -> Tensor:
        """Utilities [rows + 1, actions]. The last row, of zeros, is the dead's."""
        drive = self.body(inputs)
        if self.hidden_size:
            hidden = gru_episodes(drive, sizes, self.gru_weight, self.gru_bias)
        else:
            hidden = drive.relu_()
        return nn.functional.pad(self.last(hidden), (0, 0, 0, 1))


class Mixer(nn.Module):
    """IQL's, which mixes nothing: each agent has a value of its own."""

    def at(self, state: Tensor) -> Mix:
        """The mixing in each of [steps, state features]."""
        return lambda utilities: utilities


class Sum(Mixer):
    def at(self, state: Tensor) -> Mix:
        return lambda utilities: utilities.sum(dim=2, keepdim=True)


class Monotonic(Mixer):
    def __init__(
        self, settings: QmixSettings, agents: int, state: int, generator: torch.Generator
    ) -> None:
        super().__init__()
        hyper, width = settings.hyper_width, settings.mixing_width
        self.first = relu_mlp((state, hyper, agents * width), generator, last_gain=0.5)
        self.first_bias = relu_mlp((state, width), generator, last_gain=0.5)
        self.second = relu_mlp((state, hyper, width), generator, last_gain=0.5)
        self.second_bias = relu_mlp((state, width, 1), generator, last_gain=0.5)

    def at(self, state: Tensor) -> Mix:
        second = self.second(state)
        first = self.first(state).view(len(state), -1, second.shape[1])
        weights = first.abs(), self.first_bias(state), second.abs(), self.second_bias(state)
        return lambda utilities: losses.mixed(utilities, *weights)


class Model(nn.Module):
    reward_unit: Tensor  # the team's summed reward that a value of 1 stands for

    def __init__(self, agents: Agents, mixer: Mixer) -> None:
        super().__init__()
        self.agents, self.mixer = agents, mixer
        self.register_buffer("reward_unit", torch.ones(()))
