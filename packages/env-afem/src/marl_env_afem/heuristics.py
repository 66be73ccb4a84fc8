"""Classical marking strategies, as policies. Their memory counts the steps taken."""

from typing import ClassVar

import numpy as np
from attrs import frozen
from attrs.validators import ge, le

from marl_core import Array, Context, Needs, Observation, State, UsageError, setting
from marl_env_afem.env import AfemEnv
from marl_env_afem.graphs import AREA, RECOVERY, RESIDUAL
from marl_env_afem.shapers import SpatialMax


def above_share_of_maximum(indicator: Array, theta: float) -> Array:
    return np.asarray(indicator > theta * indicator.max())


def dorfler(indicator: Array, theta: float) -> Array:
    """The fewest elements whose squared indicators make up a share θ of the total."""
    order = np.argsort(-indicator, kind="stable")
    marked = np.zeros(len(order), bool)
    marked[order] = np.cumsum(indicator[order]) - indicator[order] < theta * indicator.sum()
    return marked


@frozen(kw_only=True)
class UniformSettings:
    uniform_steps: int = setting(
        3, "Number of steps at the start that refine every element.", ge(0)
    )


@frozen(kw_only=True)
class ThresholdSettings:
    theta: float = setting(
        0.2, "Mark what exceeds this share of the largest indicator.", ge(0), le(1)
    )
    uniform_steps: int = setting(
        0, "Number of steps at the start that refine every element.", ge(0)
    )


@frozen(kw_only=True)
class DorflerSettings:
    theta: float = setting(
        0.7, "Mark the fewest elements that hold this share of the estimate.", ge(0), le(1)
    )
    uniform_steps: int = setting(
        2, "Number of steps at the start that refine every element.", ge(0)
    )


class Uniform:
    Settings: ClassVar[type] = UniformSettings
    needs = Needs(signals=("errors",))
    check_envs = SpatialMax.check_envs
    memory_size = 1

    def __init__(
        self, settings: UniformSettings | ThresholdSettings | DorflerSettings, context: Context
    ) -> None:
        self._uniform_steps = settings.uniform_steps
        self._theta: float = getattr(settings, "theta", 0.0)

    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        parts = np.split(
            observation.features.astype(np.float64), np.flatnonzero(np.diff(observation.copy)) + 1
        )
        marked = np.concatenate([self.mark(copy, features) for copy, features in enumerate(parts)])
        return (marked | (memory[:, 0] < self._uniform_steps)).astype(np.int64), memory + 1

    def mark(self, copy: int, features: Array) -> Array:
        """[elements] bool, for one mesh, once the uniform steps are over."""
        return np.zeros(len(features), bool)

    def state(self) -> State:
        return {}


class Oracle(Uniform):
    Settings: ClassVar[type] = ThresholdSettings
    privileged = True
    metric = 1

    def __init__(self, settings: ThresholdSettings, context: Context, env: object) -> None:
        super().__init__(settings, context)
        if not isinstance(env, AfemEnv):
            raise UsageError("An oracle needs the environment 'afem' itself, with no wrapper.")
        self._env = env

    def mark(self, copy: int, features: Array) -> Array:
        return above_share_of_maximum(
            self._env.episode(copy).element_errors()[self.metric], self._theta
        )


class MaxOracle(Oracle):
    metric = 0


class Zz(Uniform):
    """Without the area weight, as in the papers. It reads the improved features."""

    Settings: ClassVar[type] = ThresholdSettings
    needs = Needs(signals=("residual",))

    def mark(self, copy: int, features: Array) -> Array:
        return above_share_of_maximum(
            np.exp(2 * features[:, RECOVERY] - features[:, AREA]), self._theta
        )


class ZzDorfler(Zz):
    Settings: ClassVar[type] = DorflerSettings
    check_settings = ({"uniform_steps": 0},)
    column = RECOVERY

    def mark(self, copy: int, features: Array) -> Array:
        return dorfler(np.exp(2 * features[:, self.column]), self._theta)


class ResidualDorfler(ZzDorfler):
    column = RESIDUAL
