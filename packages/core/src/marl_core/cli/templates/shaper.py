"""A bonus for doing better than on the step before."""

import numpy as np
from attrs import frozen
from attrs.validators import ge

from marl_core import Array, Context, Observation, State, Stats, Step, setting


class MyShaper:
    """Each agent gets its own reward, and a share of the rise in its team's mean."""

    @frozen
    class Settings:
        weight: float = setting(0.5, "Weight of the rise in the team's mean reward.", ge(0))

    def __init__(self, settings: Settings, context: Context) -> None:
        self.settings = settings
        self.previous: Array = np.zeros(context.copies)
        self.begun: Array = np.zeros(context.copies, bool)

    def shape(self, observation: Observation, step: Step) -> tuple[Array, Stats]:
        copy, acting = observation.copy, observation.acting  # each [rows]
        mean = np.bincount(copy, step.reward) / np.maximum(np.bincount(copy, acting), 1)
        bonus = self.settings.weight * (mean - self.previous) * self.begun
        self.previous, self.begun = mean, step.observation.running
        # Only rows that acted may be paid. The numbers beside the rewards are logged.
        return step.reward + bonus[copy] * acting, {"shaper/bonus": float(bonus.mean())}

    def state(self) -> State:
        return {"previous": self.previous, "begun": self.begun}

    def restore(self, state: State) -> None:
        self.previous, self.begun = state["previous"], state["begun"]
