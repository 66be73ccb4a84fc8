"""Tasks of several agents, through PettingZoo's parallel interface."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from marl_core import Array, EnvSpec, UsageError
from marl_env_gym.actions import action_map, agrees, flat_action_space, task_form
from marl_env_gym.config import TaskSettings
from marl_env_gym.groups import groups_of
from marl_env_gym.nesting import numbers_in
from marl_env_gym.observations import ObservationReader, feature_space
from marl_env_gym.players import View
from marl_env_gym.reports import MASK, checked_mask, split_mask, success_in


class TeamPlayer:
    """A row for each possible agent, padded to the largest spaces."""

    def __init__(
        self, task: Any, settings: TaskSettings, horizon: int | None = None, *, apart: bool
    ) -> None:
        self.task, self._agents = task, list(task.possible_agents)
        self._seen = [_without_mask(task.observation_space(agent)) for agent in self._agents]
        self._spaces = [task.action_space(agent) for agent in self._agents]
        apart = apart and all(space == self._spaces[0] for space in self._spaces)
        self._own, self._to_task = zip(
            *(flat_action_space(s, apart=apart) for s in self._spaces), strict=True
        )
        for flatten in (bool(settings.flatten), True):  # agents with unlike parts get theirs flat
            self._readers = [
                ObservationReader(s, settings.keys, flatten=flatten) for s in self._seen
            ]
            if all(reader.parts == self._readers[0].parts for reader in self._readers):
                break
        self.left_out = sorted({name for reader in self._readers for name in reader.text})
        widths = tuple(reader.size for reader in self._readers)
        action, sizes = _common_space(self._own)
        self._sizes, self._has_state = sizes, hasattr(task, "state")
        self._uneven = isinstance(action, spaces.Discrete) and len(set(sizes)) > 1
        self._active: Array = np.zeros(len(sizes), bool)
        self.spec = EnvSpec(
            observation=feature_space(max(widths)),
            parts=self._readers[0].parts,
            action=action,
            team=len(sizes),
            agent_names=(names := tuple(map(str, self._agents))),
            groups=groups_of(names, settings),
            observation_sizes=widths if len(set(widths)) > 1 else None,
            action_sizes=sizes if len(set(sizes)) > 1 else None,
            horizon=horizon,
            late_rewards=len(sizes) > 1,
            action_map=action_map(self._spaces, action, nested=not settings.flatten),
            task_forms=tuple(map(task_form, self._readers, self._spaces)),
        )

    def reset(self, seed: int) -> View:
        observations, infos = self.task.reset(seed=seed)
        return self._view(observations, infos, set(self.task.agents))

    def step(self, actions: Array) -> View:
        acting = np.flatnonzero(self._active)
        own = {self._agents[index]: self._own_action(index, actions[index]) for index in acting}
        observations, rewards, terminations, truncations, infos = self.task.step(own)
        cut_off = {a for a, cut in truncations.items() if cut and not terminations.get(a)}
        living = {a for a in self.task.agents if not (terminations.get(a) or truncations.get(a))}
        # At a time limit its agents stay active, so that their values bootstrap.
        return self._view(observations, infos, living or cut_off, ended=not living)._replace(
            reward=np.array([rewards.get(agent, 0.0) for agent in self._agents], float),
            success=np.array([success_in(infos.get(agent), infos) for agent in self._agents]),
            infos=(infos, *(infos.get(agent) for agent in self._agents)),
            terminated=not living and not cut_off,
            truncated=not living and bool(cut_off),
        )

    def _own_action(self, index: int, action: Array) -> Any:
        own, common = self._own[index], self.spec.action
        if isinstance(own, spaces.Box) and isinstance(common, spaces.Box):
            action = action[: own.shape[0]]
            if not agrees(own, common):
                action = own.low + (action + 1) / 2 * (own.high - own.low)
        return self._to_task[index](action)

    def _view(
        self,
        observations: Mapping[Any, Any],
        infos: Mapping[Any, Any],
        present: set[Any],
        ended: bool = False,
    ) -> View:
        team, width = len(self._agents), max(self._sizes)
        self._active = np.array([agent in present for agent in self._agents])
        features = np.zeros((team, *self.spec.observation.shape), np.float32)
        images = {k: np.zeros((team, *p.shape), p.dtype) for k, p in self.spec.images.items()}
        mask, masked = np.arange(width) < np.array(self._sizes)[:, None], self._uneven
        for index in np.flatnonzero(self._active):
            agent = self._agents[index]
            seen, legal = split_mask(self._seen[index], observations[agent], infos.get(agent))
            flat, pictures = self._readers[index].read(seen)
            for name, picture in pictures.items():
                images[name][index] = picture
            features[index, : len(flat)] = flat
            if legal is not None:
                legal = checked_mask(
                    self._spaces[index],
                    legal,
                    f"'{agent}'",
                    ended=ended,
                    apart=bool(self.spec.action.shape),
                )
                mask[index, : len(legal)], masked = legal, True
        return View(
            features,
            self._active,
            np.zeros(team),
            images=images,
            mask=mask if masked else None,
            state=self._state(),
        )

    def _state(self) -> Array | None:
        """Many tasks use `state` for an attribute of their own, which hides PettingZoo's method."""
        if not (self._has_state and callable(self.task.state)):
            return None
        try:
            state = self.task.state()
        except NotImplementedError:
            state = None
        except TypeError:  # a wrapper's method calls the inner task's attribute
            if callable(self.task.unwrapped.state):
                raise
            state = None
        self._has_state = state is not None
        return None if state is None else numbers_in(state)


def _without_mask(space: spaces.Space[Any]) -> spaces.Space[Any]:
    if isinstance(space, spaces.Dict) and MASK in space.spaces:
        return spaces.Dict([(key, part) for key, part in space.items() if key != MASK])
    return space


def _common_space(own: tuple[Any, ...]) -> tuple[Any, tuple[int, ...]]:
    """One that holds every agent's actions, and how much of it each uses."""
    if isinstance(own[0], spaces.MultiDiscrete):  # they are all the same
        return own[0], (int(own[0].nvec.sum()),) * len(own)
    if all(isinstance(space, spaces.Discrete) for space in own):
        return max(own, key=lambda space: space.n), tuple(int(space.n) for space in own)
    if not all(isinstance(space, spaces.Box) for space in own):
        raise UsageError(
            "Some agents choose and others give real numbers. Wrap the task so all do one."
        )
    widest = max(own, key=lambda space: space.shape)
    if not all(agrees(space, widest) for space in own):
        if not all(space.is_bounded() for space in own):
            raise UsageError("Agents whose actions have different bounds need finite ones.")
        widest = spaces.Box(-1, 1, widest.shape, np.float32)
    return widest, tuple(space.shape[0] for space in own)


def is_team(task: gymnasium.Env[Any, Any]) -> bool:
    """In the manner of lbforaging and rware."""
    both = (task.observation_space, task.action_space)
    count = getattr(task.unwrapped, "n_agents", None)
    return all(isinstance(space, spaces.Tuple) and len(space) == count for space in both)


class TupleTeam:
    """A Gymnasium task with a tuple of each thing, as a parallel one.

    lbforaging and rware report their own time limits as terminations, which is mended here.
    """

    def __init__(self, task: Any) -> None:
        self._task, core = task, task.unwrapped
        self.unwrapped, self.metadata, self.render, self.close = (
            core,
            task.metadata,
            task.render,
            task.close,
        )
        self.agents = self.possible_agents = list(range(core.n_agents))
        self.observation_space, self.action_space = (
            task.observation_space.__getitem__,
            task.action_space.__getitem__,
        )
        self._own_limit = getattr(core, "_max_episode_steps", None) or getattr(
            core, "max_steps", None
        )
        limits = self._own_limit, task.spec and task.spec.max_episode_steps
        self.horizon, self._steps = min(filter(None, limits), default=None), 0

    def reset(self, seed: int) -> tuple[dict[int, Any], dict[int, Any]]:
        self._steps = 0
        return dict(enumerate(self._task.reset(seed=seed)[0])), {}

    def step(self, actions: dict[int, Any]) -> tuple[dict[int, Any], ...]:
        observations, reward, terminated, truncated, info = self._task.step(tuple(actions.values()))
        terminated, truncated, self._steps = np.all(terminated), np.all(truncated), self._steps + 1
        food = getattr(self.unwrapped, "field", None)
        if self._steps == self._own_limit and (food is None or np.any(food)):
            terminated, truncated = False, True
        shares = np.broadcast_to(reward, len(self.agents)) / (
            1 if np.ndim(reward) else len(self.agents)
        )
        success = None if np.isnan(said := success_in(info)) else said
        ends = (dict.fromkeys(self.agents, flag) for flag in (terminated, truncated))
        return (
            dict(enumerate(observations)),
            dict(enumerate(shares)),
            *ends,
            {**info, "success": success} if isinstance(info, Mapping) else {},
        )
