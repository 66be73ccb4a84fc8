"""The compiled path gives what torch's does."""

import numpy as np
import pytest

import marl_core
from marl_algo_common.kernels import tanh_in_place
from marl_algo_ppo import Mappo, Ppo
from marl_algo_ppo.compiled import CompiledPpo
from marl_core.testing import ToyEnv

TEAM = {"agents": 3, "actions": "discrete"}


def test_the_tanh_is_right_to_a_few_roundings():
    x = np.append(
        np.linspace(-12, 12, 100_001, dtype=np.float32), np.float32([1e30, 1e-20, np.nan])
    )
    tanh_in_place(found := x.copy())
    np.testing.assert_allclose(found, np.tanh(x.astype(float)), rtol=6e-7)


@pytest.mark.parametrize(
    ("learner", "env", "settings"),
    [
        (Ppo, {}, {}),
        (Ppo, {"agents": 2}, {"value_clip": 0.02, "clip": 0.02, "max_gradient_norm": 0}),
        (Ppo, TEAM, {"hidden": [8, 5, 7], "entropy_weight": 0.3, "clip": 0.02}),
        (Mappo, TEAM, {}),
        (Mappo, TEAM | {"shared": ["state"]}, {"batch_size": 23}),
    ],
)
def test_a_run_ends_with_the_same_weights_and_logs(tmp_path, monkeypatch, learner, env, settings):
    passes, learn = [], CompiledPpo.learn
    monkeypatch.setattr(CompiledPpo, "learn", lambda *given: passes.append(1) or learn(*given))
    results = []
    for compiled in (False, True):
        own = learner.check_settings[0] | {"learning_rate": 3e-3, "compiled": compiled} | settings
        config = {"env": env, "learner": own, "copies": 4, "steps": 256, "log_every": 64}
        run = marl_core.run(
            config, env=ToyEnv, learner=learner, out=tmp_path / str(compiled), progress=False
        )
        last = marl_core.read_run(run.folder).metrics[-1] | {"seconds": 0}
        results.append((marl_core.load_policy(run.folder, components=[learner]).state(), last))
        assert len(passes) == 9 * compiled
    (weights, logs), (compiled_weights, compiled_logs) = results
    assert compiled_logs == pytest.approx(logs, abs=1e-4)
    for name, array in weights.items():
        np.testing.assert_allclose(
            compiled_weights[name], array, atol=1e-4, rtol=1e-4, err_msg=name
        )
