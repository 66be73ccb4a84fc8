import numpy as np
import pytest
from attrs import evolve

import marl_core
from marl_core import UsageError, make_env
from marl_core.builtin.discretise import Discretise
from marl_core.builtin.fixed_agent import FixedAgent
from marl_core.builtin.joint import Joint
from marl_core.builtin.team import TeamReward
from marl_core.testing import ToyEnv


def team():
    return make_env(ToyEnv, 1, {"agents": 2})


def test_a_chain_plays_the_actions_that_it_stands_for():
    fixed = FixedAgent(FixedAgent.Settings(agent=1, action=(2, 1, 1), less=0), team())
    env = Discretise(
        Discretise.Settings(values=((0, 0.5), (-1,), (0.25, 0.5, 1))), Joint(None, fixed)
    )
    assert (env.spec.team, env.spec.observation.shape, env.spec.action.n) == (1, (6,), 6)
    plain = team()
    assert (env.reset({0: 1}).features == plain.reset({0: 1}).features.ravel()).all()
    expected = plain.step(np.array([[0.5, -1, 0.25], [1.5, 1, 0.75]], np.float32))
    assert env.step(np.array([3])).reward == expected.reward.sum()


@pytest.mark.parametrize(
    ("cls", "values", "message"),
    [
        (Discretise, {"levels": 30}, "over 10,000"),
        (Discretise, {"values": ((0,), (0,))}, "needs 3 lists"),
        (Discretise, {"values": ((9,), (0,), (0,))}, "must lie within"),
        (FixedAgent, {"agent": 2}, "agents 0 to 1"),
        (FixedAgent, {"action": (9, 0, 0)}, "must lie in"),
    ],
)
def test_impossible_settings_are_refused(cls, values, message):
    with pytest.raises(UsageError, match=message):
        cls(cls.Settings(**values), team())


@pytest.mark.parametrize(
    ("settings", "expected"), [({}, [2, 2, 0]), ({"combine": "sum", "share": 0.5}, [2.5, 3.5, 0])]
)
def test_the_team_shaper_on_worked_numbers(settings, expected):
    env = marl_core.make_env(ToyEnv, 1, {"agents": 3})
    table = evolve(env.reset({0: 0}), active=np.array([True, True, False]))
    step = evolve(env.step(np.zeros((3, 3), np.float32)), reward=np.array([1.0, 3, 0]))
    shaper = TeamReward(TeamReward.Settings(**settings), marl_core.Context(spec=env.spec))
    assert shaper.shape(table, step)[0].tolist() == expected
