"""Two agents choose a row and a column."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from attrs import frozen
from gymnasium.spaces import Box, Discrete

from marl_core import Array, EnvSpec, Observation, State, Step, check_actions, setting, team_table

GAMES = {
    "monotonic": ((0, 1), (1, 8)),
    "non-monotonic": ((8, -12, -12), (-12, 0, 0), (-12, 0, 0)),
    "climbing": ((11, -30, 0), (-30, 7, 6), (0, 0, 5)),
    "penalty": ((10, 0, -25), (0, 2, 0), (-25, 0, 10)),
}


class MatrixGame:
    @frozen
    class Settings:
        game: Literal["monotonic", "non-monotonic", "climbing", "penalty"] = setting(
            "non-monotonic", "Name of the payoff table to play."
        )
        payoffs: tuple[tuple[float, ...], ...] = setting(
            (), "A square payoff table of your own, which replaces that."
        )

        def __attrs_post_init__(self) -> None:
            if any(len(row) != len(self.payoffs) for row in self.payoffs):
                raise ValueError("'payoffs' must have as many rows as columns")

    def __init__(self, settings: Settings, copies: int) -> None:
        self._payoffs = np.array(settings.payoffs or GAMES[settings.game], float)
        self._running: Array = np.zeros(copies, bool)
        self.spec = EnvSpec(
            observation=Box(0, 1, (1,)),
            action=Discrete(len(self._payoffs)),
            team=2,
            horizon=1,
            time_limit=False,
            metrics=("optimal",),
        )

    def _table(self) -> Observation:
        return team_table(np.ones((len(self._running), 2, 1), np.float32), self._running.copy())

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        self._running[list(seeds)] = True
        return self._table()

    def step(self, actions: Array) -> Step:
        before = self._table()
        check_actions(self.spec, before, actions)
        rows, columns = np.where(before.acting, actions, 0).reshape(-1, 2).T
        payoff = self._payoffs[rows, columns]
        self._running[:] = False
        return Step(
            observation=self._table(),
            parent=np.arange(len(actions)),
            reward=(payoff * before.running / 2).repeat(2),
            terminated=before.running,
            truncated=np.zeros_like(before.running),
            metrics={"optimal": (payoff == self._payoffs.max()).astype(float)},
        )

    def state(self) -> State:
        return {"running": self._running.copy()}

    def restore(self, state: State) -> None:
        self._running = state["running"]
