import json
import math

import attrs
import numpy as np
import pytest
import safetensors.numpy
import torch

import marl_core
from marl_algo_ace import Ace, AceSettings, losses
from marl_algo_ace.sac import QUICK
from marl_algo_common import Replay
from marl_core import Context, UsageError, as_transition
from marl_core.testing import ToyEnv


def train(out, learner, steps, env=ToyEnv, seed=0, init_from=None, **settings):
    config = {"learner": QUICK | settings, "log_every": 10, "eval": {"every": 1000, "episodes": 2}}
    marl_core.run(
        config,
        env=env,
        learner=learner,
        steps=steps,
        seed=seed,
        init_from=init_from,
        out=out,
        progress=False,
    )
    return [json.loads(line) for line in (out / "metrics.jsonl").read_text().splitlines()]


def logged(lines, name):
    return [line[name] for line in lines if name in line]


def paying(pay):
    class Paying(ToyEnv):
        def step(self, actions):
            step = super().step(actions)
            return attrs.evolve(step, reward=np.where(step.reward != 0, pay(actions, step), 0.0))

    return Paying


class Driver:
    """An `Ace` with its insides in reach."""

    def __init__(self, **settings):
        self.env = marl_core.make_env(ToyEnv)
        context = Context(spec=self.env.spec)
        settings = AceSettings(**QUICK | {"causal_fit": "none", "reset_warmup": 0} | settings)
        self.ace = Ace(settings, context, Replay(Replay.Settings(capacity=1000), context))
        self.steps = 0

    def go(self, steps, **flags):
        for self.steps in range(self.steps + 1, self.steps + 1 + steps):  # noqa: B020
            before = self.env.reset({0: self.steps})
            actions = self.ace.act(before)
            step = self.env.step(actions)
            ends = {
                name: np.array([flags.get(name, False)]) for name in ("terminated", "truncated")
            }
            self.ace.observe(attrs.evolve(as_transition(before, actions, step), **ends))
            stats = self.ace.update()
        return stats


@pytest.mark.parametrize(
    "uniform", [{"causal_fit": "none", "causal_interval": 30}, {"causal_interval": 999}]
)
def test_with_uniform_weights_and_no_resets_ace_is_sac_bit_for_bit(tmp_path, uniform):
    sac = train(tmp_path / "sac", "sac", 150)
    ace = train(
        tmp_path / "ace",
        "ace",
        150,
        reset_mode="none",
        reset_warmup=0,
        reset_interval=40,
        **uniform,
    )
    weights = [
        safetensors.numpy.load_file(tmp_path / name / "policy.safetensors")
        for name in ("sac", "ace")
    ]
    np.testing.assert_equal(*weights)
    assert logged(ace, "loss/critic") == logged(sac, "loss/critic") != []
    assert logged(ace, "dormancy/ratio")


@pytest.mark.parametrize(
    ("dimension", "sign", "settings", "pick"),
    [
        (0, 1, {}, np.argmax),
        (2, 1, {"causal_fit": "full"}, np.argmax),
        (1, -1, {}, np.argmin),
        (1, -1, {"causal_absolute": True}, np.argmax),
    ],
)
def test_the_dimension_that_drives_the_reward_stands_out(tmp_path, dimension, sign, settings, pick):
    env = paying(
        lambda actions, step: sign * actions[:, dimension] + 0.3 * step.observation.features[:, 0]
    )
    lines = train(tmp_path, "ace", 200, env, causal_interval=100, **settings)
    fits = np.transpose([logged(lines, f"causal/weight_{index}") for index in range(3)])
    assert len(fits) == 2
    assert [pick(weights) for weights in fits] == [dimension] * 2
    assert np.ptp(fits[-1]) > 0.5
    assert marl_core.load_policy(tmp_path).model.entropy_weights.tolist() == pytest.approx(fits[-1])


def test_a_constant_reward_is_reported(tmp_path, caplog):
    lines = train(tmp_path, "ace", 60, paying(lambda actions, step: 0.0), causal_interval=30)
    assert logged(lines, "causal/constant_reward") == logged(lines, "causal/weight_0") == [1, 1]
    assert caplog.text.count("ACE is SAC with resets") == 1


def test_the_weighted_density_enters_all_three_losses(monkeypatch):
    driver, seen = Driver(), {}
    driver.ace._networks.entropy_weights.zero_()  # so L is zero, where log π never is
    for name, position in {"critic_target": 3, "actor_loss": 1, "temperature_loss": 1}.items():

        def spy(*arguments, name=name, position=position, original=getattr(losses, name)):  # noqa: B008
            seen[name] = arguments[position].abs().max().item()
            return original(*arguments)

        monkeypatch.setattr(losses, name, spy)
    driver.go(21)
    assert seen == {"critic_target": 0, "actor_loss": 0, "temperature_loss": 0}


def test_a_time_limit_bootstraps_and_a_termination_does_not():
    plain, truncated, terminated = (
        Driver().go(25, **f) for f in ({}, {"truncated": True}, {"terminated": True})
    )
    assert truncated == plain != terminated


@pytest.mark.parametrize("mode", ["reset", "causal_reset", "dormant_reset", "causal_dormant_reset"])
def test_each_reset_mode(mode):
    common = {"reset_interval": 10, "dormant_threshold": 0.5}
    driver, control = Driver(reset_mode=mode, **common), Driver(reset_mode="none", **common)
    stats = driver.go(30)
    control.go(30)
    assert 0.1 < stats["dormancy/ratio"] < 0.8
    keep = stats["reset/kept"]
    assert keep == pytest.approx(0.5 if "causal" in mode else 1 - stats["dormancy/ratio"])

    after, before = driver.ace.state(), control.ace.state()
    actor = [name for name in after["networks"] if name.startswith("actor.mlp.weight")]
    changed = np.concatenate(
        [(after["networks"][n] != before["networks"][n]).any(axis=1) for n in actor]
    )
    assert changed.mean() == pytest.approx(stats["dormancy/ratio"] if "dormant" in mode else 1)
    for name in after["target"]:
        gaps = [
            state["networks"][f"critic.{name}"] - state["target"][name] for state in (after, before)
        ]
        np.testing.assert_allclose(gaps[0], keep * gaps[1], atol=1e-6)
    assert after["networks"]["log_temperature"] == before["networks"]["log_temperature"]
    slots = (*after["critic_optimiser"]["slots"], *after["actor_optimiser"]["slots"])
    *forgotten, temperatures = (any(map(np.any, own)) for own in slots)
    assert temperatures
    assert not any(forgotten)
    assert math.isfinite(driver.go(1)["loss/actor"])


@pytest.mark.parametrize(("actor_interval", "steps"), [(1, [50, 65, 80]), (4, [52, 68, 80])])
def test_resets_keep_their_interval_after_the_warm_up(actor_interval, steps):
    driver = Driver(reset_interval=15, reset_warmup=20, actor_interval=actor_interval)
    assert [step for step in range(1, 81) if "reset/kept" in driver.go(1)] == steps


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
    second = train(tmp_path / "b", "ace", 60, init_from=tmp_path / "a", seed=1, warmup_steps=60)
    assert logged(second, "eval/quality") == [logged(first, "eval/quality")[-1]] * 2
    assert np.mean(logged(second, "train/quality")) > 0.6  # random play gets 0.4
    with pytest.raises(UsageError, match="doesn't fit"):
        train(tmp_path / "c", "sac", 10, init_from=tmp_path / "a", hidden=[8])
    with pytest.raises(UsageError, match="first_activation = 'relu'"):
        train(tmp_path / "c", "sac", 10, init_from=tmp_path / "a", first_activation="tanh")


def test_a_diverging_loss_names_itself(tmp_path):
    with pytest.raises(marl_core.NonFiniteError, match="in 'loss/critic' from the learner 'sac'"):
        train(tmp_path, "sac", 50, paying(lambda actions, step: 1e30))
    assert all(torch.isfinite(p).all() for p in marl_core.load_policy(tmp_path).model.parameters())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hidden": []}, "'hidden'"),
        ({"hidden": [0]}, "'hidden' must be >= 1"),
        ({"hidden": [10**7, 10**7]}, "lower learner.hidden"),
        ({"batch_size": 10**12}, "learner.batch_size"),
        ({"keep_min": 0.95}, "keep_max"),
        ({"causal_window": 7}, "Raise learner.causal_window"),
    ],
)
def test_impossible_settings_are_refused(tmp_path, settings, message):
    with pytest.raises(UsageError, match=message):
        train(tmp_path, "ace", 10, **settings)
