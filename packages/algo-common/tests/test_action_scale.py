import numpy as np
from gymnasium.spaces import Box

from marl_algo_common import ActionScale
from marl_core import EnvSpec


def test_actions_convert_between_units():
    space = Box(np.float32([0, -3, 5]), np.float32([2, 1, 5]))
    scale = ActionScale(EnvSpec(observation=space, action=space))
    assert scale.to_env(np.float32([[-1, 0.5, 0.3]])).tolist() == [[0, 0, 5]]
    assert scale.to_unit(np.float32([[0, 0, 5]])).tolist() == [[-1, 0.5, 0]]


def test_unbounded_dimensions_keep_their_units():
    space = Box(np.float32([-np.inf, 3, -np.inf, -5]), np.float32([np.inf, np.inf, 0, np.inf]))
    scale = ActionScale(EnvSpec(observation=space, action=space))
    actions = scale.to_env(np.float32([[0, 0, 0, 0], [-7, -7, 7, 7]]))
    assert actions.tolist() == [[0, 4, -1, 0], [-7, 3, 0, 7]]


def test_the_largest_float_counts_as_no_bound():
    most = np.finfo(np.float32).max
    space = Box(-most, most, (1,))
    scale = ActionScale(EnvSpec(observation=space, action=space))
    assert scale.to_env(np.array([[2.5]])).item() == 2.5
