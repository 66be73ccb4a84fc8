import numpy as np
from battle_samples import MAPS, order
from hypothesis import given, settings
from hypothesis import strategies as st

from marl_core import make_env, random_actions
from marl_env_battle.arrays import EAST, STOP


def test_enemies_run_round_a_wall_that_only_a_climber_crosses(battle):
    wall = "walls = [[12, 8, 13, 24]]"
    env, _ = battle(enemies=[("zergling", 15, 16)], more=wall)
    order(env, STOP, times=7)
    assert env.battles["health"][0, 0] == 45
    order(env, STOP, times=5)
    assert env.battles["health"][0, 0] < 45
    assert not order(battle(more=wall)[0], EAST).observation.mask[0, EAST]
    env, _ = battle("colossus", more=wall)
    order(env, EAST, times=3)
    assert env.battles["x"][0, 0] > 13


@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(name=st.sampled_from(list(MAPS)), seed=st.integers(0, 2**31))
def test_units_keep_to_the_ground_and_their_speed_and_the_dead_stay_dead(name, seed):
    env, rng = make_env("battle", 1, {"map": name}), np.random.default_rng(seed)
    table, arena = env.reset({0: seed}), env.arena
    while table.running[0]:
        before = env.battles[0].copy()
        table = env.step(random_actions(env.spec, table, rng)).observation
        units = env.battles[0]
        moved = np.hypot(units["x"] - before["x"], units["y"] - before["y"])
        assert (moved <= arena.traits["speed"] / 2 * (before["health"] > 0) + 1e-9).all()
        assert (units["health"][before["health"] == 0] == 0).all()
        points = np.column_stack([units["x"], units["y"]])
        assert ((points >= arena.field[:2]) & (points < arena.field[2:])).all()
        for wall in arena.walls:
            inside = ((points > wall[:2]) & (points < wall[2:])).all(axis=1)
            assert arena.traits["climbs"][inside].all()
        assert (table.mask[:, 0] == ~table.active).all()
