"""Gymnasium's and PettingZoo's tasks as environments."""

import logging
import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np
import psutil
from attrs import evolve, frozen
from attrs.validators import ge

from marl_core import (
    Array,
    Observation,
    State,
    Step,
    UsageError,
    check_actions,
    require_memory,
    setting,
)
from marl_env_gym.display import without_missing_devices
from marl_env_gym.drawing import Painter
from marl_env_gym.players import Player, SinglePlayer
from marl_env_gym.probe import SUCCESS_METRICS, probe
from marl_env_gym.simulator import Simulator, table_of
from marl_env_gym.tasks import find_parallel, find_task, make_task
from marl_env_gym.teams import TeamPlayer, TupleTeam, is_team

log = logging.getLogger(__name__)

_MEASURED_COPIES = 64


@frozen(kw_only=True)
class TaskSettings:
    kwargs: dict[str, Any] = setting({}, "Keyword arguments of the task, as env.kwargs.NAME.")
    rebuild: bool = setting(
        False, "Make a new simulator for each episode, even if none seems needed."
    )


@frozen(kw_only=True)
class GymSettings(TaskSettings):
    max_episode_steps: int | None = setting(
        None, "Time limit in steps, which replaces the task's own.", ge(1)
    )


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
        self.spec = self._table_spec = traits.spec
        self.frame_rate, self._repeats = traits.frame_rate, traits.repeats
        simulator = partial(Simulator, private=traits.draws_globally)
        rebuild = settings.rebuild or traits.remembers
        self._simulators = _built(partial(simulator, plain, rebuild=rebuild), copies)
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
        check_actions(self._table_spec, self._observation, actions)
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
        success = np.array([simulator.success() for simulator in self._simulators])
        if self.spec.metrics:  # the task is known to say, so its silence is a failure
            success = np.nan_to_num(success)
        return Step(
            observation=self._observe(),
            parent=np.arange(len(actions)),
            reward=reward.ravel(),
            terminated=terminated,
            truncated=truncated,
            metrics=dict(zip(SUCCESS_METRICS, success.T, strict=True)),
        )

    @property
    def lost_copies(self) -> list[int]:
        return [copy for copy, simulator in enumerate(self._simulators) if simulator.lost]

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
            simulator.restore(saved, repeats=self._repeats)
        self._observe()

    def _observe(self) -> Observation:
        self._observation = table_of(self._table_spec, self._simulators)
        return self._observation


class GymEnv(_Adapter):
    Settings = GymSettings

    def __init__(self, settings: GymSettings, copies: int, task: str) -> None:
        registered, self._reads_masks = find_task(task), True

        def make(kwargs: dict[str, Any]) -> Player:
            made = make_task(registered, settings.max_episode_steps, kwargs)
            if not is_team(made):
                return SinglePlayer(made, reads_masks=self._reads_masks)
            team = TupleTeam(made)
            if (settings.max_episode_steps or 0) > (team.horizon or np.inf):
                raise UsageError(
                    f"'{task}' ends by itself after {team.horizon} steps. A limit here can "
                    "only shorten that; register a task with a longer limit of its own."
                )
            return TeamPlayer(team, team.horizon)

        super().__init__(f"gym:{task}", make, settings, copies)

    def state(self) -> State:
        return super().state() | {"reads_masks": self._reads_masks}

    def restore(self, state: State) -> None:
        """A run of format 1 ignored one agent's masks. Its buffer has none, so it goes on so."""
        players = [s.player for s in self._simulators if isinstance(s.player, SinglePlayer)]
        if players and self.spec.masked and not state.get("reads_masks"):
            log.warning(
                "This run began without the task's action masks, so its training goes on without "
                "them. A new run from its policy, with --init-from, uses them."
            )
            self._reads_masks, self._table_spec = False, evolve(self.spec, masked=False)
            for player in players:
                player.reads_masks = False
        super().restore(state)

    @staticmethod
    def imports_module(task: str) -> bool:
        return ":" in task


class PettingZooEnv(_Adapter):
    Settings = TaskSettings

    def __init__(self, settings: TaskSettings, copies: int, task: str) -> None:
        with without_missing_devices():
            parallel = find_parallel(task)
        super().__init__(
            f"pettingzoo:{task}", lambda kwargs: TeamPlayer(parallel(**kwargs)), settings, copies
        )

    @staticmethod
    def imports_module(task: str) -> bool:
        """The Farama Foundation's own tasks are no user's modules."""
        return not re.fullmatch(r"(mpe2|pettingzoo\.[a-z]+)\.[a-z_]+_v\d+", task)


def _built(make: Callable[[], Simulator], copies: int) -> list[Simulator]:
    """Those made so far show how much memory all will take.

    It is judged again as they are made, since the first may fit in memory that was freed earlier.
    """
    process = psutil.Process()
    before = process.memory_info().rss
    simulators: list[Simulator] = []
    for count in range(copies):
        if count and count % _MEASURED_COPIES == 0:
            each = (process.memory_info().rss - before) / count
            what = f"Making {copies:,} simulators"
            require_memory(each * copies, what, "`copies` or `eval.copies`")
        simulators.append(make())
    return simulators


@cache  # a run builds the task twice, for training and for evaluation
def _warn_unrepeatable(name: str) -> None:
    log.warning(
        "'%s' gives different episodes for one seed, so its runs can't be repeated, and `resume` "
        "will restart their open episodes. Have it call super().reset(seed=seed), and draw "
        "only from self.np_random.",
        name,
    )
