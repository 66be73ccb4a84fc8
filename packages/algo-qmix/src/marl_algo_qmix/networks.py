"""The agents' shared network, and the mixers of their utilities."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from marl_algo_common import Inputs, InputSpec, Model, Network, masked, mlp
from marl_algo_qmix import losses
from marl_algo_qmix.config import QmixSettings, ValueSettings
from marl_algo_qmix.network_inputs import (
    Unrolling,
    features_of,
    legal_of,
    state_of,
    with_dead_acting,
)
from marl_core import EnvSpec, Observation

Mix = Callable[[Tensor], Tensor]
"""Utilities [steps, candidates, agents] give values [steps, candidates, outputs]."""


class Mixer(nn.Module):
    """The base class of mixers. As it is, it serves IQL, where each agent has its own value."""

    def at(self, state: Tensor) -> Mix:
        """The mixing in each of [steps, state features]."""
        return lambda utilities: utilities


class Sum(Mixer):
    def at(self, state: Tensor) -> Mix:
        return lambda utilities: utilities.sum(dim=2, keepdim=True)


class Monotonic(Mixer):
    def __init__(self, settings: QmixSettings, agents: int, state: int) -> None:
        super().__init__()
        hyper, width = settings.hyper_width, settings.mixing_width
        self.first = mlp((state, hyper, agents * width), gain=0.5)
        self.first_bias = mlp((state, width), gain=0.5)
        self.second = mlp((state, hyper, width), gain=0.5)
        self.second_bias = mlp((state, width, 1), gain=0.5)

    def at(self, state: Tensor) -> Mix:
        second = self.second(state)
        first = self.first(state).view(len(state), -1, second.shape[1])
        weights = first.abs(), self.first_bias(state), second.abs(), self.second_bias(state)
        return lambda utilities: losses.mixed(utilities, *weights)


class ValueModel(Model):
    """An agent sees its observation, which agent it is, and its last action.

    Its memory is the encoder's, and then that action as a one-hot vector.
    """

    reward_unit: Tensor  # the team's summed reward that a value of 1 stands for

    def __init__(self, settings: ValueSettings, spec: EnvSpec, mixer: Mixer) -> None:
        super().__init__(spec)
        self.recalled = self.outputs * settings.last_action
        inputs = InputSpec.of(spec, (settings.hidden,) * 2).widened(self.team + self.recalled)
        self.agents = Network(
            settings.encoder, inputs, self.outputs, gain=0.1, recurrent=settings.recurrent
        )
        self.mixer, self.memory_size = mixer, self.agents.memory_size + self.recalled
        # Without a mixer, each living agent predicts the team's reward, unless it has its own.
        self.each_predicts = type(mixer) is Mixer and settings.team_reward != "own"
        self._dead_utilities = settings.dead_utilities
        self.register_buffer("reward_unit", torch.ones(()))

    def inputs(self, table: Observation) -> Inputs:
        images = {name: self.tensor(image) for name, image in table.images.items()}
        inputs = self.inputs_from(self.tensor(features_of(table)), images)
        inputs.mask = self.tensor(legal_of(table, self.outputs))
        return inputs

    def step(self, inputs: Inputs, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Utilities [rows, actions], and the encoder's next memory."""
        hidden, recalled = (
            memory[:, : self.agents.memory_size],
            memory[:, self.agents.memory_size :],
        )
        embedding, hidden = self.agents.embed(
            inputs.appended(self.identities(inputs), recalled), hidden
        )
        return self.agents.head(embedding), hidden

    def remember(self, memory: Tensor, actions: Tensor) -> Tensor:
        if not self.recalled:
            return memory
        choices = torch.arange(self.recalled, device=memory.device)
        return torch.cat([memory, (actions[:, None] == choices).to(memory.dtype)], dim=1)

    def unroll(self, points: Unrolling) -> Tensor:
        """Utilities [rows + 1, actions]. The last row, of zeros, is the dead's."""
        vector, images = (
            self.tensor(points.inputs),
            {k: self.tensor(x) for k, x in points.images.items()},
        )
        inputs = Inputs(vector, vector[:, : -self.team - self.recalled], images, self.layout)
        memory = vector.new_zeros(points.sizes[0], self.agents.memory_size)
        embedding, _ = self.agents.embed(inputs, memory, points.sizes)
        return nn.functional.pad(self.agents.head(embedding), (0, 0, 0, 1))

    def predict(self, table: Observation, memory: Tensor) -> Tensor:
        """[copies]: the team's value of its greedy action. Only this reads the state."""
        if self._dead_utilities:
            table = with_dead_acting(table, self.outputs)
        inputs, active = (
            self.inputs(table),
            self.tensor(table.active).view(len(table.running), 1, -1),
        )
        best = (
            masked(self.step(inputs, memory)[0], inputs.mask).amax(dim=1).view(active.shape)
            * active
        )
        values = self.mixer.at(self.tensor(state_of(table)))(best).mean(dim=(1, 2))
        if self.each_predicts:
            values = best.sum(dim=(1, 2)) / active.sum(dim=(1, 2)).clamp(min=1)
        return values * self.reward_unit
