import attrs
import numpy as np
import pytest
from core_samples import CLASSES, LinearPolicy, train

import marl_core
from marl_core import Evaluation
from marl_core.builtin.random_policy import RandomPolicy
from marl_core.testing import ToyEnv


def test_means_and_standard_errors():
    evaluation = Evaluation(per_episode=[{"x": 1.0}, {"x": 2.0}, {"x": 6.0}], seeds=[], cut_off=0)
    assert evaluation.metrics == {"x": 3.0}
    assert evaluation.standard_errors == {"x": pytest.approx((7 / 3) ** 0.5)}


def test_episodes_depend_on_the_seed_and_not_on_their_grouping(tmp_path):
    train(tmp_path)

    def returns(episodes, copies, seed=0):
        result = marl_core.evaluate(
            tmp_path,
            episodes=episodes,
            seed=seed,
            settings={"eval.copies": copies},
            components=CLASSES,
        )
        return [episode["return"] for episode in result.per_episode]

    assert returns(7, copies=3) == pytest.approx(returns(9, copies=9)[:7])
    assert returns(7, copies=3) != pytest.approx(returns(7, copies=3, seed=1))


def test_memory_follows_parents():
    class Remembering(RandomPolicy):
        memory_size = 1

        def act(self, observation, memory, rng):
            recalled.append((memory[:, 0], observation.features[:, 0]))
            return super().act(observation, observation.features[:, :1], rng)

    class Traced(ToyEnv):
        def step(self, actions):
            step = super().step(actions)
            parents.append(step.parent)
            return step

    recalled, parents = [], []
    marl_core.evaluate(Remembering, env=Traced, settings={"env.splitting": True})
    assert not recalled[0][0].any()
    assert len(recalled[-1][0]) > len(recalled[0][0])
    for (_, seen), parent, (memory, _) in zip(recalled, parents, recalled[1:], strict=False):
        np.testing.assert_array_equal(memory, seen[parent])


def test_an_oracle_is_handed_the_environment_and_labelled():
    class Oracle(LinearPolicy):
        privileged = True

        def __init__(self, settings, context, env):
            super().__init__(np.eye(3), env.spec)

    evaluation = marl_core.evaluate(Oracle, env=ToyEnv)
    assert evaluation.privileged
    assert evaluation.metrics["quality"] == pytest.approx(1)
    assert not marl_core.evaluate("random", env=ToyEnv).privileged


def test_episodes_without_a_horizon_are_cut_off_and_counted(caplog):
    class Endless(ToyEnv):
        def __init__(self, settings, copies):
            super().__init__(settings, copies)
            self.spec = attrs.evolve(self.spec, horizon=None)

    evaluation = marl_core.evaluate("random", env=Endless, settings={"eval.max_steps": 2})
    assert evaluation.cut_off > 5
    for episode in evaluation.per_episode:  # none is left out of a mean
        assert episode["quality"] == episode["return"] / episode["length"]
    assert max(episode["length"] for episode in evaluation.per_episode) == 2
    assert "cut off" in caplog.text
