"""Deterministic actors and their critics. Both see actions in [−1, 1]."""

from collections.abc import Sequence

import attrs
import torch
from torch import Tensor, nn

from marl_algo_common import Critics, Inputs, InputSpec, Model, Network, Normaliser
from marl_algo_ddpg.config import DdpgSettings, MaddpgSettings
from marl_core import EnvSpec

_GAIN = 0.01  # of a team's last layers


class ActorCritic(Model):
    """One agent's."""

    def __init__(self, settings: DdpgSettings, spec: EnvSpec, critics: int) -> None:
        super().__init__(spec)
        inputs = InputSpec.of(spec, settings.hidden)
        self.actor = Network(settings.encoder, inputs, self.outputs)
        self.critics = Critics(
            settings.critic_encoder or settings.encoder, inputs, self.outputs, critics
        )

    def forward(self, inputs: Inputs) -> Tensor:
        pre_tanh: Tensor = self.actor(inputs)
        return pre_tanh.tanh()


class Team(Model):
    """An actor and a critic for each agent whose action has a size.

    Actions are a list of each agent's [steps, size]. A `joint` critic sees the whole team.
    """

    def __init__(self, settings: MaddpgSettings, spec: EnvSpec, joint: bool) -> None:
        team, (features,) = spec.team or 1, spec.observation.shape
        joint = joint and team > 1
        super().__init__(spec, {"features": Normaliser(features, agents=team, clip=None)})
        self.sizes, self.joint = spec.action_sizes or (self.outputs,) * team, joint
        self.learners = [agent for agent, size in enumerate(self.sizes) if size]
        own, seen = (
            InputSpec.of(spec, settings.actor_hidden),
            InputSpec.of(spec, settings.critic_hidden),
        )
        self.joint_layout = {
            f"{agent}/{name}": part for agent in range(team) for name, part in own.parts.items()
        }
        if joint:
            seen = attrs.evolve(
                seen,
                vector_size=team * features,
                feature_size=team * features,
                parts=self.joint_layout,
            )
        self.actors, self.critics = nn.ModuleDict(), nn.ModuleDict()
        for agent in self.learners:
            size, encoder = self.sizes[agent], settings.critic_encoder or settings.encoder
            self.actors[str(agent)] = Network(settings.encoder, own, size, gain=_GAIN)
            self.critics[str(agent)] = Network(
                encoder, seen.widened(sum(self.sizes) if joint else size), 1, gain=_GAIN
            )

    def by_agent(self, inputs: Inputs) -> list[Inputs]:
        return [inputs.take(slice(agent, None, self.team)) for agent in range(self.team)]

    def critic_inputs(self, inputs: Inputs, own: list[Inputs]) -> list[Inputs]:
        """What each agent's critic sees beside the actions, with one row for each step."""
        steps = len(inputs.vector) // self.team
        if not self.joint:
            return own
        vector, features = (
            x.view(steps, self.team * x.shape[1]) for x in (inputs.vector, inputs.features)
        )
        images = {
            f"{agent}/{name}": x
            for agent in range(self.team)
            for name, x in own[agent].images.items()
        }
        return [Inputs(vector, features, images, self.joint_layout)] * self.team

    def pre_tanh(self, agent: int, own: Inputs) -> Tensor:
        """Its action before the tanh, [steps, size]."""
        if not self.sizes[agent]:
            return own.vector[:, :0]
        output: Tensor = self.actors[str(agent)](own)
        return output

    def padded_actions(self, by_agent: Sequence[Inputs]) -> Tensor:
        """[steps, agents, dimensions], padded with zeros."""
        padded = [
            nn.functional.pad(
                self.pre_tanh(agent, own).tanh(), (0, self.outputs - self.sizes[agent])
            )
            for agent, own in enumerate(by_agent)
        ]
        return torch.stack(padded, dim=1)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.padded_actions(self.by_agent(inputs)).flatten(0, 1)

    def value(self, agent: int, seen: Inputs, actions: Sequence[Tensor]) -> Tensor:
        """[steps]. `seen` is the agent's entry of `critic_inputs`."""
        output: Tensor = self.critics[str(agent)](
            seen.appended(*actions if self.joint else [actions[agent]])
        )
        return output[:, 0]
