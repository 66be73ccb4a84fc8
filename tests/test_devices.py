"""Every installed learner computes where `device` says."""

import numpy as np
import pytest
import torch
from learner_toys import last_toy
from second_device import DEVICE, second_device

import marl_core
from marl_algo_common import Model
from marl_algo_common.buffers import device_replay
from marl_core.plugins.registry import Registry

CASES = [
    pytest.param(component, settings, id=component.name)
    for component in Registry().of_kind("learner")
    for settings in getattr(component.load(), "check_settings", [{}])
]


def has_updated(folder):
    lines = marl_core.read_run(folder).metrics
    return any(name.startswith("loss/") for line in lines for name in line)


def test_the_stand_in_refuses_what_a_gpu_would():
    with second_device():
        there = torch.ones(2).to(DEVICE)
        assert (there + there).cpu().tolist() == [2, 2]
        with pytest.raises(RuntimeError, match="two devices"):
            there + torch.ones(2)
        with pytest.raises((RuntimeError, TypeError), match="numpy"):
            there.numpy()
        with pytest.raises(TypeError, match="float64"):
            torch.ones(2).double().to(DEVICE)


@pytest.mark.filterwarnings("ignore:.*meta parameter")
def test_replay_that_is_kept_on_the_device_trains_the_same_policy(tmp_path, monkeypatch):
    learner = {"name": "sac", "hidden": [8], "batch_size": 8, "warmup_steps": 20}
    config = {"env": "gym:Pendulum-v1", "learner": learner, "steps": 30, "copies": 2}
    settings = {"buffer.capacity": 25, "eval.episodes": 1, "env.max_episode_steps": 7}
    states, used, tensor = [], [], Model.tensor

    def spy(model, array):
        used.append(id(array) in model.resident)
        return tensor(model, array)

    monkeypatch.setattr(Model, "tensor", spy)
    for room in (0, 10**9):
        monkeypatch.setattr(device_replay, "free_bytes", lambda _, room=room: room)
        with second_device():
            folder = marl_core.run(
                config, settings=settings, device=DEVICE, out=tmp_path / str(room)
            ).folder
            marl_core.resume(folder, steps=40)
        states.append(marl_core.load_policy(folder).state())
        assert any(used) == bool(room)
    np.testing.assert_equal(*states)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*meta parameter")
@pytest.mark.parametrize(("component", "settings"), CASES)
def test_a_learner_trains_resumes_and_acts_on_another_device(tmp_path, component, settings):
    toy, env = last_toy(component.load())
    learner = {**settings, "name": component.name}
    config = {"env": env, "learner": learner, "steps": 40, "copies": 4, "eval": {"episodes": 1}}
    with second_device():
        marl_core.run(config, env=toy, device=DEVICE, out=tmp_path, progress=False)
        for steps in (70, 150, 400):
            marl_core.resume(tmp_path, steps=steps, components=[toy], progress=False)
            if has_updated(tmp_path):
                break
        policy = marl_core.load_policy(tmp_path, device=DEVICE, components=[toy])
        assert {p.device.type for p in policy.model.parameters()} == {DEVICE}
        marl_core.evaluate(tmp_path, device=DEVICE, episodes=1, components=[toy])
    assert has_updated(tmp_path)
