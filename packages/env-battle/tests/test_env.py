import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import marl_core
from marl_core import UsageError, make_env, random_actions
from marl_env_battle.arrays import ATTACK, EAST, STOP

MAPS = {"3m": (3, 9, 30, 48), "8m": (8, 14, 80, 168), "2c_vs_64zg": (2, 70, 332, 342)}
POST = "[units.post]\nhealth = 100\ndamage = 0\ncooldown = 1\nrange = 0\nspeed = 0\ndiameter = 1\n"


@pytest.fixture
def battle(tmp_path):
    """A map of one ally at (10, 16) and these enemies, just reset."""

    def make(ally="marine", enemies=(("post", 14, 16),), more="", units=POST, limit=50):
        squads = ", ".join(f'{{unit = "{u}", count = 1, at = [{x}, {y}]}}' for u, x, y in enemies)
        allies = f'[{{unit = "{ally}", count = 1, at = [10, 16]}}]'
        text = f"limit = {limit}\nallies = {allies}\nenemies = [{squads}]\n{more}\n{units}"
        (tmp_path / "map.toml").write_text(text)
        env = make_env("battle", 1, {"map": str(tmp_path / "map.toml")})
        return env, env.reset({0: 0})

    return make


def order(env, action, times=1):
    return [env.step(np.array([action])) for _ in range(times)][-1]


@pytest.mark.parametrize("name", MAPS)
def test_the_maps_have_smacs_sizes(name):
    spec = make_env("battle", 1, {"map": name}).spec
    assert (spec.team, spec.action.n, *spec.observation.shape, *spec.shared["state"]) == MAPS[name]


def test_what_a_unit_sees_and_may_do(battle):
    env, table = battle(enemies=[("post", 13, 20), ("post", 17, 16), ("post", 20, 16)])
    near, far = [1, 5 / 9, 3 / 9, 4 / 9, 1], [0, 7 / 9, 7 / 9, 0, 1]
    assert table.features[0] == pytest.approx([1, 1, 1, 1, *near, *far, *[0] * 5, 1])
    assert table.mask[0].tolist() == [False, *[True] * 6, False, False]
    state = order(env, EAST).observation.shared["state"][0]
    assert state[:7] == pytest.approx([1, 0, (10 + 3.15 / 2) / 32 - 0.5, 0, 1, -3 / 32, 4 / 32])
    assert state[13:].tolist() == np.eye(9)[EAST].tolist()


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


def test_a_win_pays_twenty_and_terminates_and_the_limit_truncates(battle):
    (env, table), total = battle(), 0
    while table.running[0]:
        step = order(env, ATTACK)
        table, total = step.observation, total + step.reward[0]
    assert (total, step.metrics["win_rate"][0], step.terminated[0]) == (pytest.approx(20), 1, True)
    step = order(battle(limit=3)[0], STOP, times=3)
    assert (step.truncated[0], step.terminated[0], step.metrics["win_rate"][0]) == (True, False, 0)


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


@pytest.mark.parametrize("name", MAPS)
def test_random_play_loses_a_map_that_can_be_won(name):
    values = {"env.map": name, "eval.copies": 50}
    random, scripted = (
        marl_core.evaluate(policy, env="battle", settings=values, episodes=200).metrics["win_rate"]
        for policy in ("random", "focus-fire")
    )
    assert random < 0.05 < scripted


def test_the_picture_shows_both_sides():
    env = make_env("battle")
    env.reset({0: 0})
    west, east = np.split(env.draw(0), 2, axis=1)
    assert (west == (0, 114, 178)).all(axis=2).any()
    assert (east == (213, 94, 0)).all(axis=2).any()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ally": "marines"}, "no unit 'marines'. Did you mean 'marine'"),
        ({"enemies": []}, "'enemies' must be >= 1"),
        ({"enemies": [("post", 40, 16)]}, "no room for 1 of 'post' at"),
        ({"more": "walls = [[9, 9, 11, 20]]"}, "no room for 1 of 'marine'"),
        ({"more": "field = [30, 0, 2, 32]"}, r"must be \[left, bottom, right, top\]"),
        ({"more": "wall = []"}, "Did you mean 'walls'"),
        ({"units": POST.replace("100", "-1")}, "'health' must be > 0"),
        ({"units": "[units.post]"}, "'units.post.health' has no default"),
        ({"limit": "soon"}, "not valid TOML"),
    ],
)
def test_a_malformed_map_is_refused(battle, changes, message):
    with pytest.raises(UsageError, match=message):
        battle(**changes)
