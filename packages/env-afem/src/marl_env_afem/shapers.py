"""The three local rewards and a shared one, from the environment's signals."""

from typing import ClassVar, Literal

from attrs import frozen
from attrs.validators import ge

from marl_core import Array, Context, Needs, Observation, State, Stats, Step, setting
from marl_env_afem.error.reference import METRICS
from marl_env_afem.rewards import LIMIT_PENALTY, local_rewards, shared_rewards

SIGNALS = (
    "errors",
    "next_errors",
    "initial_errors",
    "field_weights",
    "area",
    "price",
    "over_limit",
)


@frozen(kw_only=True)
class ShaperSettings:
    normalise: bool = setting(True, "Divide each field's gain by its first mesh's error.")
    element_penalty: float = setting(
        1.0, "Factor on the price of an added element (lambda).", ge(0)
    )
    limit_penalty: float = setting(
        LIMIT_PENALTY, "Penalty shared by the elements of a mesh that passes the limit.", ge(0)
    )


@frozen(kw_only=True)
class SummedSettings(ShaperSettings):
    metric: Literal["mean", "squared", "energy"] = setting(
        "mean", "Error measure whose reduction is paid."
    )


class SpatialMax:
    Settings: ClassVar[type] = ShaperSettings
    needs = Needs(signals=SIGNALS)
    check_envs = (
        {"name": "afem", "reference_refinements": 2, "horizon": 2, "cache": False, "pool": 2},
    )
    by_area = False

    def __init__(self, settings: ShaperSettings, context: Context) -> None:
        self._settings = settings
        self._metric = METRICS.index(getattr(settings, "metric", "max"))

    def shape(self, observation: Observation, step: Step) -> tuple[Array, Stats]:
        reward = local_rewards(
            step.signals,
            observation,
            step.parent,
            self._metric,
            normalise=self._settings.normalise,
            by_area=self.by_area,
            element_penalty=self._settings.element_penalty,
            limit_penalty=self._settings.limit_penalty,
        )
        return reward, {}

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        """There is nothing to restore."""


class Spatial(SpatialMax):
    Settings: ClassVar[type] = SummedSettings


class SpatialVolume(Spatial):
    by_area = True


class SharedLogError(SpatialMax):
    """The VDGN-like baseline's reward, which is the same for all elements of a mesh."""

    def shape(self, observation: Observation, step: Step) -> tuple[Array, Stats]:
        penalties = self._settings.element_penalty, self._settings.limit_penalty
        return shared_rewards(step.signals, observation, step.observation, *penalties), {}
