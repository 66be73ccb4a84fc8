import numpy as np
import pytest

from marl_algo_common.q_bias import bias

RUNNING = np.array([[True, True], [True, False]])


def test_ended_episodes_on_worked_numbers():
    predicted, rewards = np.array([[4.0, 2], [3, 99]]), np.array([[1.0, 2], [2, 0]])
    measured = bias(predicted, rewards, RUNNING, np.zeros(2, bool), 0.5)
    assert measured == {"q/value/predicted": 3, "q/value/returned": 2, "q/bias": 1, "q/ratio": 1.5}


@pytest.mark.parametrize("error", [-3, 0, 5])
def test_a_time_limit_neither_hides_a_bias_nor_makes_one(error):
    """A reward of 1 for ever is worth 10."""
    measured = bias(np.full((2, 2), 10.0 + error), 1.0 * RUNNING, RUNNING, np.ones(2, bool), 0.9)
    assert measured["q/bias"] == pytest.approx(error)


def test_a_negative_return_has_no_ratio():
    assert "q/ratio" not in bias(np.zeros((2, 2)), -1.0 * RUNNING, RUNNING, np.zeros(2, bool), 0.5)
