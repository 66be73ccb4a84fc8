"""Acting with a trained actor."""

import numpy as np
import torch
from torch import Tensor

from marl_algo_ace.networks import Networks
from marl_algo_common import ActionScale, module_state
from marl_core import Array, EnvSpec, Observation, State


class SacPolicy:
    """Plays the squashed mean."""

    memory_size = 0

    def __init__(self, networks: Networks, spec: EnvSpec) -> None:
        self.model = networks
        self._scale = ActionScale(spec)

    @torch.no_grad()
    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        device = self.model.log_temperature.device
        unit = self.output(torch.from_numpy(observation.features).to(device))
        return self._scale.to_env(unit.cpu().numpy()), memory

    def output(self, features: Tensor) -> Tensor:
        mean: Tensor = self.model.actor(features)[0]
        return mean.tanh()

    def state(self) -> State:
        return module_state(self.model)
