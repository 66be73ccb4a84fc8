import importlib.util

import numpy as np
import pytest
from gym_samples import needing

from marl_core import UsageError, make_env


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("gym:Pendulom-v1", {}, "Did you mean 'gym:Pendulum-v1'"),
        ("gym:Pendulum", {}, "Did you mean 'gym:Pendulum-v1'"),
        ("gym:", {}, "no task ''"),
        ("Pendulum-v1", {}, "gym:Pendulum-v1"),
        ("gym:no_such_module:X-v0", {}, "'no_such_module' could not be imported"),
        ("gym:Pendulum-v1", {"kwargs": {"gravity": 1}}, "unexpected keyword argument 'gravity'"),
        ("gym:Pendulum-v1", {"kwargs": {"g": "strong"}}, "env.kwargs {'g': 'strong'}"),
        ("gym:Pendulum-v1", {"kwargs": {"g": None}}, "'env.kwargs.g' is None"),
        ("gym:Pendulum-v1", {"kwargs": {"g": [np.nan]}}, "configuration can't hold"),
        ("gym:Pendulum-v1", {"g": 1}, "env.kwargs.g"),
    ],
)
def test_a_wrong_name_or_argument_is_explained(name, settings, message):
    with pytest.raises(UsageError, match=message):
        make_env(name, 1, settings)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("gym:HalfCheetah-v5", r"pip install 'gymnasium\[mujoco\]'"),
        ("gym:LunarLander-v3", r"pip install 'gymnasium\[box2d\]'"),
        ("gym:dm_control/cheetah-run-v0", "pip install 'dm-control.*shimmy"),
        ("gym:metaworld-sparse/reach-v3", "pip install 'metaworld"),
    ],
)
def test_a_missing_extra_gives_its_install_command(monkeypatch, name, command):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match=command):
        make_env(name)


@needing("dm_control")
def test_deepmind_controls_own_time_limit_is_a_truncation():
    env = make_env("gym:dm_control/pendulum-swingup-v0")
    env.reset({0: 2**32 - 1})
    steps = [env.step(np.zeros((1, 1), np.float32)) for _ in range(1000)]
    assert [time for time, step in enumerate(steps, 1) if step.truncated[0]] == [1000]
    assert not any(step.terminated[0] for step in steps)
