"""Rewards in other units."""

from attrs import frozen
from attrs.validators import gt

from marl_core import Array, Context, Observation, State, Stats, Step, setting


class Scale:
    @frozen
    class Settings:
        factor: float = setting(1.0, "Factor by which every reward is multiplied.", gt(0))

    def __init__(self, settings: Settings, context: Context) -> None:
        self._factor = settings.factor

    def shape(self, observation: Observation, step: Step) -> tuple[Array, Stats]:
        return step.reward * self._factor, {}

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        """There is nothing to restore."""
