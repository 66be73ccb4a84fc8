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
