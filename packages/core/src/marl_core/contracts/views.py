"""An environment in a simpler form, for components that can't take it as it is."""

import math
from collections.abc import Mapping

import numpy as np
from attrs import evolve
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from marl_core.contracts.needs import MAX_COMBINATIONS
from marl_core.contracts.observations import feature_slices
from marl_core.contracts.optional import share_optional_attributes
from marl_core.contracts.plain_data import State
from marl_core.contracts.protocols import Env
from marl_core.contracts.records import ActionMap, Array, EnvSpec, Observation, Part, Step
from marl_core.contracts.tables import by_part, task_actions


class _View:
    """It keeps no state of its own."""

    def __init__(self, env: Env, spec: EnvSpec) -> None:
        self._env, self.spec = env, spec
        share_optional_attributes(env, self)

    def _table(self, table: Observation) -> Observation:
        raise NotImplementedError

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        return self._table(self._env.reset(seeds))

    def step(self, actions: Array) -> Step:
        step = self._env.step(actions)
        return evolve(step, observation=self._table(step.observation))

    def state(self) -> State:
        return self._env.state()

    def restore(self, state: State) -> None:
        self._env.restore(state)


class Flattened(_View):
    """Images are among the features."""

    def __init__(self, env: Env) -> None:
        parts = {name: evolve(part, image=False) for name, part in env.spec.parts.items()}
        space = Box(-np.inf, np.inf, (sum(part.size for part in parts.values()),), np.float32)
        super().__init__(env, evolve(env.spec, observation=space, parts=parts))

    def _table(self, table: Observation) -> Observation:
        parts, rows = self._env.spec.parts, len(table.copy)
        slices = feature_slices(parts)
        columns = [
            table.images[name].reshape(rows, -1) if part.image else table.features[:, slices[name]]
            for name, part in parts.items()
        ]
        return evolve(table, features=np.concatenate(columns, 1, dtype=np.float32), images={})


class Combined(_View):
    """Each combination of a MultiDiscrete's parts is one choice, with the last changing fastest."""

    def __init__(self, env: Env) -> None:
        spec, team = env.spec, env.spec.team or 1
        self._grid = np.indices(spec.choice_counts).reshape(len(spec.choice_counts), -1).T
        values = self._grid.repeat(team, axis=0)
        parts: tuple[Part, ...] = ()
        if spec.action_map:
            values, parts = task_actions(spec.action_map, values), spec.action_map.parts
        by_agent = values.reshape(len(self._grid), team, *values.shape[1:]).swapaxes(0, 1)
        action_map = ActionMap(values=by_agent, parts=parts)
        super().__init__(env, evolve(spec, action=Discrete(len(self._grid)), action_map=action_map))

    def step(self, actions: Array) -> Step:
        known = (actions >= 0) & (actions < len(self._grid))
        return super().step(np.where(known[:, None], self._grid.take(actions, 0, mode="clip"), -1))

    def _table(self, table: Observation) -> Observation:
        if table.mask is None:
            return table
        masks = zip(by_part(self._env.spec, table.mask), self._grid.T, strict=True)
        return evolve(table, mask=np.all([mask[:, choice] for mask, choice in masks], axis=0))


def simplified(env: Env, *, images: bool = False, action_parts: bool = False) -> Env:
    """The environment for a component that takes only what the arguments say."""
    if env.spec.images and not images:
        env = Flattened(env)
    has_parts = isinstance(env.spec.action, MultiDiscrete)
    if has_parts and not action_parts and math.prod(env.spec.choice_counts) <= MAX_COMBINATIONS:
        env = Combined(env)
    return env
