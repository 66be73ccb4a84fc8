import gymnasium
import numpy as np
import pytest

import marl_core
from marl_core.testing import ToyEnv
from marl_env_gym import AsGymnasium


def test_an_exported_task_is_the_task():
    exported, task = AsGymnasium("gym:Pendulum-v1"), gymnasium.make("Pendulum-v1")
    first, _ = exported.reset(seed=0)
    task.reset()
    task.unwrapped.state = np.array([np.arctan2(first[1], first[0]), first[2]], float)
    ours, theirs = exported.step([9.0]), task.step(np.array([2.0]))
    assert [*ours[0], ours[1]] == pytest.approx([*theirs[0], theirs[1]], abs=1e-5)
    with pytest.raises(marl_core.UsageError, match="fixed team"):
        AsGymnasium(ToyEnv, {"splitting": True})


def test_each_illegal_action_is_reported_or_refused():
    toy = {"actions": "discrete", "agents": 3}
    lenient, strict = AsGymnasium(ToyEnv, toy), AsGymnasium(ToyEnv, toy, on_illegal="raise")
    mask = lenient.reset(seed=0)[1]["action_mask"]
    assert lenient.action_masks().tolist() == mask.ravel().tolist()
    actions = np.array([mask[0].argmin(), mask[1].argmax(), mask[2].argmin()])
    info = lenient.step(actions)[-1]
    assert info["illegal_action"].tolist() == [True, False, True]
    assert info["played_action"].tolist() == mask.argmax(axis=1).tolist()
    for env, wrong in ((strict, actions), (lenient, [-1, 0, 0])):
        env.reset(seed=0)
        with pytest.raises(marl_core.IllegalActionError):
            env.step(wrong)

    pendulum = AsGymnasium("gym:Pendulum-v1")
    pendulum.reset(seed=0)
    assert [pendulum.step([torque])[-1]["illegal_action"] for torque in (2, 9)] == [False, True]
