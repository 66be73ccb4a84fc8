"""Uniform replay for a fixed team."""

import math
from collections.abc import Mapping
from typing import Final

import numpy as np
from attrs import frozen
from attrs.validators import ge
from gymnasium.spaces import Discrete

from marl_algo_common.memory import require_memory
from marl_algo_common.ring import Ring
from marl_core import (
    Array,
    Context,
    EnvSpec,
    Needs,
    Observation,
    State,
    Transition,
    Transitions,
    UsageError,
    setting,
    team_table,
)


class Replay:
    kind: Final = "transitions"
    needs = Needs(team="fixed")
    check_settings = ({"capacity": 50},)

    @frozen
    class Settings:
        capacity: int = setting(1_000_000, "Steps kept; the oldest give way.", ge(1))

    def __init__(self, settings: Settings, context: Context) -> None:
        spec = context.spec
        if spec.edge_features is not None or any(None in shape for shape in spec.shared.values()):
            raise UsageError("The buffer 'replay' can't hold edges or arrays that change in size.")
        require_memory(
            settings.capacity * step_bytes(spec),
            f"A replay buffer of {settings.capacity:,} steps",
            "buffer.capacity",
        )
        self._spec = spec
        self._ring = Ring(settings.capacity)
        self._rng = np.random.default_rng(context.seed)

    def __len__(self) -> int:
        return len(self._ring)

    def add(self, transition: Transition) -> None:
        running = transition.observation.running
        columns = {
            **self._observation_columns(transition.observation, ""),
            **self._observation_columns(transition.next_observation, "next/"),
            "action": self._by_copy(transition.action),
            "reward": self._by_copy(transition.reward.astype(np.float32)),
            "terminated": transition.terminated,
            "truncated": transition.truncated,
            **{f"extra/{name}": self._by_copy(data) for name, data in transition.extras.items()},
        }
        if not running.all():
            columns = {name: data[running] for name, data in columns.items()}
        self._ring.append(columns)

    def sample(self, size: int) -> Transitions:
        keys = self._rng.integers(len(self._ring), size=size)
        columns = self._ring.take(keys)
        ended = columns["terminated"] | columns["truncated"]
        reward = _as_rows(columns["reward"])
        return Transitions(
            observation=_table(columns, "", np.ones(size, bool)),
            action=_as_rows(columns["action"]),
            reward=reward,
            next_observation=_table(columns, "next/", ~ended),
            parent=np.arange(len(reward)),
            terminated=columns["terminated"],
            truncated=columns["truncated"],
            extras={name: _as_rows(data) for name, data in _under(columns, "extra/").items()},
            keys=keys,
            weights=np.ones(size, np.float32),
        )

    def prioritise(self, keys: Array, errors: Array) -> None:
        """Draws are uniform."""

    def state(self) -> State:
        return {"ring": self._ring.state(), "rng": self._rng.bit_generator.state}

    def restore(self, state: State) -> None:
        self._ring.restore(state["ring"])
        self._rng.bit_generator.state = state["rng"]

    def _by_copy(self, rows: Array) -> Array:
        """[rows, ...] to [copies, agents, ...]."""
        return rows.reshape(-1, self._spec.team or 1, *rows.shape[1:])

    def _observation_columns(self, observation: Observation, prefix: str) -> dict[str, Array]:
        columns = {
            f"{prefix}features": self._by_copy(observation.features),
            f"{prefix}active": self._by_copy(observation.active),
            **{f"{prefix}shared/{name}": data for name, data in observation.shared.items()},
        }
        if observation.mask is not None and isinstance(self._spec.action, Discrete):
            mask = np.zeros((len(observation.mask), self._spec.action.n), bool)
            mask[:, : observation.mask.shape[1]] = observation.mask
            columns[f"{prefix}mask"] = self._by_copy(mask)
        return columns


def step_bytes(spec: EnvSpec) -> int:
    """What one stored step takes, without a learner's extras."""
    mask = int(spec.action.n) if spec.masked and isinstance(spec.action, Discrete) else 0
    action = 8 if isinstance(spec.action, Discrete) else 4 * spec.action.shape[0]
    row = 2 * (4 * spec.observation.shape[0] + 1 + mask) + action + 4
    shared = sum(4 * math.prod(filter(None, shape)) for shape in spec.shared.values())
    return (spec.team or 1) * row + 2 * shared + 2


def _as_rows(by_copy: Array) -> Array:
    return by_copy.reshape(-1, *by_copy.shape[2:])


def _under(columns: Mapping[str, Array], prefix: str) -> dict[str, Array]:
    return {k.removeprefix(prefix): v for k, v in columns.items() if k.startswith(prefix)}


def _table(columns: Mapping[str, Array], prefix: str, running: Array) -> Observation:
    return team_table(
        columns[f"{prefix}features"],
        running,
        active=columns[f"{prefix}active"],
        mask=columns.get(f"{prefix}mask"),
        shared=_under(columns, f"{prefix}shared/"),
    )
