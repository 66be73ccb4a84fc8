"""A fixed team's environment, offered to Gymnasium's users."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from marl_core import Array, Drawable, Observation
from marl_core.toolkit import TRAINING_SEEDS
from marl_env_gym.exporting import OnIllegal, Referee, final_metrics, fixed_team


class AsGymnasium(gymnasium.Env[Array, Any]):
    """One of our environments, behind Gymnasium's interface.

    A team is one agent: its arrays have a row for each member, and its reward is their sum.
    """

    def __init__(
        self,
        env: str | type,
        settings: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        on_illegal: OnIllegal = "replace",
    ) -> None:
        (self._env, self.metadata), self.render_mode = fixed_team(env, settings), render_mode
        spec = self._env.spec
        self._team, self._referee = spec.team or 1, Referee(spec, on_illegal)
        self._rows = 0 if self._team == 1 else slice(None)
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
        played, illegal = self._referee.playable(rows, self._table)
        step = self._env.step(played)
        observation, info = self._seen(step.observation)
        info |= final_metrics(step)
        info |= {"illegal_action": illegal[self._rows], "played_action": played[self._rows].copy()}
        ends = bool(step.terminated[0]), bool(step.truncated[0])
        return observation, float(step.reward.sum()), *ends, info

    def _seen(self, table: Observation) -> tuple[Array, dict[str, Any]]:
        self._table, rows = table, self._rows
        info = {name: array[0].copy() for name, array in table.shared.items()}
        if table.mask is not None:
            info["action_mask"] = table.mask[rows].astype(np.int8)
        return table.features[rows].copy(), info

    def action_masks(self) -> Array:
        """The members' masks end to end, as Stable-Baselines3's MaskablePPO asks for them."""
        count, mask = int(getattr(self._env.spec.action, "n", 0)), self._table.mask
        if mask is None:
            return np.ones(self._team * count, bool)
        # The action of a member that is dead is ignored, so any will do.
        return np.asarray(mask | ~self._table.active[:, None]).ravel()

    def render(self) -> Any:
        return self._env.draw(0) if self.render_mode and isinstance(self._env, Drawable) else None

    def close(self) -> None:
        getattr(self._env, "close", lambda: None)()
