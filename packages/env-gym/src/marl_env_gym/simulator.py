"""One Gymnasium environment, restored by replaying its episode."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from marl_core import Array, State, UsageError
from marl_env_gym.spaces import flat_action_space, flat_observation

SUCCESS_KEYS = ("success", "is_success")


class Simulator:
    """A task can't be asked for its state, so its episode's seed and actions stand for it."""

    def __init__(
        self, make: Callable[[], gymnasium.Env[Any, Any]], *, rebuild: bool = False
    ) -> None:
        self.task = make()
        self._make, self._rebuild = make, rebuild
        self.action_space, self._to_task = flat_action_space(self.task.action_space)
        self._observation_space = self.task.observation_space
        self.seed: int | None = None
        self.actions: list[Array] = []
        self.features: Array = np.empty(0, np.float32)
        self.earned = 0.0
        self.running = False
        self.success: bool | None = None  # at the latest step; None if the task doesn't say
        self.ever_succeeded = False

    def reset(self, seed: int) -> None:
        if self._rebuild and self.seed is not None:
            self.task.close()
            self.task = self._make()
        observation, _ = self.task.reset(seed=seed)
        self.features = flat_observation(self._observation_space, observation)
        self.seed, self.actions, self.earned, self.running = seed, [], 0.0, True
        self.success, self.ever_succeeded = None, False

    def step(self, action: Array) -> tuple[float, bool, bool]:
        """The reward, and whether the episode terminated or was truncated."""
        observation, reward, terminated, truncated, info = self.task.step(self._to_task(action))
        self.features = flat_observation(self._observation_space, observation)
        self.actions.append(action.copy())
        self.running = not (terminated or truncated)
        self.success = next((bool(info[key]) for key in SUCCESS_KEYS if key in info), None)
        self.ever_succeeded |= bool(self.success)
        paid = np.asarray(reward, np.float64).item()
        self.earned += paid
        # A true ending on the last allowed step is still a true ending.
        return paid, bool(terminated), bool(truncated and not terminated)

    def state(self) -> State:
        return {
            "seed": self.seed,
            "actions": np.array(self.actions),
            "features": self.features,
            "earned": self.earned,
        }

    def restore(self, state: State) -> None:
        if state["seed"] is None:
            return
        self.reset(state["seed"])
        for action in state["actions"]:
            if self.running:
                self.step(action)
        same = (len(self.actions), self.earned) == (len(state["actions"]), state["earned"])
        if not (same and np.array_equal(self.features, state["features"])):
            raise UsageError(
                "Replaying the task's episode did not reach the saved observation, so the run "
                "can't go on exactly. Either the simulator changed, or it has randomness that "
                "reset(seed=...) doesn't fix. `marl-core run --init-from` goes on from the policy."
            )
