"""Gymnasium's and PettingZoo's tasks as environments."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import gymnasium
import numpy as np
import psutil
from attrs import evolve

from marl_core import Array, Observation, State, Step, UsageError, check_actions, require_memory
from marl_core.toolkit import source_digest
from marl_env_gym.actions import MaskOfCombinationsError
from marl_env_gym.config import GymSettings, TaskSettings
from marl_env_gym.display import without_missing_devices
from marl_env_gym.drawing import Painter
from marl_env_gym.players import Player, SinglePlayer
from marl_env_gym.probe import SUCCESS_METRICS, Traits, probe, require_info_keys
from marl_env_gym.scores import chosen_spec, say_once
from marl_env_gym.simulator import Simulator, info_metrics, table_of
from marl_env_gym.tasks import find_parallel, find_task, is_registry_id, make_task
from marl_env_gym.teams import TeamPlayer, TupleTeam, is_team
from marl_env_gym.wrapping import layers_of, wrapped

log = logging.getLogger(__name__)

_MEASURED_COPIES = 64
_WATCHED_STEPS = 10


class Adapter:
    def __init__(
        self,
        name: str,
        make: Callable[[dict[str, Any]], Any],
        settings: TaskSettings,
        copies: int,
        own_code: Sequence[Any] = (),
    ) -> None:
        """`make` takes keyword arguments, and gives a Gymnasium or parallel PettingZoo task."""
        self._name, self._settings, self._make_task = name, settings, make
        self._reads_masks, self._apart = True, not settings.flatten
        plain, traits = partial(self._player, settings.kwargs), self._probe()
        if not traits.repeats:
            _warn_unrepeatable(name)
        if traits.left_out:
            say_once(
                f"Text is left out of the observations of '{name}': {', '.join(traits.left_out)}."
            )
        simulator = partial(
            Simulator, private=traits.draws_globally, metrics=settings.metrics or ()
        )
        if settings.metrics:
            require_info_keys(simulator(plain), traits.spec, settings.metrics)
        self.spec = self._table_spec = chosen_spec(name, traits, settings)
        self._paid_steps = (
            _WATCHED_STEPS if self.spec.groups or self.spec.team == 1 or settings.grouping else 0
        )
        self.frame_rate, self._repeats = traits.frame_rate, traits.repeats
        rebuild = settings.rebuild or traits.remembers
        self._simulators = _built(partial(simulator, plain, rebuild=rebuild), copies)
        self.source_digest = source_digest(
            [*own_code, *map(type, layers_of(self._simulators[0].player.task))]
        )
        rendering = partial(self._player, settings.kwargs | {"render_mode": "rgb_array"})
        self._painter = Painter(partial(simulator, rendering, rebuild=True))
        self._observation: Observation | None = None

    def _player(self, kwargs: dict[str, Any]) -> Player:
        settings, apart = self._settings, self._apart
        task = wrapped(self._make_task(kwargs), settings.wrappers)
        if not isinstance(task, gymnasium.Env):
            return TeamPlayer(task, settings, apart=apart)
        if not is_team(task):
            return SinglePlayer(task, settings, reads_masks=self._reads_masks, apart=apart)
        team = TupleTeam(task)
        if (getattr(settings, "max_episode_steps", None) or 0) > (team.horizon or np.inf):
            raise UsageError(
                f"'{self._name}' ends by itself after {team.horizon} steps. A limit here can "
                "only shorten that; register a task with a longer limit of its own."
            )
        return TeamPlayer(team, settings, team.horizon, apart=apart)

    def _probe(self) -> Traits:
        kwargs = self._settings.kwargs
        try:
            return probe(partial(self._player, kwargs))
        except MaskOfCombinationsError:
            self._apart = False
            return self._probe()
        except UsageError:
            raise
        except Exception as error:
            if not kwargs:
                raise  # the task's own fault, so its author needs the traceback
            raise UsageError(
                f"'{self._name}' fails with env.kwargs {kwargs}. {type(error).__name__}: {error}"
            ) from error

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        for copy, seed in seeds.items():
            self._simulators[copy].reset(seed)
        return self._observe()

    def step(self, actions: Array) -> Step:
        if self._observation is None:
            raise RuntimeError("Reset every copy before the first step.")
        check_actions(self._table_spec, self._observation, actions)
        by_copy = actions.reshape(len(self._simulators), -1, *actions.shape[1:])
        reward, ends = np.zeros(by_copy.shape[:2]), np.zeros((2, len(by_copy)), bool)
        for copy, simulator in enumerate(self._simulators):
            if simulator.running:
                view = simulator.step(by_copy[copy])
                reward[copy] = view.reward
                if not simulator.running:
                    ends[:, copy] = view.terminated, view.truncated
        if self._paid_steps < _WATCHED_STEPS and reward.any():
            self._watch_for_rivals(reward)
        success = np.array([simulator.success() for simulator in self._simulators])
        if "success" in self.spec.metrics:  # the task is known to say, so its silence is a failure
            success = np.nan_to_num(success)
        metrics = dict(zip(SUCCESS_METRICS, success.T, strict=True))
        if keys := self._settings.metrics:
            values = np.array([simulator.metrics() for simulator in self._simulators])
            metrics |= zip(info_metrics(keys), values.T, strict=True)
        return Step(
            observation=self._observe(),
            parent=np.arange(len(actions)),
            reward=reward.ravel(),
            terminated=ends[0],
            truncated=ends[1],
            metrics=metrics,
        )

    def _watch_for_rivals(self, reward: Array) -> None:
        """Rewards that random play never earned may cancel too. They are [copies, agents]."""
        self._paid_steps += 1
        if np.abs(reward.sum(axis=1)).max() > 1e-9 * np.abs(reward).max():
            self._paid_steps = _WATCHED_STEPS
        elif self._paid_steps == _WATCHED_STEPS:
            say_once(
                f"The rewards of '{self._name}' keep adding up to zero, so a team has nothing to "
                "learn from them. If its agents are rivals, set env.grouping or env.groups."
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


class GymEnv(Adapter):
    """The family of environments `gym:`, which adapts Gymnasium's tasks."""

    Settings = GymSettings

    def __init__(self, settings: GymSettings, copies: int, task: str) -> None:
        make = partial(make_task, find_task(task), settings.max_episode_steps)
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


class PettingZooEnv(Adapter):
    """The family of environments `pettingzoo:`, which adapts parallel PettingZoo tasks."""

    Settings = TaskSettings

    def __init__(self, settings: TaskSettings, copies: int, task: str) -> None:
        with without_missing_devices():
            parallel = find_parallel(task)
        super().__init__(f"pettingzoo:{task}", lambda kwargs: parallel(**kwargs), settings, copies)

    @staticmethod
    def imports_module(task: str) -> bool:
        """The Farama Foundation's own tasks are no user's modules, and an ID alone imports none."""
        return not (
            re.fullmatch(r"(mpe2|pettingzoo\.[a-z]+)\.[a-z_]+_v\d+", task) or is_registry_id(task)
        )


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
