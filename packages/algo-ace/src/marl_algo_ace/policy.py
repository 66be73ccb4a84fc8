"""Acting with a trained actor, and converting actions to and from the environment's units."""

import numpy as np
import torch
from gymnasium.spaces import Box

from marl_algo_ace.networks import Networks
from marl_algo_common import module_state
from marl_core import Array, EnvSpec, Observation, State


class ActionScale:
    """Learning happens in [−1, 1], so the entropy target doesn't depend on the units."""

    def __init__(self, spec: EnvSpec) -> None:
        assert isinstance(spec.action, Box)
        self._low, self._high = spec.action.low, spec.action.high
        self._centre = self._high / 2 + self._low / 2
        self._radius = self._high / 2 - self._low / 2
        self._divisor = np.where(self._radius > 0, self._radius, 1)

    def to_env(self, unit: Array) -> Array:
        return np.asarray(
            (self._centre + self._radius * unit).clip(self._low, self._high), np.float32
        )

    def to_unit(self, actions: Array) -> Array:
        return np.asarray((actions - self._centre) / self._divisor, np.float32)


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
