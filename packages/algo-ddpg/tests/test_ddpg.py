from itertools import pairwise

import attrs
import numpy as np
import pytest

from marl_algo_common import Replay
from marl_algo_ddpg import Ddpg, Td3, Td3Settings
from marl_core import Context, as_transition, make_env
from marl_core.testing import ToyEnv
from marl_core.toolkit import structure


def played(cls, steps, **settings):
    env = make_env(ToyEnv)
    context = Context(spec=env.spec, steps=100)
    values = {"hidden": [8], "warmup_steps": 5, "batch_size": 4} | settings
    learner = cls(
        structure(cls.Settings, values, ""), context, Replay(Replay.Settings(99), context)
    )
    for seed in range(steps):
        table = env.reset({0: seed})
        actions = learner.act(table)
        learner.observe(as_transition(table, actions, env.step(actions)))
        learner.update()
    return learner


@pytest.mark.parametrize(("cls", "least"), [(Ddpg, 10), (Td3, 8)])
def test_the_target_takes_the_least_critic_and_ends_at_a_termination(cls, least):
    learner = played(cls, 2, discount=0.5)
    for critic, value in zip(learner.target_network.network.critics, (10, 8), strict=False):
        critic.head[0].weight.data[:], critic.head[0].bias.data[:] = 0, value
    batch = attrs.evolve(
        learner.buffer.sample(2), reward=np.float32([1, 2]), terminated=np.array([False, True])
    )
    assert learner.td_target(batch).tolist() == [1 + least / 2, 2]


def test_td3s_actor_and_targets_move_at_every_second_update():
    states = [played(Td3, steps).state() for steps in (5, 6, 7)]

    def moves(part, name):
        return [(a[part][name] != b[part][name]).any() for a, b in pairwise(states)]

    assert moves("model", "critics.1.head.0.weight") == [True, True]
    assert moves("model", "actor.head.0.weight") == [False, True]
    assert moves("target_network", "critics.1.head.0.weight") == [False, True]
    assert moves("target_network", "actor.head.0.weight") == [False, True]


def test_td3s_defaults_are_the_papers():
    settings = Td3Settings()
    assert attrs.astuple(settings.target.settings) == (0.2, 0.5)
    assert (settings.exploration_noise, settings.target_rate, settings.learning_rate) == (
        0.1,
        0.005,
        3e-4,
    )
