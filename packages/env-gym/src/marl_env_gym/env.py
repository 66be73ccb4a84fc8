"""Gymnasium's and PettingZoo's tasks as environments."""

import logging
import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np
from attrs import frozen
from attrs.validators import ge

from marl_core import Array, Observation, State, Step, UsageError, check_actions, setting
from marl_env_gym.drawing import Painter
from marl_env_gym.players import Player, SinglePlayer
from marl_env_gym.probe import probe
from marl_env_gym.simulator import Simulator, table_of
from marl_env_gym.tasks import find_parallel, find_task, make_task
from marl_env_gym.teams import TeamPlayer, TupleTeam, is_team

log = logging.getLogger(__name__)


@frozen(kw_only=True)
class TaskSettings:
    kwargs: dict[str, Any] = setting({}, "Keyword arguments of the task, as env.kwargs.NAME.")
    rebuild: bool = setting(
        False, "Make a new simulator for each episode, even if none seems needed."
    )


@frozen(kw_only=True)
class GymSettings(TaskSettings):
    max_episode_steps: int | None = setting(None, "Replaces the task's own time limit.", ge(1))


class _Adapter:
    def __init__(
        self,
        name: str,
        make: Callable[[dict[str, Any]], Player],
        settings: TaskSettings,
        copies: int,
    ) -> None:
        plain = partial(make, settings.kwargs)
        try:
            traits = probe(plain)
        except UsageError:
            raise
        except Exception as error:
            if not settings.kwargs:
                raise  # the task's own fault, so its author needs the traceback
            raise UsageError(
                f"'{name}' fails with env.kwargs {settings.kwargs}. {type(error).__name__}: {error}"
            ) from error
        if not traits.repeats:
            _warn_unrepeatable(name)
        self.spec, self.frame_rate = traits.spec, traits.frame_rate
        simulator = partial(Simulator, private=traits.draws_globally)
        rebuild = settings.rebuild or traits.remembers
        self._simulators = [simulator(plain, rebuild=rebuild) for _ in range(copies)]
        rendering = partial(make, settings.kwargs | {"render_mode": "rgb_array"})
        self._painter = Painter(partial(simulator, rendering, rebuild=True))
        self._observation: Observation | None = None

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        for copy, seed in seeds.items():
            self._simulators[copy].reset(seed)
        return self._observe()

    def step(self, actions: Array) -> Step:
        if self._observation is None:
            raise RuntimeError("Reset every copy before the first step.")
        check_actions(self.spec, self._observation, actions)
        by_copy = actions.reshape(len(self._simulators), -1, *actions.shape[1:])
        reward, (terminated, truncated) = (
            np.zeros(by_copy.shape[:2]),
            np.zeros((2, len(by_copy)), bool),
        )
        for copy in np.flatnonzero(self._observation.running):
            view = self._simulators[copy].step(by_copy[copy])
            reward[copy], terminated[copy], truncated[copy] = (
                view.reward,
                view.terminated,
                view.truncated,
            )
        metrics = {}
        if self.spec.metrics:
            metrics["success"] = np.array([s.ever_succeeded for s in self._simulators], float)
            metrics["final_success"] = np.array(
                [bool(s.view.success) for s in self._simulators], float
            )
        return Step(
            observation=self._observe(),
            parent=np.arange(len(actions)),
            reward=reward.ravel(),
            terminated=terminated,
            truncated=truncated,
            metrics=metrics,
        )

    def draw(self, copy: int) -> Array:
        return self._painter.draw(self._simulators[copy])

    def close(self) -> None:
        self._painter.close()
        for simulator in self._simulators:
            simulator.player.task.close()

    def state(self) -> State:
        return {"simulators": [simulator.state() for simulator in self._simulators]}

    def restore(self, state: State) -> None:
        for simulator, saved in zip(self._simulators, state["simulators"], strict=True):
            simulator.restore(saved)
        self._observe()

    def _observe(self) -> Observation:
        self._observation = table_of(self.spec, self._simulators)
        return self._observation


class GymEnv(_Adapter):
    Settings = GymSettings

    def __init__(self, settings: GymSettings, copies: int, task: str) -> None:
        registered = find_task(task)

        def make(kwargs: dict[str, Any]) -> Player:
            made = make_task(registered, settings.max_episode_steps, kwargs)
            if not is_team(made):
                return SinglePlayer(made)
            team = TupleTeam(made)
            if (settings.max_episode_steps or 0) > (team.horizon or np.inf):
                raise UsageError(
                    f"'{task}' ends by itself after {team.horizon} steps. A limit here can "
                    "only shorten that; register a task with a longer limit of its own."
                )
            return TeamPlayer(team, team.horizon)

        super().__init__(f"gym:{task}", make, settings, copies)

    @staticmethod
    def imports_module(task: str) -> bool:
        return ":" in task


class PettingZooEnv(_Adapter):
    Settings = TaskSettings

    def __init__(self, settings: TaskSettings, copies: int, task: str) -> None:
        parallel = find_parallel(task)
        super().__init__(
            f"pettingzoo:{task}", lambda kwargs: TeamPlayer(parallel(**kwargs)), settings, copies
        )

    @staticmethod
    def imports_module(task: str) -> bool:
        """The Farama Foundation's own tasks are no user's modules."""
        return not re.fullmatch(r"(mpe2|pettingzoo\.[a-z]+)\.[a-z_]+_v\d+", task)


@cache  # a run builds the task twice, for training and for evaluation
def _warn_unrepeatable(name: str) -> None:
    log.warning(
        "'%s' gives different episodes for one seed, so its runs can't be repeated or "
        "resumed. Have it call super().reset(seed=seed), and draw only from self.np_random.",
        name,
    )
