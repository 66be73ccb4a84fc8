import pytest
from battle_samples import MAPS

import marl_core


@pytest.mark.parametrize("name", MAPS)
def test_random_play_loses_a_map_that_can_be_won(name):
    values = {"env.map": name, "eval.copies": 50}
    random, scripted = (
        marl_core.evaluate(policy, env="battle", settings=values, episodes=200).metrics["win_rate"]
        for policy in ("random", "focus-fire")
    )
    assert random < 0.05 < scripted
