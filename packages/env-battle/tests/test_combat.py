import pytest
from battle_samples import POST, order

from marl_env_battle.arrays import ATTACK


def test_shields_absorb_first_and_armour_lessens_the_rest(battle):
    env, _ = battle(units=POST + "shield = 8\narmour = 1")
    step = order(env, ATTACK, times=4)  # shots at 0, 0.625, 1.25 and 1.875 s
    assert (env.battles["shield"][0, 1], env.battles["health"][0, 1]) == (0, 100 - 3 - 5 - 5)
    assert step.reward[0] == pytest.approx(5 * 20 / (108 + 10 + 200))


def test_splash_hits_across_the_line_of_fire_and_not_along_it(battle):
    spots = [(15, 16), (15, 17.5), (15, 18.6), (16.1, 16)]
    env, _ = battle("colossus", [("post", *spot) for spot in spots])
    order(env, ATTACK)
    assert env.battles["health"][0, 1:].tolist() == [70, 70, 100, 100]
