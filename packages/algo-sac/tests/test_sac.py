import math

import attrs
import numpy as np
import pytest
import torch
from sac_samples import QUICK, Driver, logged, paying, train

import marl_core
from marl_algo_common import Replay
from marl_core import UsageError
from marl_core.testing import ToyEnv


def test_a_time_limit_bootstraps_and_a_termination_does_not():
    plain, truncated, terminated = (
        Driver().go(25, **f) for f in ({}, {"truncated": True}, {"terminated": True})
    )
    assert truncated == plain != terminated


@pytest.mark.parametrize("auto", [True, False])
def test_the_temperature_starts_where_it_is_set(auto):
    driver = Driver(temperature=0.2, auto_temperature=auto)
    assert driver.go(21)["sac/temperature"] == pytest.approx(0.2)
    assert driver.go(1)["sac/temperature"] == pytest.approx(0.2 * math.exp(-3e-3 * auto))


@pytest.mark.parametrize(
    ("copies", "ratio", "updates"), [(1, 1, 40), (4, 1, 40), (4, 0.25, 10), (1, 2, 80)]
)
def test_updates_are_counted_per_step_of_one_copy(tmp_path, copies, ratio, updates):
    calls = []

    class Counting(Replay):
        def sample(self, size):
            calls.append(size)
            return super().sample(size)

    config = {"learner": QUICK | {"updates_per_step": ratio}, "copies": copies}
    marl_core.run(
        config, env=ToyEnv, learner="sac", buffer=Counting, steps=60, out=tmp_path, progress=False
    )
    assert calls == [32] * updates


def test_fine_tuning_plays_its_warm_up_with_the_policy(tmp_path):
    first = train(tmp_path / "a", "sac", 400, temperature=0.05)
    second = train(tmp_path / "b", "sac", 60, init_from=tmp_path / "a", seed=1, warmup_steps=60)
    assert logged(second, "eval/quality") == [logged(first, "eval/quality")[-1]] * 2
    assert np.mean(logged(second, "train/quality")) > 0.6  # random play gets 0.4
    with pytest.raises(UsageError, match="doesn't fit"):
        train(tmp_path / "c", "sac", 10, init_from=tmp_path / "a", hidden=[8])
    with pytest.raises(UsageError, match="has a ReLU where this learner has a Tanh"):
        train(tmp_path / "c", "sac", 10, init_from=tmp_path / "a", first_activation="tanh")


def test_a_diverging_loss_names_itself(tmp_path):
    with pytest.raises(marl_core.NonFiniteError, match="in 'loss/critic' from the learner 'sac'"):
        train(tmp_path, "sac", 50, paying(lambda actions, step: 1e30))
    assert all(torch.isfinite(p).all() for p in marl_core.load_policy(tmp_path).model.parameters())


def test_the_target_on_worked_numbers(monkeypatch):
    driver = Driver(temperature=0.5, discount=0.9)
    driver.go(2)
    learner = driver.learner
    batch = attrs.evolve(
        learner.buffer.sample(2), reward=np.float32([1, 2]), terminated=np.array([False, True])
    )
    monkeypatch.setattr(learner, "sample", lambda _: (torch.zeros(2, 3), torch.tensor([-2.0, 1.0])))
    for critic, value in zip(learner.target_network.network, (10, 8), strict=True):
        critic.head[0].weight.data[:], critic.head[0].bias.data[:] = 0, value
    assert learner.td_target(batch).tolist() == pytest.approx([1 + 0.9 * (8 + 1), 2])


def test_only_the_critics_can_have_layer_norm():
    model = Driver(critic_encoder={"name": "mlp", "layer_norm": True}).learner.model
    assert ("LayerNorm" in repr(model.actor), "LayerNorm" in repr(model.critics)) == (False, True)
