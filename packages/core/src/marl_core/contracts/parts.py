"""Observations that have named parts, and the same as one flat vector."""

import functools
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import evolve
from gymnasium.spaces import Box

from marl_core.contracts.optional import share_optional_attributes
from marl_core.contracts.plain_data import State
from marl_core.contracts.protocols import Env
from marl_core.contracts.records import Array, Observation, Part, Step


def feature_slices(parts: Mapping[str, Part]) -> dict[str, slice]:
    """Where each part that is no image lies in a row's features."""
    slices, start = {}, 0
    for name, part in parts.items():
        if not part.image:
            slices[name], start = slice(start, start + part.size), start + part.size
    return slices


def split_observation(
    parts: Mapping[str, Part], observation: Any
) -> tuple[Array, dict[str, Array]]:
    """Features [..., features] and images, from a task's own observation or a batch of them."""
    flats, images = [], {}
    leading: tuple[int, ...] = ()
    for name, part in parts.items():
        value = np.asarray(functools.reduce(operator.getitem, part.path, observation))
        leading = value.shape[: value.ndim - len(part.shape)]
        if value.shape != leading + part.shape:
            raise ValueError(f"'{name}' has shape {value.shape}, and should have {part.shape}")
        if part.image:
            images[name] = np.array(value, part.dtype, order="C")
        elif part.choices:
            flats.append(_one_hot(name, part, value.reshape(*leading, -1)))
        else:
            flats.append(value.reshape(*leading, -1))
    with np.errstate(over="ignore"):  # the loop reports the infinity, with its origin
        return np.concatenate([np.zeros((*leading, 0)), *flats], -1, dtype=np.float32), images


def _one_hot(name: str, part: Part, values: Array) -> Array:
    owner = np.arange(len(part.choices)).repeat(part.choices)
    choices = np.concatenate([np.arange(count) for count in part.choices])
    hot: Array = (values - (part.starts or 0))[..., owner] == choices
    if hot.sum() != values.size:
        raise ValueError(f"'{name}' holds {values.ravel()[:8]}, which is outside its space")
    return hot


class Flattened:
    """An environment whose images are among its features, for components that read only those."""

    def __init__(self, env: Env) -> None:
        self._env, self._parts = env, env.spec.parts
        size = sum(part.size for part in self._parts.values())
        self.spec = evolve(
            env.spec,
            observation=Box(-np.inf, np.inf, (size,), np.float32),
            parts={name: evolve(part, image=False) for name, part in self._parts.items()},
        )
        share_optional_attributes(env, self)

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        return self._flat(self._env.reset(seeds))

    def step(self, actions: Array) -> Step:
        step = self._env.step(actions)
        return evolve(step, observation=self._flat(step.observation))

    def state(self) -> State:
        return self._env.state()

    def restore(self, state: State) -> None:
        self._env.restore(state)

    def _flat(self, table: Observation) -> Observation:
        slices, rows = feature_slices(self._parts), len(table.copy)
        columns = [
            table.images[name].reshape(rows, -1) if part.image else table.features[:, slices[name]]
            for name, part in self._parts.items()
        ]
        return evolve(table, features=np.concatenate(columns, 1, dtype=np.float32), images={})
