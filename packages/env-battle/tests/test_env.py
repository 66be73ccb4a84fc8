import pytest
from battle_samples import order

from marl_env_battle.arrays import ATTACK, STOP


def test_a_win_pays_twenty_and_terminates_and_the_limit_truncates(battle):
    (env, table), total = battle(), 0
    while table.running[0]:
        step = order(env, ATTACK)
        table, total = step.observation, total + step.reward[0]
    assert (total, step.metrics["win_rate"][0], step.terminated[0]) == (pytest.approx(20), 1, True)
    step = order(battle(limit=3)[0], STOP, times=3)
    assert (step.truncated[0], step.terminated[0], step.metrics["win_rate"][0]) == (True, False, 0)
