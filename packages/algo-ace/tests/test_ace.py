import math

import numpy as np
import pytest
import safetensors.numpy
from ace_samples import Driver, logged, paying, train

import marl_core
from marl_algo_ace import losses
from marl_core import UsageError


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
