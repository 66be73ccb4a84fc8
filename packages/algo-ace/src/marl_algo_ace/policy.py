"""Acting with a trained actor."""

import numpy as np
import torch

from marl_algo_ace.networks import Networks
from marl_algo_common import ActionScale, module_state
from marl_core import Array, EnvSpec, Observation, State


class SacPolicy:
    """Plays the squashed mean."""

    memory_size = 0

    def __init__(self, networks: Networks, spec: EnvSpec) -> None:
        self.networks = networks
        self._scale = ActionScale(spec)

    @torch.no_grad()
    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        device = self.networks.log_temperature.device
        mean, _ = self.networks.actor(torch.tensor(observation.features, device=device))
        return self._scale.to_env(mean.tanh().cpu().numpy()), memory

    def state(self) -> State:
        return module_state(self.networks)
