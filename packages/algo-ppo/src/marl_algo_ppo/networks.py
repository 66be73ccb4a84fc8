"""An actor and a critic that every agent shares."""

import math

import numpy as np
import torch
from attrs import frozen
from gymnasium.spaces import Discrete
from torch import Tensor, nn

from marl_algo_common import Activation, Mlp, Normaliser
from marl_algo_ppo.config import PpoSettings
from marl_core import Array, EnvSpec, Observation


@frozen(kw_only=True)
class Inputs:
    """A table as tensors, with its features standardised."""

    features: Tensor  # [rows, features]
    mask: Tensor | None  # [rows, actions]
    state: Tensor | None  # [copies, state features]
    edges: Tensor | None  # [edges, 2]
    edge_features: Tensor | None  # [edges, edge features]


class Model(nn.Module):
    """What all of PPO's networks have. A subclass supplies `actor_output` and `both_outputs`."""

    real_dimensions: Tensor
    scaled: Tensor  # whether the scales have been set

    def __init__(
        self, settings: PpoSettings, spec: EnvSpec, *, state: bool = False, edges: bool = False
    ) -> None:
        """`state` and `edges` say which of those the subclass reads."""
        super().__init__()
        self.team = spec.team or 1
        self.discrete = isinstance(spec.action, Discrete)
        self.outputs = (
            int(spec.action.n) if isinstance(spec.action, Discrete) else spec.action.shape[0]
        )
        sizes = {"features": spec.observation.shape[0]}
        if state:
            sizes["state"] = math.prod(filter(None, spec.shared["state"]))
        if edges:
            sizes["edge_features"] = spec.edge_features or 0
        self.sizes = sizes
        self.scales = nn.ModuleDict({name: Normaliser(size) for name, size in sizes.items()})
        self.register_buffer("scaled", torch.tensor(False))
        self.returns = Normaliser(1)
        self.log_std = nn.Parameter(torch.full((self.outputs,), math.log(settings.initial_std)))
        real = torch.tensor(spec.action_sizes or (self.outputs,) * self.team)
        self.register_buffer("real_dimensions", torch.arange(self.outputs) < real[:, None], False)

    def actor_output(self, inputs: Inputs) -> Tensor:
        """Logits, or means in [−1, 1]: [rows, outputs]."""
        raise NotImplementedError

    def both_outputs(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Those, and values in the critic's units: [rows]."""
        raise NotImplementedError

    def to_critic(self, values: Tensor) -> Tensor:
        return (values - self.returns.mean) / self.returns.std

    def from_critic(self, output: Tensor) -> Tensor:
        return output * self.returns.std + self.returns.mean

    def weighed(self, advantage: Tensor, value: Tensor) -> Tensor:
        """Advantages as the policy loss sees them, before they are standardised."""
        return advantage

    def thinned(self, inputs: Inputs, rng: np.random.Generator) -> Inputs:
        """What a gradient step sees. A subclass may drop parts at random."""
        return inputs

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.log_std.device)

    def raw(self, observation: Observation) -> dict[str, Tensor]:
        """The arrays that are standardised, each [count, size]."""
        arrays = {
            "features": observation.features,
            "edge_features": observation.edge_features,
            **observation.shared,
        }
        return {
            name: self.tensor(np.asarray(arrays[name]).reshape(-1, size))
            for name, size in self.sizes.items()
        }

    def inputs(self, observation: Observation) -> Inputs:
        scaled = {name: self.scales[name](x) for name, x in self.raw(observation).items()}
        edges = observation.edges if "edge_features" in scaled else None
        return Inputs(
            features=scaled["features"],
            mask=None if observation.mask is None else self.tensor(observation.mask),
            state=scaled.get("state"),
            edges=None if edges is None else self.tensor(edges),
            edge_features=scaled.get("edge_features"),
        )

    def absorb(self, observation: Observation) -> None:
        """Count a table toward the scales that the next `commit` sets."""
        for name, x in self.raw(observation).items():
            scale = self.scales[name]
            assert isinstance(scale, Normaliser)
            scale.absorb(x[self.tensor(observation.acting)] if name == "features" else x)

    def commit(self) -> None:
        for module in self.modules():
            if isinstance(module, Normaliser):
                module.commit()
        self.scaled.fill_(True)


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
        self.actor = Mlp((own, *settings.hidden, self.outputs), tanh, generator)
        self.critic = Mlp((own + joint, *settings.hidden, 1), tanh, generator)
        self.actor.layers[-1][0].data.mul_(0.01)  # so that play starts out unbiased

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
        return torch.cat([features, identity.repeat(len(features) // self.team, 1)], dim=1)
