"""The shaper `team`."""

from typing import Literal

import numpy as np
from attrs import frozen
from attrs.validators import ge, le

from marl_core import Array, Context, Observation, State, Stats, Step, setting


class TeamReward:
    @frozen
    class Settings:
        combine: Literal["mean", "sum"] = setting(
            "mean", "How the rewards of the agents that acted are combined."
        )
        share: float = setting(
            1.0, "Weight of the team's reward beside an agent's own.", ge(0), le(1)
        )

    def __init__(self, settings: Settings, context: Context) -> None:
        self._settings, self._spec = settings, context.spec

    def shape(self, observation: Observation, step: Step) -> tuple[Array, Stats]:
        copy, acting, share = observation.copy, observation.acting, self._settings.share
        if groups := self._spec.groups:  # each is a team of its own
            copy = copy * len(groups) + np.resize(self._spec.agent_groups, len(copy))
        team = np.bincount(copy, step.reward)
        if self._settings.combine == "mean":
            team = team / np.maximum(np.bincount(copy, acting), 1)
        paid = acting | (step.reward != 0)  # an agent that has left may be paid late
        return (1 - share) * step.reward + share * team[copy] * paid, {}

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        """There is nothing to restore."""
