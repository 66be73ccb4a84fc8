"""Every installed learner computes where `device` says."""

import pytest
import torch
from learner_toys import last_toy
from second_device import DEVICE, second_device

import marl_core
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
