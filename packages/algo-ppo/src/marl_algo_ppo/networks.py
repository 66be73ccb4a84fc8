"""An actor and a critic that every agent shares."""

import math

import torch
from torch import Tensor, nn

from marl_algo_common import Activation, Mlp
from marl_algo_ppo.actor import Actor, Inputs
from marl_algo_ppo.config import PpoSettings
from marl_algo_ppo.normaliser import Normaliser
from marl_core import EnvSpec


class Model(Actor):
    """What all of PPO's networks have. A subclass supplies `actor_output` and `both_outputs`."""

    real_dimensions: Tensor

    def __init__(
        self, settings: PpoSettings, spec: EnvSpec, *, state: bool = False, edges: bool = False
    ) -> None:
        super().__init__(spec, state=state, edges=edges)
        self.returns = Normaliser(1)
        self.log_std = nn.Parameter(torch.full((self.outputs,), math.log(settings.initial_std)))
        real = torch.tensor(spec.action_sizes or (self.outputs,) * self.team)
        self.register_buffer("real_dimensions", torch.arange(self.outputs) < real[:, None], False)

    def both_outputs(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The actor's output, and values in the critic's units: [rows]."""
        raise NotImplementedError

    def to_critic(self, values: Tensor) -> Tensor:
        return (values - self.returns.mean) / self.returns.std

    def from_critic(self, output: Tensor) -> Tensor:
        return output * self.returns.std + self.returns.mean

    def weighed(self, advantage: Tensor, value: Tensor) -> Tensor:
        """Advantages as the policy loss sees them, before they are standardised."""
        return advantage


class MlpModel(Model):
    """In a fixed team, each agent also sees which one it is.

    A central critic sees the environment's state too or, without one, every teammate's features.
    """

    def __init__(
        self, settings: PpoSettings, spec: EnvSpec, generator: torch.Generator, *, central: bool
    ) -> None:
        super().__init__(settings, spec, state=central and "state" in spec.shared)
        self._central = central
        own = self.sizes["features"] + (self.team if self.team > 1 else 0)
        joint = self.sizes.get("state", self.team * self.sizes["features"]) if central else 0
        tanh: list[Activation] = ["tanh"] * len(settings.hidden)
        self.actor = Mlp((own, *settings.hidden, self.outputs), tanh, generator, last_gain=0.01)
        self.critic = Mlp((own + joint, *settings.hidden, 1), tanh, generator)

    def actor_output(self, inputs: Inputs) -> Tensor:
        output: Tensor = self.actor(self._own(inputs.features))
        return output

    def both_outputs(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        x = self._own(inputs.features)
        if self._central:
            copies = len(x) // self.team
            joint = inputs.features.reshape(copies, -1) if inputs.state is None else inputs.state
            x = torch.cat([x, joint.repeat_interleave(self.team, dim=0)], dim=1)
        return self.actor_output(inputs), self.critic(x)[:, 0]

    def _own(self, features: Tensor) -> Tensor:
        if self.team == 1:
            return features
        identity = torch.eye(self.team, device=features.device)
        return torch.cat([features, identity.repeat(features.shape[0] // self.team, 1)], dim=1)
