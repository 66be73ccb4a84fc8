"""From the agents' rewards to what their values stand for."""

import logging
import math

import numpy as np

from marl_algo_common import Saved
from marl_algo_qmix.config import ValueSettings
from marl_core import Array, Transition

log = logging.getLogger(__name__)


class TeamReward(Saved):
    saved = ("_squares", "_count", "_kept")

    def __init__(self, settings: ValueSettings, agents: int) -> None:
        self._form, self._scaled, self._agents = (
            settings.team_reward,
            settings.scale_rewards,
            agents,
        )
        self._squares, self._count, self._kept = 0.0, 0, 0.0
        self._outputs_share = agents if self._form in ("mean", "own") else 1
        self._noticed = settings.team_reward is not None or agents == 1

    def _combined(self, reward: Array) -> Array:
        by_agent = reward.reshape(-1, self._agents)
        if self._form == "own":
            return by_agent
        total: Array = by_agent.sum(axis=1, keepdims=True)
        return total / self._agents if self._form == "mean" else total

    def observe(self, transition: Transition) -> None:
        before = transition.observation
        combined = self._combined(transition.reward)[before.running]
        self._squares += float(np.square(combined).sum())
        self._count += combined.size
        if not self._noticed:
            most = np.where(before.acting, transition.reward, -np.inf).reshape(-1, self._agents)
            if (before.acting & (transition.reward < most.max(axis=1)[before.copy])).any():
                log.warning(
                    "The agents' rewards differ, and the team learns their sum. "
                    "Set learner.team_reward to say what you want."
                )
                self._noticed = True

    def keep_unit(self, unit: float) -> None:
        """Inherited values keep the unit that they were learned in."""
        self._kept = unit / self._outputs_share

    @property
    def _scale(self) -> float:
        seen = math.sqrt(self._squares / self._count) if self._scaled and self._squares else 1.0
        return self._kept or seen

    @property
    def unit(self) -> float:
        """The summed reward that one unit of value, averaged over the outputs, stands for."""
        return self._scale * self._outputs_share

    def own(self, reward: Array) -> Array:
        """[rows] gives [steps, agents]: what each agent's own reward adds to its value's units."""
        divisor = self._scale * (self._agents if self._form == "mean" else 1)
        return reward.reshape(-1, self._agents) / np.float32(divisor)

    def __call__(self, reward: Array) -> Array:
        """[rows] gives [steps, 1] or, where each agent keeps its own, [steps, agents]."""
        return self._combined(reward) / np.float32(self._scale)
