"""onnxruntime, `load_agent` and the policy itself agree."""

import numpy as np
import onnxruntime
import pytest

import marl_core
from marl_algo_common import export
from marl_core import UsageError, random_actions
from marl_core.cli import main
from marl_core.testing import ToyEnv

PPO = {"rollout_steps": 32, "batch_size": 16, "learning_rate": 0.02}


@pytest.mark.parametrize(
    ("learner", "toy"),
    [
        ({"name": "ace", "warmup_steps": 80}, {}),
        ({"name": "ppo", **PPO}, {}),
        ({"name": "mappo", **PPO}, {"agents": 3, "actions": "discrete", "shared": ["state"]}),
        ({"name": "qmix", "batch_size": 4}, {"agents": 3, "actions": "discrete"}),
    ],
    ids=lambda table: table.get("name", ""),
)
def test_an_exported_policy_acts_like_the_original(tmp_path, learner, toy):
    config = {"learner": learner, "env": toy, "steps": 100, "copies": 2}
    folder = marl_core.run(config, env=ToyEnv, out=tmp_path / "run", progress=False).folder
    shapes = export(folder, tmp_path / "policy.onnx")
    assert b"site-packages" not in (tmp_path / "policy.onnx").read_bytes()
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    for copies in (1, 40):
        agent, env = marl_core.load_agent(folder), marl_core.make_env(ToyEnv, copies, toy)
        table, rng = env.reset({copy: copy for copy in range(copies)}), np.random.default_rng(0)
        memory = np.zeros((len(table.copy), agent.policy.memory_size), np.float32)
        for _ in range(3):
            arrays = {"observation": table.features, "mask": table.mask, "memory": memory}
            inputs = {name: arrays[name].reshape(-1, *shape[1:]) for name, shape in shapes.items()}
            expected, memory = agent.policy.act(table, memory, rng)
            action, *kept = session.run(None, inputs)
            alive = table.active  # the file isn't told of deaths, whose actions are ignored
            assert np.abs(action.reshape(expected.shape) - expected)[alive].max() <= 1e-5
            assert all(np.abs(k.reshape(memory.shape) - memory)[alive].max() <= 1e-5 for k in kept)
            plain = agent.act(inputs["observation"], inputs.get("mask"))
            assert np.abs(plain - action).reshape(expected.shape)[alive].max() <= 1e-5
            table = env.step(random_actions(env.spec, table, rng)).observation
    assert len(np.unique(expected)) > 1
    with pytest.raises(UsageError, match="An observation has shape"):
        agent.act(np.zeros(7))
    with pytest.raises(UsageError, match="The mask should have shape"):
        agent.act(inputs["observation"], [True, False])


@pytest.mark.parametrize("policy", ["asmr-poisson", "pomo-cvrp"])
def test_a_policy_of_no_fixed_size_is_refused_with_the_reason(tmp_path, capsys, policy):
    assert main(["export", policy, "--out", str(tmp_path / "policy.onnx")]) == 2
    assert "no fixed size" in capsys.readouterr().err
    assert not any(tmp_path.iterdir())
