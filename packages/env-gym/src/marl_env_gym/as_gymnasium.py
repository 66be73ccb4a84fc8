"""A fixed team's environment, offered to Gymnasium's users."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from marl_core import TRAINING_SEEDS, Array, Drawable, Env, Observation, UsageError, make_env


def fixed_team(env: str | type, settings: Mapping[str, Any] | None) -> tuple[Env, dict[str, Any]]:
    """One copy, and the metadata that both libraries want."""
    built = make_env(env, 1, settings)
    if built.spec.team is None or built.spec.edge_features is not None:
        raise UsageError(
            "Only a fixed team without edges fits Gymnasium's and PettingZoo's spaces."
        )
    if isinstance(built, Drawable):
        return built, {"render_modes": ["rgb_array"], "render_fps": built.frame_rate}
    return built, {"render_modes": []}


def playable(actions: Array, table: Observation, space: spaces.Space[Any]) -> Array:
    """Other libraries expect to be forgiven: clip to the bounds, and swap out a masked choice."""
    if isinstance(space, spaces.Box):
        return actions.astype(np.float32).clip(space.low, space.high)
    if table.mask is None:
        return actions
    legal = table.mask[np.arange(len(actions)), actions]
    return np.where(legal, actions, table.mask.argmax(axis=1))


class AsGymnasium(gymnasium.Env[Array, Any]):
    """A team is one agent: its arrays have a row for each member, and its reward is their sum."""

    def __init__(
        self,
        env: str | type,
        settings: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
    ) -> None:
        (self._env, self.metadata), self.render_mode = fixed_team(env, settings), render_mode
        spec = self._env.spec
        self._team = spec.team or 1
        own: list[Any] = [spec.observation, spec.action]
        self.observation_space, self.action_space = (
            space if self._team == 1 else gymnasium.vector.utils.batch_space(space, self._team)
            for space in own
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        return self._seen(self._env.reset({0: int(self.np_random.integers(*TRAINING_SEEDS))}))

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        space = self._env.spec.action
        rows = np.reshape(action, (self._team, *(space.shape or ())))
        step = self._env.step(playable(rows, self._table, space))
        observation, info = self._seen(step.observation)
        if not step.observation.running[0]:
            info |= {name: float(values[0]) for name, values in step.metrics.items()}
        ends = bool(step.terminated[0]), bool(step.truncated[0])
        return observation, float(step.reward.sum()), *ends, info

    def _seen(self, table: Observation) -> tuple[Array, dict[str, Any]]:
        self._table, rows = table, 0 if self._team == 1 else slice(None)
        info = {name: array[0].copy() for name, array in table.shared.items()}
        if table.mask is not None:
            info["action_mask"] = table.mask[rows].astype(np.int8)
        return table.features[rows].copy(), info

    def render(self) -> Any:
        return self._env.draw(0) if self.render_mode and isinstance(self._env, Drawable) else None

    def close(self) -> None:
        getattr(self._env, "close", lambda: None)()
