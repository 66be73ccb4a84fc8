"""The smallest environment with POMO's layout, so that the learner can be checked alone."""

from collections.abc import Mapping

import numpy as np
from gymnasium.spaces import Box, Discrete

from marl_algo_pomo.problems import (
    DEMAND,
    FEATURES,
    IS_CUSTOMER,
    IS_DEPOT,
    IS_REGRET,
    NODE_COLUMNS,
    POSITION,
)
from marl_core import (
    Array,
    EnvSpec,
    NoSettings,
    Observation,
    State,
    Step,
    check_actions,
    team_table,
)

_CUSTOMERS, _ROLLOUTS, _STEPS = 4, 4, 3
_REGRET = _CUSTOMERS + 1


class TourToy:
    """A rollout makes three actions, and is paid 1 for ending at the customer of most demand."""

    def __init__(self, settings: NoSettings, copies: int) -> None:
        self.spec = EnvSpec(
            observation=Box(0, _REGRET, (len(FEATURES),), np.float32),
            action=Discrete(_REGRET + 1),
            team=_ROLLOUTS,
            masked=True,
            shared={"nodes": (None, len(NODE_COLUMNS))},
            horizon=_STEPS,
            metrics=("quality",),
            score="quality",
        )
        self._nodes = np.zeros((copies, _REGRET + 1, len(NODE_COLUMNS)), np.float32)
        self._at, self._before = np.zeros((2, copies, _ROLLOUTS), np.int64)
        self._time: Array = np.zeros(copies, np.int64)

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        self._nodes = nodes = self._nodes.copy()
        for copy, seed in seeds.items():
            rng = np.random.default_rng(seed)
            nodes[copy, :_REGRET, :DEMAND] = rng.random((_REGRET, 2))
            nodes[copy, 1:_REGRET, DEMAND] = rng.permutation(_CUSTOMERS) / _CUSTOMERS
            self._at[copy] = self._before[copy] = self._time[copy] = 0
        nodes[:, 0, IS_DEPOT] = nodes[:, 1:_REGRET, IS_CUSTOMER] = nodes[:, _REGRET, IS_REGRET] = 1
        return self._observe()

    def step(self, actions: Array) -> Step:
        check_actions(self.spec, self._observe(), actions)
        running, picks = self._time < _STEPS, actions.reshape(self._at.shape)
        moved = np.where(picks == _REGRET, self._before, picks)
        self._before, self._at = self._at, np.where(running[:, None], moved, self._at)
        self._time = self._time + running
        ended = running & (self._time == _STEPS)
        found = self._at == self._nodes[..., DEMAND].argmax(axis=1)[:, None]
        return Step(
            observation=self._observe(),
            parent=np.arange(len(actions)),
            reward=(found & ended[:, None]).ravel().astype(float),
            terminated=ended,
            truncated=np.zeros_like(ended),
            metrics={"quality": found.mean(axis=1)},
        )

    def _observe(self) -> Observation:
        features = np.zeros((*self._at.shape, len(FEATURES)), np.float32)
        features[..., POSITION] = self._at
        mask = np.ones((*self._at.shape, _REGRET + 1), bool)
        mask[..., _REGRET] = (self._time == 1)[:, None]
        return team_table(features, self._time < _STEPS, mask=mask, shared={"nodes": self._nodes})

    def state(self) -> State:
        return {"arrays": [a.copy() for a in (self._nodes, self._at, self._before, self._time)]}

    def restore(self, state: State) -> None:
        self._nodes, self._at, self._before, self._time = state["arrays"]
