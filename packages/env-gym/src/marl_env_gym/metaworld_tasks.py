"""Meta-World's single tasks, registered on import as metaworld/NAME and metaworld-sparse/NAME.

Meta-World's own registrations ignore the seed given to `reset`, or fix one goal for good.
Here each episode draws its goal from its seed, and the goal is observed.
"""

from typing import Any

import gymnasium
import numpy as np
from metaworld.env_dict import ALL_V3_ENVIRONMENTS

from marl_core import Array

HORIZON = 200  # as in the ACE paper; Meta-World itself stops at 500


class MetaWorldTask(gymnasium.Env[Array, Array]):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 80}  # noqa: RUF012

    def __init__(
        self, name: str, sparse: bool, render_mode: str | None = None, **kwargs: Any
    ) -> None:
        self._sparse, self.render_mode = sparse, render_mode
        make: Any = ALL_V3_ENVIRONMENTS[name]
        self._task = make(render_mode=render_mode, **kwargs)
        self._task._set_task_called = True
        self._task._freeze_rand_vec = False
        self._task.seeded_rand_vec = True
        self._task._partially_observable = False
        # The cached space hides the goal, and observations are clipped to it.
        del self._task.sawyer_observation_space
        self.action_space = self._task.action_space
        self.observation_space = gymnasium.spaces.Box(
            -np.inf, np.inf, self._task.observation_space.shape, np.float64
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._task.seed(seed)
        observation, info = self._task.reset()
        return observation, info

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self._task.step(action)
        return (
            observation,
            float(info["success"] if self._sparse else reward),
            terminated,
            truncated,
            info,
        )

    def render(self) -> Any:
        return self._task.render()

    def close(self) -> None:
        self._task.close()


for _name in ALL_V3_ENVIRONMENTS:
    for _namespace, _sparse in (("metaworld", False), ("metaworld-sparse", True)):
        gymnasium.register(
            f"{_namespace}/{_name}",
            f"{__name__}:MetaWorldTask",
            max_episode_steps=HORIZON,
            kwargs={"name": _name, "sparse": _sparse},
        )
