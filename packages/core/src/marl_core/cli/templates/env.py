"""Walk to a goal on a grid."""

from collections.abc import Mapping

import numpy as np
from attrs import frozen
from attrs.validators import ge
from gymnasium.spaces import Box, Discrete

from marl_core import Array, EnvSpec, Observation, State, Step, check_actions, setting, team_table

MOVES = np.array([[0, 1], [0, -1], [1, 0], [-1, 0]])


class MyEnv:
    """Many walkers at once, one to a copy. Each is paid for coming closer, less a toll a step."""

    @frozen
    class Settings:
        reach: int = setting(5, "How far from the goal a walker can be, along each axis.", ge(1))
        horizon: int = setting(30, "Number of steps before an episode is cut off.", ge(1))

    def __init__(self, settings: Settings, copies: int) -> None:
        self.settings = settings
        self.spec = EnvSpec(
            observation=Box(-1, 1, (2,)),
            action=Discrete(len(MOVES)),
            horizon=settings.horizon,
            metrics=("arrived",),
        )
        self.offset: Array = np.zeros((copies, 2), int)  # from the goal
        self.time: Array = np.zeros(copies, int)

    def distance(self) -> Array:
        return np.asarray(np.abs(self.offset).sum(axis=1))

    def table(self) -> Observation:
        """New arrays each time, since learners keep the old ones."""
        features = (self.offset / self.settings.reach).astype(np.float32)
        running = (self.distance() > 0) & (self.time < self.settings.horizon)
        return team_table(features[:, None], running)  # [copies, agents, features]

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        for copy, seed in seeds.items():
            rng = np.random.default_rng(seed)  # an episode's only source of randomness
            self.offset[copy] = rng.integers(1, self.settings.reach + 1, 2) * rng.choice([-1, 1], 2)
            self.time[copy] = 0
        return self.table()

    def step(self, actions: Array) -> Step:
        before, was, reach = self.table(), self.distance(), self.settings.reach
        check_actions(self.spec, before, actions)
        moving = before.running  # the other copies have ended, and wait for `reset`
        self.offset[moving] = (self.offset[moving] + MOVES[actions[moving]]).clip(-reach, reach)
        self.time += moving
        after, arrived = self.table(), self.distance() == 0
        return Step(
            observation=after,
            parent=np.arange(len(actions)),
            reward=(was - self.distance() - 0.1) * moving,
            terminated=moving & arrived,
            truncated=moving & ~arrived & ~after.running,  # a time limit is no true ending
            metrics={"arrived": arrived.astype(float)},
        )

    def state(self) -> State:
        return {"offset": self.offset, "time": self.time}

    def restore(self, state: State) -> None:
        self.offset, self.time = state["offset"].copy(), state["time"].copy()
