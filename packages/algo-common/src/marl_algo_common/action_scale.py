"""Continuous actions, to and from the environment's units."""

import numpy as np
from gymnasium.spaces import Box

from marl_core import Array, EnvSpec
from marl_core.toolkit import bounded_dimensions


class ActionScale:
    """Converts continuous actions between the environment's units and [−1, 1].

    Learning happens in [−1, 1], so that noise and entropy don't depend on the units.

    A dimension that lacks a bound keeps the environment's units, about zero or just inside its
    one bound.
    """

    def __init__(self, spec: EnvSpec) -> None:
        assert isinstance(spec.action, Box)
        self.low, self.high = spec.action.low, spec.action.high
        bounded = bounded_dimensions(spec.action)
        middle = np.minimum(np.maximum(self.low + 1, 0), self.high - 1)
        low, high = (
            np.where(bounded, self.low, middle - 1),
            np.where(bounded, self.high, middle + 1),
        )
        self.centre, self.radius = high / 2 + low / 2, high / 2 - low / 2
        self._divisor = np.where(self.radius > 0, self.radius, 1)

    def to_env(self, unit: Array) -> Array:
        return np.asarray((self.centre + self.radius * unit).clip(self.low, self.high), np.float32)

    def to_unit(self, actions: Array) -> Array:
        return np.asarray((actions - self.centre) / self._divisor, np.float32)
