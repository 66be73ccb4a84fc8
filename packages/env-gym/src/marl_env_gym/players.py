"""What an adapter needs of a task, whichever library it comes from."""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

import gymnasium
import numpy as np

from marl_core import Array, EnvSpec, UsageError
from marl_env_gym.actions import action_map, flat_action_space, task_form
from marl_env_gym.config import TaskSettings
from marl_env_gym.observations import ObservationReader, feature_space
from marl_env_gym.reports import checked_mask, split_mask, success_in

_ACTIVE = np.ones(1, bool)
_MASK_METHOD = "action_masks"  # as Stable-Baselines3's MaskablePPO calls it


class View(NamedTuple):
    """One copy, after a reset or a step."""

    features: Array  # [agents, features]
    active: Array  # [agents]
    reward: Array  # [agents]
    terminated: bool = False
    truncated: bool = False
    images: Mapping[str, Array] = MappingProxyType({})  # each [agents, ...]
    mask: Array | None = None  # [agents, actions]
    state: Array | None = None
    success: Array | None = None  # [agents] after a step: 1, 0, or NaN if the task doesn't say
    infos: tuple[Any, ...] = ()  # what the task said beside the observations

    def all_seen(self) -> Array:
        """The features and the pixels, as one vector."""
        return np.concatenate([x.ravel() for x in (self.features, *self.images.values())])


class Player(Protocol):
    task: Any
    left_out: list[str]  # the observation's parts that are text
    spec: EnvSpec  # without what only a `View` shows: masks, the state and success

    def reset(self, seed: int) -> View: ...

    def step(self, actions: Array) -> View: ...


class SinglePlayer:
    """A mask that is a declared part of the observation is among the features too."""

    def __init__(
        self,
        task: gymnasium.Env[Any, Any],
        settings: TaskSettings,
        *,
        reads_masks: bool,
        apart: bool,
    ) -> None:
        self.task, self._space = task, task.observation_space
        self._reader = ObservationReader(self._space, settings.keys, flatten=bool(settings.flatten))
        self.left_out = self._reader.text
        action, self._to_task = flat_action_space(task.action_space, apart=apart)
        self.spec = EnvSpec(
            observation=feature_space(self._reader.size),
            parts=self._reader.parts,
            action=action,
            horizon=task.spec.max_episode_steps if task.spec else None,
            action_map=action_map([task.action_space], action, nested=not settings.flatten),
            task_forms=(task_form(self._reader, task.action_space),),
        )
        self.reads_masks = reads_masks and bool(self.spec.choice_counts)
        self._has_mask_method = self._judged = False

    def reset(self, seed: int) -> View:
        observation, info = self.task.reset(seed=seed)
        self._has_mask_method = self.task.has_wrapper_attr(_MASK_METHOD)
        return self._view(observation, 0.0, False, False, info)

    def step(self, actions: Array) -> View:
        result: Any = self.task.step(self._to_task(actions[0]))
        if len(result) != 5:
            raise UsageError(
                f"The task's `step` returns {len(result)} values. Gymnasium's returns five: the "
                "observation, the reward, terminated, truncated and info."
            )
        return self._view(*result)

    def _view(
        self, observation: Any, reward: Any, terminated: Any, truncated: Any, info: Any
    ) -> View:
        observation, mask = split_mask(self._space, observation, info)
        features, images = self._reader.read(observation)
        reads_mask, success = self.reads_masks and not terminated, success_in(info)
        return View(
            features[None],
            _ACTIVE,
            np.array(reward, np.float64).reshape(1),
            bool(terminated),
            bool(truncated and not terminated),  # a true ending on the last step stays one
            {name: image[None] for name, image in images.items()} if images else images,
            self._legal(mask, bool(truncated)) if reads_mask else None,
            None,
            None if math.isnan(success) and not self._judged else self._success(success),
            (info,),
        )

    def _success(self, said: float) -> Array:
        self._judged = True
        return np.array([said])

    def _legal(self, mask: Any, ended: bool) -> Array | None:
        if mask is None and self._has_mask_method:
            method = self.task.get_wrapper_attr(_MASK_METHOD)
            mask = method() if callable(method) else method
        if mask is None:
            return None
        return checked_mask(
            self.task.action_space,
            mask,
            "the agent",
            ended=ended,
            apart=bool(self.spec.action.shape),
        )[None]
