"""Continuous actions, to and from the environment's units."""

import numpy as np
from gymnasium.spaces import Box

from marl_core import Array, EnvSpec


class ActionScale:
    """Learning happens in [−1, 1], so that noise and entropy don't depend on the units."""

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
