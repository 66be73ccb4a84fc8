import numpy as np
import pytest
from battle_samples import order

from marl_env_battle.arrays import EAST


def test_what_a_unit_sees_and_may_do(battle):
    env, table = battle(enemies=[("post", 13, 20), ("post", 17, 16), ("post", 20, 16)])
    near, far = [1, 5 / 9, 3 / 9, 4 / 9, 1], [0, 7 / 9, 7 / 9, 0, 1]
    assert table.features[0] == pytest.approx([1, 1, 1, 1, *near, *far, *[0] * 5, 1])
    assert table.mask[0].tolist() == [False, *[True] * 6, False, False]
    state = order(env, EAST).observation.shared["state"][0]
    assert state[:7] == pytest.approx([1, 0, (10 + 3.15 / 2) / 32 - 0.5, 0, 1, -3 / 32, 4 / 32])
    assert state[13:].tolist() == np.eye(9)[EAST].tolist()
