import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import marl_core
from marl_core import UsageError


def play(space, seen, values=5):
    class Task(gymnasium.Env):
        observation_space, action_space = space, spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            return seen, {}

        def step(self, action):
            return (seen, 1.0, True, False, {})[:values]

    return marl_core.evaluate("random", env=Task, episodes=1).metrics["return"]


@pytest.mark.parametrize(
    ("space", "within", "outside"),
    [
        (spaces.Discrete(3), 2, 3),
        (spaces.Dict(day=spaces.Discrete(7, start=1)), {"day": 7}, {"day": 0}),
        (spaces.MultiDiscrete([2, 3]), np.array([1, 2]), np.array([2, 0])),
    ],
)
def test_a_choice_outside_its_space_is_refused(space, within, outside):
    assert play(space, within) == 1
    with pytest.raises(UsageError, match="outside its space"):
        play(space, outside)


def test_a_step_with_four_values_is_explained():
    with pytest.raises(UsageError, match="returns 4 values"):
        play(spaces.Discrete(2), 0, values=4)
