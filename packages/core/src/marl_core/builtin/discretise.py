"""The wrapper `discretise`."""

import itertools
import math

import numpy as np
from attrs import evolve, frozen
from attrs.validators import deep_iterable, ge, le, min_len
from gymnasium.spaces import Box, Discrete

from marl_core import Array, Env, Needs, UsageError, Wrapper, setting

MAX_ACTIONS = 10_000


class Discretise(Wrapper):
    """An action is a point of a grid, counted with the last dimension changing fastest."""

    needs = Needs(actions="continuous", images=True)
    check_settings: tuple[dict[str, object], ...] = ({}, {"values": [[0, 2], [-1], [0, 0.5, 1]]})

    @frozen
    class Settings:
        levels: int = setting(
            3, "Number of evenly spaced values on each action dimension.", ge(2), le(MAX_ACTIONS)
        )
        values: tuple[tuple[float, ...], ...] = setting(
            (), "Each dimension's own values, which replace those.", deep_iterable(min_len(1))
        )

    def __init__(self, settings: Settings, env: Env) -> None:
        space = env.spec.action
        assert isinstance(space, Box)
        bounds = zip(space.low, space.high, strict=True)
        axes = settings.values or [np.linspace(low, high, settings.levels) for low, high in bounds]
        if len(axes) != space.shape[0]:
            raise UsageError(f"discretise needs {space.shape[0]} lists of values, not {len(axes)}.")
        if math.prod(map(len, axes)) > MAX_ACTIONS:
            raise UsageError(
                f"discretise would make over {MAX_ACTIONS:,} actions. Use fewer levels."
            )
        self._grid = np.array(list(itertools.product(*axes)), np.float32)
        if ((self._grid < space.low) | (self._grid > space.high)).any():
            raise UsageError(f"The values of discretise must lie within {space}.")
        super().__init__(env, evolve(env.spec, action=Discrete(len(self._grid)), action_sizes=None))

    def inner_actions(self, actions: Array) -> Array:
        return self._grid.take(actions, axis=0, mode="clip")
