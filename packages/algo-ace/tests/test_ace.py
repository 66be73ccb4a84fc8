import math
import re

import numpy as np
import pytest
import safetensors.numpy
from sac_samples import Driver, logged, paying, train

from marl_algo_ace import Ace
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


def test_a_constant_reward_is_reported(tmp_path, caplog):
    lines = train(tmp_path, "ace", 60, paying(lambda actions, step: 0.0), causal_interval=30)
    assert logged(lines, "causal/constant_reward") == logged(lines, "causal/weight_0") == [1, 1]
    assert caplog.text.count("weights are uniform") == 1


def driven(**settings):
    return Driver(Ace, **{"causal_fit": "none", "reset_warmup": 0} | settings)


def test_the_weighted_density_enters_all_three_losses():
    drivers = [driven(temperature=value) for value in (0.01, 100)]
    for driver in drivers:
        driver.learner.entropy.weights.zero_()  # so L is zero, where log π never is
    cold, hot = (driver.go(22) for driver in drivers)
    assert (cold["loss/critic"], cold["loss/actor"]) == (hot["loss/critic"], hot["loss/actor"])
    assert cold["sac/entropy"] == 0
    assert drivers[0].learner.model.log_temperature.grad == 3


def test_ace_is_sac_with_both_parts(tmp_path):
    causal, resets = {"causal_interval": 40}, {"reset_interval": 30, "reset_warmup": 0}
    parts = {
        "entropy": {"name": "causal-weights", **causal},
        "after_update": {"name": "dormancy-resets", **resets},
    }
    sac, ace = (
        train(tmp_path / "sac", "sac", 100, **parts),
        train(tmp_path / "ace", "ace", 100, **causal, **resets),
    )
    assert logged(sac, "reset/kept")
    assert logged(sac, "loss/critic") == logged(ace, "loss/critic")


@pytest.mark.parametrize("mode", ["reset", "causal_reset", "dormant_reset", "causal_dormant_reset"])
def test_each_reset_mode(mode):
    common = {"reset_interval": 10, "dormant_threshold": 0.5}
    driver, control = driven(reset_mode=mode, **common), driven(reset_mode="none", **common)
    stats = driver.go(30)
    control.go(30)
    assert 0.1 < stats["dormancy/ratio"] < 0.8
    keep = stats["reset/kept"]
    assert keep == pytest.approx(0.5 if "causal" in mode else 1 - stats["dormancy/ratio"])

    after, before = driver.learner.state(), control.learner.state()
    actor = [name for name in after["model"] if re.fullmatch("actor.*weight", name)]
    changed = np.concatenate([(after["model"][n] != before["model"][n]).any(axis=1) for n in actor])
    assert changed.mean() == pytest.approx(stats["dormancy/ratio"] if "dormant" in mode else 1)
    for name in after["target_network"]:
        gaps = [
            state["model"][f"critics.{name}"] - state["target_network"][name]
            for state in (after, before)
        ]
        np.testing.assert_allclose(gaps[0], keep * gaps[1], atol=1e-6)
    assert after["model"]["log_temperature"] == before["model"]["log_temperature"]
    slots = (*after["optimisers"]["critic"]["slots"], *after["optimisers"]["actor"]["slots"])
    *forgotten, temperatures = (any(map(np.any, own)) for own in slots)
    assert temperatures
    assert not any(forgotten)
    assert math.isfinite(driver.go(1)["loss/actor"])


@pytest.mark.parametrize(("actor_interval", "steps"), [(1, [50, 65, 80]), (4, [52, 68, 80])])
def test_resets_keep_their_interval_after_the_warm_up(actor_interval, steps):
    driver = driven(reset_interval=15, reset_warmup=20, actor_interval=actor_interval)
    assert [step for step in range(1, 81) if "reset/kept" in driver.go(1)] == steps


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hidden": []}, "'hidden'"),
        ({"hidden": [0]}, "'hidden' must be >= 1"),
        ({"hidden": [10**7, 10**7]}, "lower learner.hidden"),
        ({"batch_size": 10**12}, "learner.batch_size"),
        ({"keep_min": 0.95}, "keep_max"),
        ({"after_update": "dormancy-resets"}, "use the learner sac"),
        ({"causal_window": 7}, "Raise causal_window"),
    ],
)
def test_impossible_settings_are_refused(tmp_path, settings, message):
    with pytest.raises(UsageError, match=message):
        train(tmp_path, "ace", 10, **settings)


@pytest.mark.parametrize(("early", "first_loss"), [(True, 20), (False, 50)])
def test_early_updates_begin_once_the_buffer_holds_a_batch(tmp_path, early, first_loss):
    lines = train(tmp_path, "ace", 60, warmup_steps=45, batch_size=15, early_updates=early)
    assert next(line["step"] for line in lines if "loss/critic" in line) == first_loss
