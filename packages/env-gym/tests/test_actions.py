import numpy as np
import pytest
from gym_samples import Echo
from gymnasium import spaces

from marl_core import UsageError


def test_dict_observations_are_flattened(echo):
    space = spaces.Dict(
        a=spaces.Box(2, 2, (2, 2)), b=spaces.Tuple([spaces.Discrete(1), spaces.Box(5, 5)])
    )
    assert echo(observations=space).reset({0: 0}).features.tolist() == [[2, 2, 2, 2, 1, 5]]


@pytest.mark.parametrize(
    ("space", "action", "received"),
    [
        (spaces.Discrete(3, start=-1), 0, -1),
        (spaces.MultiDiscrete([2, 3], start=[0, 10]), [1, 2], [1, 12]),
        (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3)]), [1, 2], (1, 2)),
        (spaces.Box(-2, 2, (1,), np.int64), 0, [-2]),
        (spaces.MultiBinary(3), [1, 1, 0], [1, 1, 0]),
        (spaces.Box(0, 4, (2, 2)), np.float32([1, 2, 3, 4]), [[1, 2], [3, 4]]),
        (spaces.Box(0, 0.1, (1,), np.float64), np.float32([0.1]), [0.1]),
        (
            spaces.Dict(a=spaces.Box(0, 1), b=spaces.Box(0, 2)),
            np.float32([1, 2]),
            {"a": [1], "b": [2]},
        ),
    ],
)
def test_actions_reach_the_task_in_its_own_form(echo, space, action, received):
    env = echo(actions=space)
    env.reset({0: 0})
    env.step(np.array([action]))
    np.testing.assert_equal(Echo.actions[-1], received)


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"observations": spaces.Sequence(spaces.Discrete(2))}, "no fixed size"),
        (
            {"actions": spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1)])},
            "neither all choices nor",
        ),
    ],
)
def test_spaces_that_do_not_flatten_are_refused(echo, kwargs, message):
    with pytest.raises(UsageError, match=message):
        echo(**kwargs)
