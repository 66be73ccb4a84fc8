import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from marl_algo_common import fixed_state_values
from marl_core import EnvSpec, Step, team_table

COPIES = 200


class Coins:
    """Four steps, each of which pays its action times a coin of 0 or 2."""

    spec = EnvSpec(observation=Box(0, 4, (1,)), action=Discrete(2), horizon=4)

    def reset(self, seeds):
        self.time, self.coins = 0, {}
        self.reseed(seeds)
        return self.table()

    def reseed(self, seeds):
        self.coins |= {copy: np.random.default_rng(seed) for copy, seed in seeds.items()}

    def table(self):
        return team_table(
            np.full((COPIES, 1, 1), self.time, np.float32), np.full(COPIES, self.time < 4)
        )

    def step(self, actions):
        self.time += 1
        return Step(
            observation=self.table(),
            parent=np.arange(COPIES),
            reward=actions * [2.0 * coin.integers(2) for coin in self.coins.values()],
            terminated=np.full(COPIES, self.time == 4),
            truncated=np.zeros(COPIES, bool),
        )


class Counting:
    """It plays its choice where that is legal, and predicts how many zeros it has played."""

    discount, memory_size = 0.5, 1

    def __init__(self, choice):
        self.choice = choice

    def act(self, table, memory, rng):
        actions = np.full(COPIES, self.choice) if table.mask is None else 1 * table.mask[:, 1]
        return actions, memory + (actions == 0)[:, None]

    def predict(self, table, memory):
        return memory[:, 0]


def test_states_are_the_visitors_and_their_rollouts_are_the_policys():
    times, returns = fixed_state_values(Counting(1), Coins(), Counting(0), COPIES, rollouts=30)
    assert set(times) == {0, 1, 2, 3}
    means = [returns[:, times == time].mean() for time in range(4)]
    assert means == pytest.approx([1.875, 1.75, 1.5, 1], abs=0.08)
    assert returns.std(axis=0).min() > 0.5
