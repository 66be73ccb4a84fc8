"""Acting with trained networks."""

import numpy as np
import torch
from torch import Tensor

from marl_algo_comaddpg.networks import QNetwork, Scaled, Team
from marl_algo_common import ActionScale, masked, module_state
from marl_core import Array, EnvSpec, Observation, State


def features_for(model: Scaled, observation: Observation) -> Tensor:
    return torch.from_numpy(observation.features).to(model.centre.device)


class TeamPolicy:
    """Each agent acts on its own features alone."""

    memory_size = 0

    def __init__(self, model: Team, spec: EnvSpec) -> None:
        self.model, self.scale = model, ActionScale(spec)

    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        return self.scale.to_env(self.unit_actions(observation)), memory

    @torch.no_grad()
    def unit_actions(self, observation: Observation) -> Array:
        return self.output(features_for(self.model, observation)).cpu().numpy()

    def output(self, features: Tensor) -> Tensor:
        """[rows, features] gives [rows, dimensions], padded with zeros."""
        return self.model.padded_actions(self.model.scaled(features)).flatten(0, 1)

    def state(self) -> State:
        return module_state(self.model)


class GreedyPolicy:
    memory_size = 0

    def __init__(self, model: QNetwork, discount: float) -> None:
        self.model = self.output = model
        self.discount = discount

    @torch.no_grad()
    def _values(self, observation: Observation) -> Array:
        q = self.model(features_for(self.model, observation)).cpu()
        mask = None if observation.mask is None else torch.from_numpy(observation.mask)
        return masked(q, mask).numpy()

    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        return self._values(observation).argmax(axis=1), memory

    def predict(self, observation: Observation, memory: Array) -> Array:
        return np.asarray(self._values(observation).max(axis=1))

    def state(self) -> State:
        return module_state(self.model)
