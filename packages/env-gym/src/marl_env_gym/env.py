"""A Gymnasium task as an environment with one row for each copy."""

import logging
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np
from attrs import frozen
from attrs.validators import ge

from marl_core import (
    Array,
    Observation,
    State,
    Step,
    UsageError,
    check_actions,
    setting,
    team_table,
)
from marl_env_gym.drawing import Painter
from marl_env_gym.private_random import PrivateRandom
from marl_env_gym.probe import probe
from marl_env_gym.simulator import Simulator
from marl_env_gym.tasks import find_task, make_task

log = logging.getLogger(__name__)


@frozen(kw_only=True)
class GymSettings:
    kwargs: dict[str, Any] = setting({}, "Keyword arguments of the task, as env.kwargs.NAME.")
    max_episode_steps: int | None = setting(None, "Replaces the task's own time limit.", ge(1))
    rebuild: bool = setting(
        False, "Make a new simulator for each episode, even if none seems needed."
    )


class GymEnv:
    Settings = GymSettings

    def __init__(self, settings: GymSettings, copies: int, task: str) -> None:
        make = partial(make_task, find_task(task), settings.max_episode_steps)
        plain: Callable[[], Any] = partial(make, settings.kwargs)
        try:
            traits = probe(plain)
        except UsageError:
            raise
        except Exception as error:
            if not settings.kwargs:
                raise  # the task's own fault, so its author needs the traceback
            raise UsageError(
                f"'gym:{task}' fails with env.kwargs {settings.kwargs}. "
                f"{type(error).__name__}: {error}"
            ) from error
        if not traits.repeats:
            _warn_unrepeatable(task)
        self.spec, self.frame_rate = traits.spec, traits.frame_rate
        rendering: Callable[[], Any] = partial(make, settings.kwargs | {"render_mode": "rgb_array"})
        if traits.draws_globally:
            plain, rendering = partial(PrivateRandom, plain), partial(PrivateRandom, rendering)
        rebuild = settings.rebuild or traits.remembers
        self._simulators = [Simulator(plain, rebuild=rebuild) for _ in range(copies)]
        self._painter = Painter(rendering)
        self._observation: Observation | None = None

    @staticmethod
    def imports_module(task: str) -> bool:
        return ":" in task

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        for copy, seed in seeds.items():
            self._simulators[copy].reset(seed)
        return self._observe()

    def step(self, actions: Array) -> Step:
        if self._observation is None:
            raise RuntimeError("Reset every copy before the first step.")
        check_actions(self.spec, self._observation, actions)
        outcomes = [
            simulator.step(action) if simulator.running else (0.0, False, False)
            for simulator, action in zip(self._simulators, actions, strict=True)
        ]
        reward, terminated, truncated = map(np.array, zip(*outcomes, strict=True))
        metrics = {}
        if self.spec.metrics:
            metrics["success"] = np.array([s.ever_succeeded for s in self._simulators], float)
            metrics["final_success"] = np.array([bool(s.success) for s in self._simulators], float)
        return Step(
            observation=self._observe(),
            parent=np.arange(len(reward)),
            reward=reward,
            terminated=terminated,
            truncated=truncated,
            metrics=metrics,
        )

    def draw(self, copy: int) -> Array:
        return self._painter.draw(self._simulators[copy])

    def close(self) -> None:
        self._painter.close()
        for simulator in self._simulators:
            simulator.task.close()

    def state(self) -> State:
        return {"simulators": [simulator.state() for simulator in self._simulators]}

    def restore(self, state: State) -> None:
        for simulator, saved in zip(self._simulators, state["simulators"], strict=True):
            simulator.restore(saved)
        self._observe()

    def _observe(self) -> Observation:
        features = np.array([simulator.features for simulator in self._simulators])
        running = np.array([simulator.running for simulator in self._simulators])
        self._observation = team_table(features[:, None], running)
        return self._observation


@cache  # a run builds the task twice, for training and for evaluation
def _warn_unrepeatable(task: str) -> None:
    log.warning(
        "'gym:%s' gives different episodes for one seed, so its runs can't be repeated or "
        "resumed. Have it call super().reset(seed=seed), and draw only from self.np_random.",
        task,
    )
