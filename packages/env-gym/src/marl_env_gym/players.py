"""What an adapter needs of a task, whichever library it comes from."""

from typing import Any, NamedTuple, Protocol

import gymnasium
import numpy as np

from marl_core import Array, EnvSpec
from marl_env_gym.spaces import flat_action_space, flat_observation, flat_observation_space

SUCCESS_KEYS = ("success", "is_success")


class View(NamedTuple):
    """One copy, after a reset or a step."""

    features: Array  # [agents, features]
    active: Array  # [agents]
    reward: Array  # [agents]
    terminated: bool = False
    truncated: bool = False
    mask: Array | None = None  # [agents, actions]
    state: Array | None = None
    success: bool | None = None  # None if the task doesn't say


class Player(Protocol):
    task: Any
    spec: EnvSpec  # without what only a `View` shows: masks, the state and success

    def reset(self, seed: int) -> View: ...

    def step(self, actions: Array) -> View: ...


class SinglePlayer:
    def __init__(self, task: gymnasium.Env[Any, Any]) -> None:
        self.task, self._space = task, task.observation_space
        action, self._to_task = flat_action_space(task.action_space)
        self.spec = EnvSpec(
            observation=flat_observation_space(self._space),
            action=action,
            horizon=task.spec.max_episode_steps if task.spec else None,
        )

    def reset(self, seed: int) -> View:
        return self._view(self.task.reset(seed=seed)[0], 0.0)

    def step(self, actions: Array) -> View:
        observation, reward, terminated, truncated, info = self.task.step(self._to_task(actions[0]))
        return self._view(observation, reward)._replace(
            terminated=bool(terminated),
            truncated=bool(
                truncated and not terminated
            ),  # a true ending stays one on the last step
            success=next((bool(info[key]) for key in SUCCESS_KEYS if key in info), None),
        )

    def _view(self, observation: Any, reward: Any) -> View:
        features = flat_observation(self._space, observation)[None]
        return View(features, np.ones(1, bool), np.asarray(reward, np.float64).reshape(1))
